package promises

import (
	"fmt"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/test/rig"
)

// This file draws what an application needs besides networks and machines.

// standalone draws what rests on nothing else, so that anything may read it.
func (d *designer) standalone() {
	if !d.often() {
		d.add("ApplicationCredential/c", "roles: [%s], seed: %s", d.one("member", "reader"), d.one("a", "b"))
		d.offer("ApplicationCredential", "c", "id")
		d.secrets = append(d.secrets, expression("ApplicationCredential", "c", "secret"))
	}
	if !d.often() {
		d.add("Container/c", "versioning: %t, read: %s", d.often(), list(d.some(`".r:*"`)))
	}
	if !d.often() {
		d.snapshot()
	}
	if !d.often() {
		d.subnetFromPool()
	}
}

// snapshot draws a volume that never changes, since one with a snapshot cannot be replaced.
func (d *designer) snapshot() {
	d.add("Volume/origin", "size: 1")
	sources := []string{"", "sourceVolume: origin"}
	if d.often() {
		d.add("VolumeSnapshot/before", "volume: origin")
		sources = append(sources, "snapshot: before")
	}
	if d.often() {
		d.add("Volume/copy", "size: 1, %s", d.one(sources...))
	}
}

func (d *designer) subnetFromPool() {
	scope := ""
	if d.often() {
		d.add("AddressScope/scope", "ipVersion: 4")
		scope = ", addressScope: scope"
	}
	d.add("SubnetPool/pool", "prefixes: [172.16.0.0/16]%s", scope)
	d.add("Network/pooled", "")
	d.add("Subnet/pooled", "network: pooled, subnetPool: pool, prefixLength: %s", d.one("24", "26"))
	d.offer("Subnet", "pooled", "cidr")
}

func (d *designer) share() {
	if d.often() {
		return
	}
	clients := d.expect("Share/files", "access", slices.Concat(d.some("192.0.2.0/24"), d.read(d.addresses, 1))...)
	d.add("Share/files", "size: 1, access: %s", list(each("{to: %q, level: "+d.one("rw", "ro")+"}", clients)))
	d.offer("Share", "files", "id")
}

// records draws a zone whose records follow addresses, and change their type.
func (d *designer) records() {
	if d.often() {
		return
	}
	d.add("DNSZone/z", "name: %s, email: ops@example.org", d.one("a.example.org", "a.example.org", "b.example.org"))
	for _, name := range d.some("www", "api") {
		kind, values := "CNAME", []string{"example.net."}
		if d.often() {
			kind, values = "A", append(d.read(d.addresses, 2), "192.0.2.1")
		}
		d.expect("DNSRecord/"+name, "records", values...)
		d.add("DNSRecord/"+name, "zone: z, name: %s, type: %s, records: %s", name, kind, list(each("%q", values)))
	}
}

// addressGroupRule returns a rule for a group of addresses, or none.
func (d *designer) addressGroupRule(name string) []string {
	if d.often() {
		return nil
	}
	d.add("AddressGroup/"+name, "addresses: [%s]", d.one("192.0.2.0/24", "198.51.100.0/24"))
	return []string{"{protocol: tcp, ports: 25, remoteAddressGroup: " + name + "}"}
}

// forwardings draws a floating IP that leads to ports which have none of their own.
func (d *designer) forwardings() {
	if ports := d.take(&d.public, 1); len(ports) > 0 {
		rules := each(`{externalPort: "%s", port: `+ports[0]+"}", d.some("2201", "2202"))
		d.add("FloatingIP/shared", "portForwardings: %s", list(rules))
	}
}

// secureListener returns a listener that ends TLS, with some routes in any order, and the addresses of its members.
func (d *designer) secureListener() (listener string, members []string) {
	edition := slices.Index([]string{"first", "second"}, d.one("first", "second"))
	d.text += rig.NewCertificate(d.tb, "example.org", edition).Secret("tls")
	routes := d.some("{pathPrefix: /admin, reject: true}", "{host: old.example.org, redirect: https://example.org}")
	for _, address := range d.some("192.0.2.7", "192.0.2.8") {
		members = append(members, address)
		routes = append(routes, fmt.Sprintf("{pathPrefix: /%s, members: [{address: %s}]}", strings.ReplaceAll(address, ".", ""), address))
	}
	if !d.often() {
		slices.Reverse(routes)
	}
	return "{port: 8443, protocol: TERMINATED_HTTPS, certificate: {secret: tls}, routes: " + list(routes) + "}", members
}
