apiVersion: osgitops/v1
kind: KeyPair
metadata: {name: ops}
spec:
  publicKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIG9l1Bg/gaV8slpr3a1Tt6+hrbkmZRty2mhW8XF9K+op ops@example.org
---
apiVersion: osgitops/v1
kind: ServerGroup
metadata: {name: apart}
spec: {policy: anti-affinity, maxServerPerHost: 2}
---
apiVersion: osgitops/v1
kind: Image
metadata: {name: tiny}
spec:
  tags: [base]
  visibility: private
  minDisk: 1
  minRAM: 64
  properties: {os_distro: debian}
  content:
    diskFormat: raw
    download:
      url: http://192.0.2.80/tiny.raw # never contacted: the test is its proxy
      hash: {algorithm: sha256, value: 079e17346388d9f27783412d15821d04ef3787e5d1ff77371c2fb74b3bfd08a9}
---
apiVersion: osgitops/v1
kind: Volume
metadata: {name: uploads}
policy: {protect: true}
spec: {size: 2, description: What customers sent, availabilityZone: nova, metadata: {backup: daily}}
---
apiVersion: osgitops/v1
kind: Volume
metadata: {name: boot}
spec: {size: 1, image: tiny}
---
apiVersion: osgitops/v1
kind: Secret
metadata: {name: join}
spec:
  stringData: {value: "#cloud-config\nruncmd: [join]\n"}
---
apiVersion: osgitops/v1
kind: Server
metadata: {name: web}
spec:
  description: The shop's front
  tags: [prod]
  flavor: m1.tiny
  image: debian-12
  keypair: ops
  ports: [{port: web, tag: front}, backbone]
  volumes: [uploads]
  metadata: {role: web}
  configDrive: true
  availabilityZone: nova
  serverGroup: apart
  powerState: running
  userData: {file: web.cloud-config}
---
apiVersion: osgitops/v1
kind: Server
metadata: {name: standby}
spec:
  flavor: m1.tiny
  bootVolume: boot
  ports: [parent]
  powerState: stopped
  schedulerHints: {additionalProperties: {rack: b}}
  userData: {secret: join}
