# One small machine, open to the office alone. References follow the prefix.
namePrefix: staging-
resources:
  - ../base
patches:
  - target: {kind: LoadBalancer, name: site}
    patch: |
      - op: add
        path: /spec/listeners/0/allowedCIDRs
        value: [192.0.2.0/24]
