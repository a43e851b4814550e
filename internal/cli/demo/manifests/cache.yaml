apiVersion: osgitops/v2
kind: Machine
metadata: {name: cache}
spec:
  flavor: m1.tiny
  image: debian-12
  subnet: shop
