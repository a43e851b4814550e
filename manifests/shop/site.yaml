# The file to edit: the same shop twice. To try it, on a cloud with Barbican, Designate, Manila and Swift:
#
#   openssl rand -base64 32 > ~/secret.key
#   osgitops apply . --owner shop --secret-key-file ~/secret.key --age-key-file example.agekey
#
# The certificate in tls.yaml is self-signed, and its key is public, since example.agekey is. For a real shop, delete both files and write:
#
#   kubectl create secret tls tls --cert fullchain.pem --key privkey.pem --dry-run=client -o yaml > tls.yaml     # or by hand
#   sops --encrypt --in-place --age YOUR_PUBLIC_KEY --encrypted-regex '^(data|stringData)$' tls.yaml
apiVersion: osgitops/v2
kind: Stack
metadata: {name: staging}
spec:
  module: shop
  params:
    domain: staging.example.org
    email: ops@example.org
    certificate: tls
    cidr: 10.21.0.0/24
    credentialsExpire: "2040-01-01"
---
apiVersion: osgitops/v2
kind: Stack
metadata: {name: production}
spec:
  module: shop
  params:
    domain: shop.example.org
    email: ops@example.org
    certificate: tls
    cidr: 10.20.0.0/24
    credentialsExpire: "2040-01-01"
    webReplicas: 2
    apiReplicas: 2
    databaseSize: 5
    snapshots: []
---
apiVersion: osgitops/v2
kind: Output
metadata: {name: staging}
spec:
  value: ${{ Stack.staging.url }}
---
apiVersion: osgitops/v2
kind: Output
metadata: {name: production}
spec:
  value: ${{ Stack.production.url }}
