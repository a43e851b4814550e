# Written by osgitops. Use it with ansible -i.
all:
  hosts:
    app-0:
      ansible_host: ADDRESS
      ansible_user: debian
      osgitops_id: ID
    app-1:
      ansible_host: ADDRESS
      ansible_ssh_common_args: -o ProxyJump=debian@ADDRESS
      ansible_user: debian
      osgitops_id: ID
    bastion:
      ansible_host: ADDRESS
      ansible_user: ada@example.org
      osgitops_id: ID
    db:
      ansible_host: ADDRESS
      ansible_ssh_common_args: -o ProxyJump=ada@example.org@ADDRESS
      ansible_user: debian
      osgitops_id: ID
    deep:
      ansible_host: ADDRESS
      ansible_ssh_common_args: -o ProxyJump=ada@example.org@ADDRESS,debian@ADDRESS
      ansible_user: "no"
      osgitops_id: ID
  children:
    group_app:
      hosts:
        app-0: {}
        app-1: {}
