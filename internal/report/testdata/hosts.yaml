# Written by osgitops. Use it with ansible -i.
all:
  hosts:
    control-0:
      ansible_host: ADDRESS
      ansible_ssh_common_args: -o ProxyJump=ADDRESS
      osgitops_id: ID
    control-1:
      ansible_host: ADDRESS
      ansible_ssh_common_args: -o ProxyJump=ADDRESS
      osgitops_id: ID
    control-2:
      ansible_host: ADDRESS
      ansible_ssh_common_args: -o ProxyJump=ADDRESS
      osgitops_id: ID
    db:
      ansible_host: ADDRESS
      osgitops_id: ID
      osgitops_labels:
        team: data-eng
    k8s-bastion:
      ansible_host: ADDRESS
      osgitops_id: ID
    worker-0:
      ansible_host: ADDRESS
      ansible_ssh_common_args: -o ProxyJump=ADDRESS
      osgitops_id: ID
    worker-1:
      ansible_host: ADDRESS
      ansible_ssh_common_args: -o ProxyJump=ADDRESS
      osgitops_id: ID
  children:
    cluster_k8s:
      hosts:
        control-0: {}
        control-1: {}
        control-2: {}
        k8s-bastion: {}
        worker-0: {}
        worker-1: {}
    group_control:
      hosts:
        control-0: {}
        control-1: {}
        control-2: {}
    group_worker:
      hosts:
        worker-0: {}
        worker-1: {}
    label_team_data_eng:
      hosts:
        db: {}
    role_bastion:
      hosts:
        k8s-bastion: {}
    role_controlPlane:
      hosts:
        control-0: {}
        control-1: {}
        control-2: {}
    role_worker:
      hosts:
        worker-0: {}
        worker-1: {}
