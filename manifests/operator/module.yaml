# What every team gets: a project with quotas, a group of users who are its members, a network with a router, and a private flavor.
apiVersion: osgitops/v2
kind: Module
metadata: {name: team}
spec:
  params:
    users: {type: array, items: {type: string}}
    cidr: {type: string}
    instances: {type: integer, minimum: 0}
    flavor: {type: object, default: {vcpus: 1, ram: 1024, disk: 10}}
    externalNetwork: {type: string, default: public}
    renamedFrom: {type: string, default: null} # the Stack's policy reads it
    renamedUsers: {type: object, additionalProperties: {type: string}, default: {}} # the former name under each present one
  resources:
    - kind: Project
      metadata:
        name: ${{ stack.name }}
      spec:
        description: The ${{ stack.name }} team
        quota:
          compute:
            instances: ${{ params.instances }}
            cores: ${{ params.instances * 4 }}
            ram: ${{ params.instances * 16384 }}
          network: {floatingIPs: 4}
          volume: {gigabytes: 500}
        roles:
          - group: ${{ stack.name }}
            role: member

    - kind: Group
      metadata:
        name: ${{ stack.name }}
      spec:
        members: ${{ params.users }}

    - kind: User
      forEach: ${{ params.users }}
      metadata:
        name: ${{ each.key }}
      policy:
        renamedFrom: ${{ params.renamedUsers[?each.key].orValue(null) }}
      spec:
        defaultProject: ${{ stack.name }}
        password:
          secret: ${{ each.key }}
          key: password

    - kind: Secret
      forEach: ${{ params.users }}
      metadata:
        name: ${{ each.key }}
      spec:
        seed: ${{ params.renamedUsers[?each.key].orValue(each.key) }}
        generate:
          password: {type: password}

    - kind: Network
      metadata:
        name: ${{ stack.name }}
      project: ${{ stack.name }}

    - kind: Router
      metadata:
        name: ${{ stack.name }}
      project: ${{ stack.name }}
      spec:
        externalNetwork: ${{ params.externalNetwork }}

    - kind: Subnet
      metadata:
        name: ${{ stack.name }}
      project: ${{ stack.name }}
      spec:
        network: ${{ stack.name }}
        router: ${{ stack.name }}
        cidr: ${{ params.cidr }}

    - kind: Flavor
      metadata:
        name: ${{ stack.name }}.standard
      spec:
        vcpus: ${{ params.flavor.vcpus }}
        ram: ${{ params.flavor.ram }}
        disk: ${{ params.flavor.disk }}
        isPublic: false
        projects:
          - ${{ stack.name }}
