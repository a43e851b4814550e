apiVersion: osgitops/v1
kind: MachineGroup
metadata: {name: app}
spec:
  replicas: 2
  antiAffinity: soft
  availabilityZones: [nova]
  template:
    flavor: m1.tiny
    image: tiny
    subnet: web
    securityGroups: [web]
    rootVolume: {size: 1}
    floatingIP: {pool: shop}
    userData: |
      #cloud-config
      packages: [shop]
---
apiVersion: osgitops/v1
kind: Machine
metadata: {name: proxy}
policy: {drift: report}
spec:
  flavor: m1.tiny
  image: {existing: {name: ubuntu-24.04}}
  floatingIP: 198.18.0.202
  ports:
    - {subnet: web, nameSuffix: front, trunk: true}
    - {network: storage, securityGroups: [db]}
---
apiVersion: osgitops/v1
kind: LoadBalancer
metadata: {name: shop}
spec:
  subnet: web
  vipAddress: 10.10.0.20
  flavor: small
  tags: [prod]
  floatingIP: {pool: shop}
  listeners:
    - port: 80
      protocol: HTTP
      algorithm: LEAST_CONNECTIONS
      connectionLimit: 1000
      sessionPersistence: {type: APP_COOKIE, cookieName: cart}
      timeouts: {clientData: 30000}
      monitor: {type: HTTP, urlPath: /healthz, expectedCodes: 200-299}
      members: [{machineGroup: app, port: 8080}, {machine: proxy, weight: 0}]
    - port: 53
      protocol: UDP
      allowedCIDRs: 203.0.113.0/24
      monitor: none
      members: [{address: 10.10.0.53}]
    - port: 443
      members: [{address: 10.10.0.54}]
