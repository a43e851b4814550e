package promises

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/osgitops/osgitops/test/rig"
)

// designer draws a valid estate from a few names and addresses, so that two estates have much in common and much in each
// other's way.
type designer struct {
	*rapid.T
	tb                                            testing.TB
	text                                          string
	subnets, routed, groups, ports, public, disks []string
	networks, ranges                              []string
	cidr                                          map[string]string

	// v2 says that the estate has expressions, and expectations are what they must come to.
	v2           bool
	expectations []expectation
	// values are the expressions for what has been drawn so far, so reading one makes no cycle. addresses are those of them that
	// are fixed addresses, and behind has those by router.
	values, addresses []string
	behind            map[string][]string
	routerOf          map[string]string
	// secrets are the expressions that only user data may read.
	secrets []string
	// last draws the manifests whose parts or servers may read anything.
	last []func()
}

func (d *designer) one(of ...string) string { return rapid.SampledFrom(of).Draw(d.T, "") }
func (d *designer) often() bool             { return rapid.IntRange(0, 3).Draw(d.T, "") > 0 }

func (d *designer) some(of ...string) []string {
	return slices.DeleteFunc(slices.Clone(of), func(string) bool { return !d.often() })
}

// take removes up to n entries from a list, and returns them.
func (d *designer) take(list *[]string, n int) (taken []string) {
	for ; n > 0 && len(*list) > 0 && d.often(); n-- {
		i := rapid.IntRange(0, len(*list)-1).Draw(d.T, "")
		taken, *list = append(taken, (*list)[i]), slices.Delete(slices.Clone(*list), i, i+1)
	}
	return taken
}

func (d *designer) add(name, format string, args ...any) {
	doc := rig.Doc
	if d.v2 {
		doc = rig.Doc2
	}
	// Values and a Module take no policy.
	d.text += strings.Replace(doc(name, fmt.Sprintf(format, args...)), "policy: {}\n", "", 1)
}

func list(items []string) string { return "[" + strings.Join(items, ", ") + "]" }

// each formats every item.
func each(format string, items []string) (formatted []string) {
	for _, item := range items {
		formatted = append(formatted, fmt.Sprintf(format, item))
	}
	return formatted
}

func expression(kind, name, attribute string) string {
	return fmt.Sprintf("${{ %s['%s'].%s }}", kind, name, attribute)
}

// offer lets what is drawn later read some attributes of a resource.
func (d *designer) offer(kind, name string, attributes ...string) {
	for _, attribute := range attributes {
		d.values = append(d.values, expression(kind, name, attribute))
	}
}

func (d *designer) offerAddress(kind, name, subnet string) {
	address := expression(kind, name, "address")
	d.values = append(d.values, address)
	d.addresses = append(d.addresses, address)
	d.behind[d.routerOf[subnet]] = append(d.behind[d.routerOf[subnet]], address)
}

// read returns up to n expressions from a list, or none in v1.
func (d *designer) read(from []string, n int) []string {
	if !d.v2 {
		return nil
	}
	return d.take(&from, n)
}

// expect notes what a field must come to, and returns its texts.
func (d *designer) expect(name, field string, texts ...string) []string {
	d.expectations = append(d.expectations, expectation{name, field, texts})
	return texts
}

func (d *designer) description(name string) string {
	text := "<" + strings.Join(d.read(d.values, 1), "") + ">"
	d.expect(name, "description", text)
	return fmt.Sprintf("description: %q", text)
}

// boot returns the user data and the metadata of a server.
func (d *designer) boot() (userData, peer string) {
	read := slices.Concat(d.read(d.values, 3), d.read(d.secrets, 2))
	return "#" + strings.Join(read, " "), "#" + strings.Join(d.read(d.values, 1), "")
}

func drawEstate(tb testing.TB, t *rapid.T) *designer {
	d := &designer{T: t, tb: tb, cidr: map[string]string{}, behind: map[string][]string{}, routerOf: map[string]string{}}
	d.v2 = d.often()
	if d.v2 {
		d.add("Secret/s", "generate: {password: {type: password}}")
		d.secrets = []string{"${{ Secret.s.password }}"}
	}
	d.standalone()
	// What reads a volume in one estate may be read by it in the next.
	volumesFirst := d.often()
	d.disks = d.some("v0", "v1")
	if volumesFirst {
		d.volumes()
	}
	d.drawNetworks()
	d.securityGroups()
	if len(d.subnets) > 0 {
		d.drawPorts()
		d.services()
		d.subnetWithResolver()
	}
	if !volumesFirst {
		d.volumes()
	}
	d.share()
	d.servers()
	d.records()
	for _, draw := range d.last {
		draw()
	}
	return d
}

func (d *designer) volumes() {
	for _, volume := range d.disks {
		d.add("Volume/"+volume, "size: 1, image: %s, %s", d.one("debian-12", "debian-12", "ubuntu-24.04"), d.description("Volume/"+volume))
		d.offer("Volume", volume, "id")
	}
}

func (d *designer) drawNetworks() {
	routers := d.some("r0", "r1")
	d.networks, d.ranges = d.some("n0", "n1"), []string{"10.0.0", "10.0.1", "10.0.2"}
	for _, router := range routers {
		d.offer("Router", router, "externalAddress")
		d.last = append(d.last, func() {
			hops := d.expect("Router/"+router, "routes", d.read(d.behind[router], 1)...)
			d.add("Router/"+router, "externalNetwork: public, routes: %s", list(each("{destination: 192.0.2.0/24, nextHop: %q}", hops)))
		})
	}
	for _, network := range d.networks {
		d.add("Network/"+network, "tags: [%s], %s", d.one("a", "b"), d.description("Network/"+network))
		d.offer("Network", network, "id")
	}
	for _, subnet := range []string{"s0", "s1"} {
		for _, prefix := range d.take(&d.ranges, min(1, len(d.networks))) {
			network, router := d.one(d.networks...), ""
			if len(routers) > 0 && d.often() {
				d.routerOf[subnet] = d.one(routers...)
				router, d.routed = ", router: "+d.routerOf[subnet], append(d.routed, subnet)
			}
			d.subnets, d.cidr[subnet], d.cidr[subnet+" network"] = append(d.subnets, subnet), prefix, network
			d.add("Subnet/"+subnet, "network: %s, cidr: %s.0/24%s, %s", network, prefix, router, d.description("Subnet/"+subnet))
			d.offer("Subnet", subnet, d.one("id", "cidr", "gateway"))
		}
	}
}

// subnetWithResolver draws a subnet that rests on an address in another, and that may want the range which that one had.
func (d *designer) subnetWithResolver() {
	if resolvers := d.read(d.addresses, 1); len(resolvers) > 0 && !d.often() {
		d.expect("Subnet/s2", "dnsNameservers", resolvers...)
		d.add("Subnet/s2", "network: %s, cidr: %s.0/24, dnsNameservers: [%q]", d.one(d.networks...), d.one(d.ranges...), resolvers[0])
	}
}

func (d *designer) securityGroups() {
	d.groups = d.some("g0", "g1")
	for _, group := range d.groups {
		description := d.description("SecurityGroup/" + group)
		d.last = append(d.last, func() {
			prefixes := d.expect("SecurityGroup/"+group, "rules", each("%s/32", d.read(d.addresses, 2))...)
			rules := d.some("{protocol: tcp, ports: "+d.one("22", "80")+"}", "{protocol: icmp, remoteGroup: "+d.one(d.groups...)+"}")
			rules = append(rules, each("{protocol: udp, ports: 53, remoteIPPrefix: %q}", prefixes)...)
			rules = append(rules, d.addressGroupRule(group)...)
			d.add("SecurityGroup/"+group, "rules: %s, defaultEgress: %t, tags: %s, %s", list(rules), d.often(), list(d.some("x")), description)
		})
	}
}

func (d *designer) drawPorts() {
	hosts := []string{"201", "202", "203"}
	ports := d.some("p0", "p1", "p2")
	if !d.often() {
		slices.Reverse(ports)
	}
	for _, port := range ports {
		subnet, ip := d.one(d.subnets...), ""
		// A port that asks for any address keeps the one that it has, so one that was numbered could not give it up.
		if i := rapid.IntRange(0, len(hosts)-1).Draw(d.T, ""); port != "p2" {
			ip = ", ip: " + d.cidr[subnet] + "." + hosts[i]
			if d.v2 && !d.often() {
				ip = fmt.Sprintf(`, ip: "${{ cidrHost(Subnet.%s.cidr, %s) }}"`, subnet, hosts[i])
			}
			d.expect("Port/"+port, "addresses", d.cidr[subnet]+"."+hosts[i])
			hosts = slices.Delete(hosts, i, i+1)
		}
		pairs := d.expect("Port/"+port, "allowedAddressPairs", d.read(d.addresses, 1)...)
		d.add("Port/"+port, "network: %s, addresses: [{subnet: %s%s}], securityGroups: %s, allowedAddressPairs: %s, %s",
			d.cidr[subnet+" network"], subnet, ip, list(d.some(d.groups...)), list(each("%q", pairs)), d.description("Port/"+port))
		d.offerAddress("Port", port, subnet)
		d.offer("Port", port, d.one("id", "macAddress"))
		if d.ports = append(d.ports, port); slices.Contains(d.routed, subnet) {
			d.public = append(d.public, port)
		}
	}
	for _, address := range d.some("f0", "f1") {
		port := strings.Join(d.take(&d.public, 1), "")
		d.add("FloatingIP/"+address, "port: %s", port)
		if port != "" && d.often() {
			d.offer("Port", port, "floatingIP")
		} else {
			d.offer("FloatingIP", address, "address")
		}
	}
	d.forwardings()
}

func (d *designer) servers() {
	servers := d.some("a", "b")
	if !d.often() {
		slices.Reverse(servers)
	}
	for _, server := range servers {
		if ports := d.take(&d.ports, 2); len(ports) > 0 {
			userData, peer := d.boot()
			d.expect("Server/"+server, "userData", userData)
			d.expect("Server/"+server, "metadata", peer)
			d.add("Server/"+server, "flavor: %s, image: %s, ports: %s, volumes: %s, userData: %q, metadata: {peer: %q}",
				d.one("m1.tiny", "m1.small"), d.one("debian-12", "ubuntu-24.04"), list(ports), list(d.take(&d.disks, 2)), userData, peer)
			d.offer("Server", server, "id")
		}
	}
}

func (d *designer) services() {
	subnet := d.one(d.subnets...)
	var group []string
	if !d.often() {
		group = []string{"m-0", "m-1"}[:rapid.IntRange(1, 2).Draw(d.T, "")]
		d.machineGroup(subnet, group)
	}
	if d.v2 && !d.often() {
		d.loop(d.one(d.subnets...))
	}
	if !d.often() {
		d.balancer(subnet, group)
	}
}

// machineGroup draws a group, which in v2 may come from a module.
func (d *designer) machineGroup(subnet string, machines []string) {
	for _, machine := range machines {
		d.offerAddress("Machine", machine, subnet)
	}
	d.last = append(d.last, func() {
		userData, peer := d.boot()
		own := strings.Join(d.read([]string{" ${{ self.address }}"}, 1), "")
		for _, machine := range machines {
			d.expect("Server/"+machine, "userData", userData+strings.Replace(own, "self", "Machine['"+machine+"']", 1))
			d.expect("Server/"+machine, "metadata", peer)
		}
		spec := func(peer string) string {
			return fmt.Sprintf("replicas: %d%s, template: {flavor: m1.tiny, image: %s, subnet: %s%s, userData: %q, metadata: {peer: %q}}",
				len(machines), d.one("", ", "+oneMore), d.one("debian-12", "ubuntu-24.04"), subnet, d.one("", ", rootVolume: {size: 1}"), userData+own, peer)
		}
		if !d.v2 || d.often() {
			d.add("MachineGroup/m", "%s", spec(peer))
			return
		}
		d.add("Module/tier", `params: {peer: {type: string}}, resources: [{kind: MachineGroup, metadata: {name: "${{ stack.name }}"}, spec: {%s}}]`,
			spec("${{ params.peer }}"))
		d.add("Stack/m", "module: tier, params: {peer: %q}", peer)
	})
}

// loop draws machines that come from a forEach, and that each have the addresses of all.
func (d *designer) loop(subnet string) {
	keys := d.some("x", "y")
	var all []string
	for _, key := range keys {
		d.offerAddress("Machine", "node-"+key, subnet)
		all = append(all, expression("Machine", "node-"+key, "address"))
	}
	d.add("Values/site", "nodes: %s", list(each("%q", keys)))
	d.last = append(d.last, func() {
		userData, _ := d.boot()
		for _, key := range keys {
			d.expect("Server/node-"+key, "userData", userData+key+strings.Join(all, ","))
		}
		userData += "${{ each.key }}${{ Values.site.nodes.map(n, Machine['node-' + n].address).join(',') }}"
		d.add("Machine/node-${{ each.key }}", "flavor: m1.tiny, image: debian-12, subnet: %s, userData: %q", subnet, userData)
		d.text += "forEach: ${{ Values.site.nodes }}\n"
	})
}

func (d *designer) balancer(subnet string, group []string) {
	public := slices.Contains(d.routed, subnet) && d.often()
	var members, served []string
	if len(group) > 0 && d.often() {
		members = []string{"{machineGroup: m}"}
		served = each(expression("Machine", "%s", "address"), group)
	}
	others := slices.DeleteFunc(slices.Clone(d.addresses), func(address string) bool { return slices.Contains(served, address) })
	addresses := d.read(others, 2)
	listeners := []string{fmt.Sprintf("{port: %s, members: %s}", d.one("80", "443"), list(append(members, each("{address: %q}", addresses)...)))}
	if d.often() {
		secure, routed := d.secureListener()
		listeners, addresses = append(listeners, secure), append(addresses, routed...)
	}
	d.expect("LoadBalancer/l", "members", slices.Concat(served, addresses)...)
	d.add("LoadBalancer/l", "subnet: %s, floatingIP: %t, listeners: %s, %s", subnet, public, list(listeners), d.description("LoadBalancer/l"))
	d.offerAddress("LoadBalancer", "l", subnet)
	if public {
		d.offer("LoadBalancer", "l", "floatingIP")
	}
}
