apiVersion: osgitops/v1
kind: FloatingIP
metadata: {name: web}
spec: {port: web, fixedIP: 10.10.0.10, floatingNetwork: public, description: The shop, tags: [prod]}
---
apiVersion: osgitops/v1
kind: FloatingIP
metadata: {name: borrowed}
spec: {floatingIP: 198.18.0.201, port: parent}
---
apiVersion: osgitops/v1
kind: FloatingIPPool
metadata: {name: shop}
spec: {maxIPs: 8, preAllocated: [198.18.0.203]}
---
apiVersion: osgitops/v1
kind: FloatingIP
metadata: {name: claimed}
spec: {pool: shop}
---
apiVersion: osgitops/v1
kind: FloatingIPPool
metadata: {name: spare}
