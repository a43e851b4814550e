# Three larger machines, kept on different hosts where the cloud can.
namePrefix: production-
resources:
  - ../base
patches:
  - path: web.yaml
