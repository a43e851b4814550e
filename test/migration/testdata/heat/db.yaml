heat_template_version: 2021-04-16

parameters:
  network: {type: string}
  subnet: {type: string}
  groups: {type: comma_delimited_list}

resources:
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_param: network}
      fixed_ips: [{subnet: {get_param: subnet}}]
      security_groups: {get_param: groups}
  server:
    type: OS::Nova::Server
    properties:
      name: database
      flavor: m1.tiny
      image: debian-12
      networks: [{port: {get_resource: port}}]
      user_data_format: RAW
  data:
    type: OS::Cinder::Volume
    properties: {size: 1}
  attachment:
    type: OS::Cinder::VolumeAttachment
    properties:
      instance_uuid: {get_resource: server}
      volume_id: {get_resource: data}
