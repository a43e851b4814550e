# Port 22 is open only to private ranges and to security groups.
#
# These rules are about SecurityGroupRule, which is what Neutron gets: one protocol, one range of ports and one range of addresses,
# with "any" spelt out. So they see every way of writing a rule, and a Cluster's own rules too. They list the ranges that are allowed,
# since a list of those that are not would miss 0.0.0.0/1 with 128.0.0.0/1. Add the ranges of your offices.
#
# They do not look at groups that a manifest only uses, at load balancers' listeners, or at port forwardings.
- name: no-ssh-from-the-world
  when: >
    step.kind == 'SecurityGroupRule' && !step.removes
    && resource.spec.direction == 'ingress'
    && resource.spec.protocol in ['tcp', 'any', '0']
    && resource.spec.min <= 22 && resource.spec.max >= 22
    && !has(resource.spec.remoteGroup)
    && (has(resource.spec.remoteAddressGroup)
        || !['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', 'fc00::/7'].exists(range, cidrContains(range, resource.spec.remoteIPPrefix)))
  then: deny
  message: SSH may be open only to a private range or a security group. An address group does not count, as its ranges can change.

# A port with no port security has no firewall at all.
- name: no-ports-without-a-firewall
  when: >
    step.kind in ['Port', 'Network'] && 'portSecurityEnabled' in step.changed
    && has(resource.spec.portSecurityEnabled) && !resource.spec.portSecurityEnabled
  then: deny
  message: Without port security, SSH is open to all. Use a security group.

# The members of a security group include their ports' address pairs.
- name: no-public-address-pairs
  when: >
    step.kind == 'Port' && 'allowedAddressPairs' in step.changed && has(resource.spec.allowedAddressPairs)
    && resource.spec.allowedAddressPairs.exists(pair,
         !['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', 'fc00::/7'].exists(range, cidrContains(range, pair.ip)))
  then: hold
  message: A public address pair opens to that range whatever is open to the port's security groups.
