# The file to edit. The secrets need --secret-key-file. To get a kubeconfig:
#
#   osgitops secret . k3s-ssh admin | ssh-add -
#   ssh -J "debian@$(osgitops output bastion)" "debian@$(osgitops output first-server)" sudo cat /etc/rancher/k3s/k3s.yaml > kubeconfig
#   kubectl --kubeconfig kubeconfig config set-cluster default --server "$(osgitops output api)"
apiVersion: osgitops/v2
kind: Values
metadata: {name: site}
spec:
  version: v1.31.5+k3s1
  pools:
    general: {nodes: 2, flavor: m1.small}
    batch: {nodes: 1, flavor: m1.small, taints: ["batch=true:NoSchedule"]}
---
apiVersion: osgitops/v2
kind: Stack
metadata: {name: k3s}
spec:
  module: k3s
  params:
    version: ${{ Values.site.version }}
    pools: ${{ Values.site.pools }}
    dataSize: 5
    apiFrom: [203.0.113.0/24]
---
apiVersion: osgitops/v2
kind: Output
metadata: {name: api}
spec:
  description: The URL of the Kubernetes API.
  value: ${{ Stack.k3s.api }}
---
apiVersion: osgitops/v2
kind: Output
metadata: {name: bastion}
spec:
  value: ${{ Stack.k3s.bastion }}
---
apiVersion: osgitops/v2
kind: Output
metadata: {name: first-server}
spec:
  value: ${{ Stack.k3s.firstServer }}
