apiVersion: osgitops/v2
kind: MachineGroup
metadata: {name: web}
spec:
  replicas: 2
  template:
    flavor: m1.tiny
    image: debian-12
    subnet: shop
    securityGroups: [web]
    userData: |
      #cloud-config
      write_files:
        - path: /etc/shop.env
          content: DB_HOST=${{ Machine.db.address }}
---
apiVersion: osgitops/v2
kind: LoadBalancer
metadata: {name: shop}
spec:
  subnet: shop
  floatingIP: true
  listeners:
    - port: 443
      members: [{machineGroup: web}]
---
apiVersion: osgitops/v2
kind: Output
metadata: {name: url}
spec:
  value: https://${{ LoadBalancer.shop.floatingIP }}/
