# A k3s cluster. The first server starts etcd, and every other node joins it with a generated token.
#
# No user data lists the nodes, and the first server's address belongs to its port, which outlives the server.
#
#   when                                  this is replaced
#   a pool or the servers grow            nothing
#   version changes                       the servers and the agents, one of each group at a time. etcd's volumes stay
#
# An agent must not be newer than the servers, so hold the agents back with agentVersion until the servers have rolled. Nothing drains a
# node. k3s encrypts its bootstrap data with the token, so a new seed needs `k3s token rotate` first.
apiVersion: osgitops/v2
kind: Module
metadata: {name: k3s}
spec:
  description: A k3s cluster with embedded etcd, a load balancer for its API, a bastion and pools of agents.
  params:
    version: {type: string, pattern: '^v[0-9.]+\+k3s[0-9]+$'}
    agentVersion: {type: string, pattern: '^v[0-9.]+\+k3s[0-9]+$', default: "${{ params.version }}"}
    servers: {type: integer, enum: [1, 3, 5], default: 3}
    pools:
      type: object
      default: {}
      propertyNames: {pattern: "^[a-z][a-z0-9]*$", not: {enum: [api, bastion, server]}}
      additionalProperties:
        type: object
        required: [nodes, flavor]
        additionalProperties: false
        properties:
          nodes: {type: integer, minimum: 0}
          flavor: {type: string}
          taints: {type: array, items: {type: string}}
    apiFrom: {type: array, minItems: 1, items: {type: string}, description: The ranges that may reach the API.}
    dataSize: {type: integer, default: 20, minimum: 1, description: The size in GiB of each server's volume for etcd and images.}
    serverFlavor: {type: string, default: m1.small}
    bastionFlavor: {type: string, default: m1.tiny}
    image: {type: string, default: debian-12}
    seed: {type: string, default: "${{ stack.name }}", description: "What the secrets rest on. To rename the Stack, set it to the old name."}
    cidr: {type: string, default: 10.50.0.0/24, description: k3s itself takes 10.42.0.0/16 and 10.43.0.0/16.}

  resources:
    - kind: Secret
      metadata:
        name: ${{ stack.name }}
      spec:
        seed: ${{ params.seed }}
        generate:
          serverToken: {type: password, length: 48}
          agentToken: {type: password, length: 48} # an agent cannot join as a server with it
          # k3s makes one up at the first start, and then refuses a replaced node that comes back with another.
          serverNodePassword: {type: password}
          agentNodePassword: {type: password}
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

    - kind: Cluster
      metadata:
        name: ${{ stack.name }}
      spec:
        cidr: ${{ params.cidr }}
        api:
          allowedCIDRs: ${{ params.apiFrom }}
        securityGroups: {allowAllInCluster: true}
        bastion: # its SSH port is open to anywhere
          flavor: ${{ params.bastionFlavor }}
          image: ${{ params.image }}
          keypair: ${{ stack.name }}
    - kind: MachineGroup
      metadata:
        name: ${{ stack.name }}-server
      spec:
        replicas: ${{ params.servers }}
        antiAffinity: soft
        minReady: 5m # time to install k3s and rejoin etcd, before the next one goes
        template:
          cluster: ${{ stack.name }}
          role: controlPlane
          flavor: ${{ params.serverFlavor }}
          image: ${{ params.image }}
          keypair: ${{ stack.name }}
          volumes: [{name: data, size: "${{ params.dataSize }}"}]
          userData: {template: server.cloud-config}
    - kind: MachineGroup
      forEach: ${{ params.pools }}
      metadata:
        name: ${{ stack.name }}-${{ each.key }}
      spec:
        replicas: ${{ each.value.nodes }}
        minReady: 3m
        template:
          cluster: ${{ stack.name }}
          flavor: ${{ each.value.flavor }}
          image: ${{ params.image }}
          keypair: ${{ stack.name }}
          userData: {template: agent.cloud-config}

  outputs:
    api: https://${{ Cluster[stack.name].endpoint }}
    bastion: ${{ Machine[stack.name + '-bastion'].floatingIP }}
    firstServer: ${{ Machine[stack.name + '-server-0'].address }}
