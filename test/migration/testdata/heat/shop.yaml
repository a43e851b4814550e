# A stack with a nested stack, a resource group, an alias, an external resource and a secret.
heat_template_version: 2021-04-16

parameters:
  borrowed_group: {type: string}

resources:
  network:
    type: Shop::Network
  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      cidr: 10.7.0.0/24
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules: [{protocol: tcp, port_range_min: 443, port_range_max: 443}]
  borrowed:
    type: OS::Neutron::SecurityGroup
    external_id: {get_param: borrowed_group}
  password:
    type: OS::Heat::Value
    properties: {value: canary-value}
  # Heat makes a port for each of these servers, and has no resource for it.
  web:
    type: OS::Heat::ResourceGroup
    properties:
      count: 2
      resource_def:
        type: OS::Nova::Server
        properties:
          flavor: m1.tiny
          image: debian-12
          networks: [{subnet: {get_resource: subnet}}]
          user_data_format: RAW
          user_data: canary-user-data
  db:
    type: db.yaml
    properties:
      subnet: {get_resource: subnet}
      network: {get_resource: network}
      groups: [{get_resource: firewall}, {get_resource: borrowed}]

outputs:
  password:
    value: {get_attr: [password, value]}
