terraform {
  required_providers {
    openstack = { source = "terraform-provider-openstack/openstack" }
  }
}

variable "names" { type = set(string) }
variable "network" { type = string }
variable "subnet" { type = string }
variable "security_group" { type = string }

resource "openstack_networking_port_v2" "app" {
  for_each           = var.names
  name               = "app-${each.key}-eth0"
  network_id         = var.network
  security_group_ids = [var.security_group]
  fixed_ip {
    subnet_id = var.subnet
  }
}

resource "openstack_compute_instance_v2" "app" {
  for_each    = var.names
  name        = "app-${each.key}.example.org"
  flavor_name = "m1.tiny"
  image_name  = "debian-12"
  user_data   = "#cloud-config\npassword: canary-user-data\n"
  network {
    port = openstack_networking_port_v2.app[each.key].id
  }
}

resource "openstack_blockstorage_volume_v3" "data" {
  for_each = var.names
  name     = "uploads of ${each.key}"
  size     = 1
}

resource "openstack_compute_volume_attach_v2" "data" {
  for_each    = var.names
  instance_id = openstack_compute_instance_v2.app[each.key].id
  volume_id   = openstack_blockstorage_volume_v3.data[each.key].id
}

resource "openstack_networking_floatingip_v2" "app" {
  for_each = var.names
  pool     = "public"
}

resource "openstack_networking_floatingip_associate_v2" "app" {
  for_each    = var.names
  floating_ip = openstack_networking_floatingip_v2.app[each.key].address
  port_id     = openstack_networking_port_v2.app[each.key].id
}
