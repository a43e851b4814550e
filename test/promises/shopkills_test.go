package promises

import (
	"strings"
	"testing"

	"github.com/osgitops/osgitops/test/rig"
)

// shopJourneys go through the kinds of the shop example, in its staging environment alone.
func shopJourneys(t testing.TB) []journey {
	const replicas = "    webReplicas: 2\n    apiReplicas: 2\n"
	var documents []string
	for document := range strings.SplitSeq(rig.Example("shop"), "\n---\n") {
		if !strings.Contains(document, "metadata: {name: staging}") {
			documents = append(documents, document)
		}
	}
	shop := edit(t, strings.Join(documents, "\n---\n"), replicas, "", "certificate: tls", "certificate: first")
	shop += rig.NewCertificate(t, "example.org", 1).Secret("first") + rig.NewCertificate(t, "example.org", 2).Secret("second")
	const reject = "              - {pathPrefix: /admin, reject: true}\n"
	const defaultMonitor = "            monitor: {type: HTTP, urlPath: /healthz}\n"
	snapshot := edit(t, shop, "snapshots: []", "snapshots: [monday]")
	return []journey{
		{"shop create", "", snapshot},
		{"shop destroy", snapshot, ""},
		{"shop update", shop, edit(t, shop, "certificate: first", "certificate: second", reject, "", defaultMonitor, reject+defaultMonitor,
			"databaseSize: 5", "uploadsSize: 2\n    databaseSize: 5", "versioning: true", "versioning: false", "ttl: 300", "ttl: 60")},
		{"shop renew", shop, edit(t, shop, "2040-01-01", "2041-01-01", "shop.example.org\n", "store.example.org\n")},
		{"shop restore", snapshot, edit(t, snapshot, "snapshots: [monday]", "snapshots: [monday]\n    restoreFrom: monday")},
		{"networking create", "", networking},
		{"networking destroy", networking, ""},
		{"networking update", networking, edit(t, networking, "prefixLength: 26", "prefixLength: 25", "2201", "2202", "192.0.2.0/24", "198.51.100.0/24")},
	}
}

var networking = rig.Doc2("AddressScope/s", "ipVersion: 4") + rig.Doc2("SubnetPool/s", "prefixes: [172.16.0.0/16], addressScope: s") +
	rig.Doc2("Router/r", "externalNetwork: public") + rig.Doc2("Network/n", "") +
	rig.Doc2("Subnet/n", "network: n, subnetPool: s, prefixLength: 26, router: r") + rig.Doc2("AddressGroup/a", "addresses: [192.0.2.0/24]") +
	rig.Doc2("SecurityGroup/g", "rules: [{protocol: tcp, ports: 22, remoteAddressGroup: a}]") +
	rig.Doc2("Port/p", "network: n, addresses: [{subnet: n}], securityGroups: [g]") +
	rig.Doc2("FloatingIP/f", `portForwardings: [{externalPort: "2201", internalPort: "22", port: p}], ptr: mail.example.org`) +
	rig.Doc2("Network/storage", "") + rig.Doc2("Subnet/storage", "network: storage, cidr: 10.9.0.0/24") + rig.Doc2("ShareNetwork/s", "subnet: storage")
