# The configuration from which OpenTofu wrote terraform.tfstate and show.json. See ../README.md.
# Every secret in it is made up, and has the word "canary", which the tests look for in all that export writes.

terraform {
  required_providers {
    openstack = { source = "terraform-provider-openstack/openstack" }
  }
}

variable "fail" {
  description = "Makes the replacement of a security group fail, which leaves a tainted object and a deposed one."
  default     = false
}

data "openstack_networking_network_v2" "public" {
  name = "public"
}

data "openstack_images_image_v2" "debian" {
  name = "debian-12"
}

data "openstack_networking_secgroup_v2" "default" {
  name = "default"
}

resource "openstack_networking_network_v2" "shop" {
  name = "Shop network"
}

resource "openstack_networking_subnet_v2" "shop" {
  name       = "Shop subnet"
  network_id = openstack_networking_network_v2.shop.id
  cidr       = "10.7.0.0/24"
}

resource "openstack_networking_router_v2" "edge" {
  name                = "edge"
  external_network_id = data.openstack_networking_network_v2.public.id
}

resource "openstack_networking_router_interface_v2" "shop" {
  router_id = openstack_networking_router_v2.edge.id
  subnet_id = openstack_networking_subnet_v2.shop.id
}

resource "openstack_networking_router_route_v2" "office" {
  router_id        = openstack_networking_router_interface_v2.shop.router_id
  destination_cidr = "10.99.0.0/16"
  next_hop         = "10.7.0.250"
}

resource "openstack_networking_secgroup_v2" "web" {
  name = "web"
}

resource "openstack_networking_secgroup_rule_v2" "web" {
  for_each          = { "it's \"plain\" $HOME $${x}" = 80, "tls\nkind: Network" = 443 }
  security_group_id = openstack_networking_secgroup_v2.web.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "tcp"
  port_range_min    = each.value
  port_range_max    = each.value
}

# A rule whose group the state only reads.
resource "openstack_networking_secgroup_rule_v2" "ssh" {
  security_group_id = data.openstack_networking_secgroup_v2.default.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "tcp"
  port_range_min    = 22
  port_range_max    = 22
}

resource "openstack_networking_secgroup_v2" "spare" {
  name = "spare"
  provisioner "local-exec" {
    command = var.fail ? "false" : "true"
  }
  lifecycle {
    create_before_destroy = true
  }
}

module "web" {
  source         = "./web"
  names          = ["a"]
  subnet         = openstack_networking_router_interface_v2.shop.subnet_id
  network        = openstack_networking_network_v2.shop.id
  security_group = openstack_networking_secgroup_v2.web.id
}

# Nova makes this server's port and its boot volume, so the state has no resource for either.
resource "openstack_compute_instance_v2" "db" {
  count       = 1
  name        = "database"
  flavor_name = "m1.tiny"
  admin_pass  = "canary-password"
  network {
    uuid = openstack_networking_subnet_v2.shop.network_id
  }
  block_device {
    uuid             = data.openstack_images_image_v2.debian.id
    source_type      = "image"
    destination_type = "volume"
    volume_size      = 1
    boot_index       = 0
  }
}

resource "openstack_keymanager_secret_v1" "token" {
  name                 = "token"
  payload              = "canary-payload"
  payload_content_type = "text/plain"
  secret_type          = "passphrase"
}

resource "terraform_data" "password" {
  input = sensitive("canary-input")
}

output "password" {
  value     = "canary-output"
  sensitive = true
}
