apiVersion: osgitops/v2
kind: Machine
metadata: {name: db}
spec:
  flavor: m1.small
  image: debian-12
  subnet: shop
  volumes: [{name: data, size: 20}]
