# A Slurm cluster on Debian 12.
#
# A server is replaced when its user data changes, so only the controller's lists the machines. The controller keeps nothing on its
# own disk, and publishes slurm.conf and the hosts on the shared volume, from where the others copy them.
#
#   when                            this is replaced
#   a partition grows or is added   the controller. Jobs keep running
#   a partition shrinks             the controller, and the highest workers go; drain them first
#   the munge key's seed changes    the controller; the login node and the workers, after approval
#   the image changes               the same, and the storage server after approval. The shared volume stays
#
# Nova's limit on user data leaves room for about 1,000 workers. User accounts are left to you: they need the same IDs everywhere.
apiVersion: osgitops/v2
kind: Module
metadata: {name: slurm}
spec:
  description: A Slurm cluster with a login node, a controller, partitions of workers and a volume that NFS shares.
  params:
    partitions:
      type: object
      minProperties: 1
      propertyNames: {pattern: "^[a-z][a-z0-9]*$", not: {enum: [control, login, storage]}}
      additionalProperties:
        type: object
        required: [nodes, flavor, cpus, memory]
        additionalProperties: false
        properties:
          nodes: {type: integer, minimum: 0}
          flavor: {type: string}
          cpus: {type: integer, minimum: 1}
          memory: {type: integer, minimum: 1}
          default: {type: boolean}
    sharedSize: {type: integer, minimum: 1, description: The size of /shared in GiB.}
    sshFrom: {type: array, minItems: 1, items: {type: string}, description: The ranges that may reach the login node.}
    flavor: {type: string, default: m1.small, description: For all but the workers.}
    image: {type: string, default: debian-12}
    cidr: {type: string, default: 10.40.0.0/22}
    externalNetwork: {type: string, default: public}
    seed: {type: string, default: "${{ stack.name }}", description: "What the secrets rest on. To rename the Stack, set it to the old name."}

  resources:
    - kind: Router
      metadata:
        name: ${{ stack.name }}
      spec:
        externalNetwork: ${{ params.externalNetwork }}
    - kind: Network
      metadata:
        name: ${{ stack.name }}
    - kind: Subnet
      metadata:
        name: ${{ stack.name }}
      spec:
        network: ${{ stack.name }}
        router: ${{ stack.name }}
        cidr: ${{ params.cidr }}
    - kind: SecurityGroup
      metadata:
        name: ${{ stack.name }}
      spec:
        rules: # srun and MPI use any port
          - remoteGroup: ${{ stack.name }}
    - kind: SecurityGroup
      metadata:
        name: ${{ stack.name }}-login
      spec:
        rules:
          - protocol: tcp
            ports: 22
            remoteIPPrefix: ${{ params.sshFrom }}

    # Two Secrets, so that each can be rotated alone.
    - kind: Secret
      metadata:
        name: ${{ stack.name }}-munge
      spec:
        seed: ${{ params.seed }}-munge
        generate: {key: {type: password, length: 128}}
    - kind: Secret
      metadata:
        name: ${{ stack.name }}-ssh
      spec:
        seed: ${{ params.seed }}-ssh
        generate: {admin: {type: ssh}}
    - kind: KeyPair
      metadata:
        name: ${{ stack.name }}
      spec:
        publicKey: ${{ Secret[stack.name + '-ssh']['admin.pub'] }}

    - kind: Machine
      metadata:
        name: ${{ stack.name }}-storage
      spec:
        flavor: ${{ params.flavor }}
        image: ${{ params.image }}
        subnet: ${{ stack.name }}
        securityGroups: ["${{ stack.name }}"]
        keypair: ${{ stack.name }}
        volumes: [{name: shared, size: "${{ params.sharedSize }}"}]
        userData: {template: storage.cloud-config}
    - kind: Machine
      metadata:
        name: ${{ stack.name }}-control
      policy: {replace: allow} # its state is on the shared volume, and its port keeps the address
      spec:
        flavor: ${{ params.flavor }}
        image: ${{ params.image }}
        subnet: ${{ stack.name }}
        securityGroups: ["${{ stack.name }}"]
        keypair: ${{ stack.name }}
        userData: {template: control.cloud-config}
    - kind: Machine
      metadata:
        name: ${{ stack.name }}-login
      spec:
        flavor: ${{ params.flavor }}
        image: ${{ params.image }}
        subnet: ${{ stack.name }}
        securityGroups: ["${{ stack.name }}", "${{ stack.name }}-login"]
        keypair: ${{ stack.name }}
        floatingIP: true
        userData: {template: node.cloud-config}
    - kind: MachineGroup
      forEach: ${{ params.partitions }}
      metadata:
        name: ${{ stack.name }}-${{ each.key }}
      policy: {replace: approve} # a roll would end the jobs that run
      spec:
        replicas: ${{ each.value.nodes }}
        firstIndex: 1
        template:
          flavor: ${{ each.value.flavor }}
          image: ${{ params.image }}
          subnet: ${{ stack.name }}
          securityGroups: ["${{ stack.name }}"]
          keypair: ${{ stack.name }}
          userData: {template: node.cloud-config}

  outputs:
    login: ${{ Machine[stack.name + '-login'].floatingIP }}
    workers: ${{ params.partitions.transformMap(name, p, MachineGroup[stack.name + '-' + name].machines.map(m, m.address)) }}
