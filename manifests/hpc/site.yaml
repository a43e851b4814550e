# The file to edit. The secrets need --secret-key-file. To log in:
#
#   (umask 077; osgitops secret . hpc-ssh admin > ~/.ssh/hpc)
#   ssh -i ~/.ssh/hpc "debian@$(osgitops output login)"
apiVersion: osgitops/v2
kind: Values
metadata: {name: site}
spec:
  # cpus and memory (MiB) are what Slurm hands out. Leave some of the flavor's memory to the system.
  partitions:
    batch: {nodes: 2, flavor: m1.small, cpus: 1, memory: 1500, default: true}
    debug: {nodes: 1, flavor: m1.tiny, cpus: 1, memory: 300}
---
apiVersion: osgitops/v2
kind: Stack
metadata: {name: hpc}
spec:
  module: slurm
  params:
    partitions: ${{ Values.site.partitions }}
    sharedSize: 5
    sshFrom: [203.0.113.0/24]
---
apiVersion: osgitops/v2
kind: Output
metadata: {name: login}
spec:
  description: The login node's public address.
  value: ${{ Stack.hpc.login }}
---
apiVersion: osgitops/v2
kind: Output
metadata: {name: workers}
spec:
  description: The workers' addresses, by partition.
  value: ${{ Stack.hpc.workers }}
