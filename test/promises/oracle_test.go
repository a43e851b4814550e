package promises

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/secretkey"
	"github.com/osgitops/osgitops/test/rig"
)

const hostKey = "the secret key of the host"

// expectation says what a field of an object holds. Its texts have expressions of the form ${{ Kind.name.attribute }}.
type expectation struct {
	resource, field string
	texts           []string
}

// oracle works out expressions from the simulator's own objects, with none of the code that evaluates them. The plan only tells
// it which object is which resource's.
type oracle struct {
	*rig.Project
	plan *planner.Plan
}

// requireValues checks that the cloud has exactly what its present values give.
func requireValues(p *rig.Project, plan *planner.Plan, expectations []expectation) {
	p.T.Helper()
	o := oracle{p, plan}
	for _, e := range expectations {
		var want []string
		for _, text := range e.texts {
			want = append(want, embedded.ReplaceAllStringFunc(text, o.value))
		}
		// Two entries that come to the same are one.
		slices.Sort(want)
		require.ElementsMatch(p.T, slices.Compact(want), o.field(e.resource, e.field), "%s of %s, which is %q", e.field, e.resource, e.texts)
	}
}

var embedded = regexp.MustCompile(`\$\{\{ (\w+)(?:\.(\w+)|\['([\w-]+)'\])\.(\w+) \}\}`)

func (o oracle) value(expression string) string {
	parts := embedded.FindStringSubmatch(expression)
	kind, name, attribute := parts[1], parts[2]+parts[3], parts[4]
	if kind == "Machine" && attribute == "id" {
		kind = "Server"
	} else if kind == "Machine" {
		kind, name = "Port", name+"-0"
	}
	if kind == "Secret" {
		return secretkey.Read(o.SecretKey).Password(name, attribute, 32)
	}
	found := o.object(kind + "/" + name)
	switch kind + " " + attribute {
	case "ApplicationCredential secret":
		defer o.Sim.State().Lock()()
		return o.Sim.State().Tables().Get("application_credentials", found["id"]).Hidden["secret"].(string)
	case "Port address":
		return pluck(found["fixed_ips"], "ip_address")[0]
	case "Port floatingIP":
		return pluck(o.where("floatingips", "port_id", found["id"]), "floating_ip_address")[0]
	case "LoadBalancer floatingIP":
		return pluck(o.where("floatingips", "port_id", found["vip_port_id"]), "floating_ip_address")[0]
	case "Router externalAddress":
		return pluck(found["external_gateway_info"].(object)["external_fixed_ips"], "ip_address")[0]
	case "LoadBalancer address":
		attribute = "vip_address"
	case "FloatingIP address":
		attribute = "floating_ip_address"
	case "Port macAddress":
		attribute = "mac_address"
	case "Subnet gateway":
		attribute = "gateway_ip"
	}
	return found[attribute].(string)
}

func (o oracle) field(name, field string) []string {
	found := o.object(name)
	switch field {
	case "userData":
		encoded, _ := found["OS-EXT-SRV-ATTR:user_data"].(string)
		data, err := base64.StdEncoding.DecodeString(encoded)
		require.NoError(o.T, err)
		return []string{string(data)}
	case "metadata":
		return []string{fmt.Sprint(found["metadata"].(object)["peer"])}
	case "description":
		return regexp.MustCompile(`^<.*?>`).FindAllString(fmt.Sprint(found["description"]), 1)
	case "rules":
		return pluck(o.where("security_group_rules", "security_group_id", found["id"]), "remote_ip_prefix")
	case "addresses":
		return pluck(found["fixed_ips"], "ip_address")
	case "routes":
		return pluck(found["routes"], "nexthop")
	case "allowedAddressPairs":
		return pluck(found["allowed_address_pairs"], "ip_address")
	case "access":
		return pluck(o.where("share_access_rules", "share_id", found["id"]), "access_to")
	case "records":
		return strings.Fields(strings.Trim(fmt.Sprint(found["records"]), "[]"))
	case "dnsNameservers":
		return strings.Fields(strings.Trim(fmt.Sprint(found["dns_nameservers"]), "[]"))
	}
	require.Equal(o.T, "members", field)
	return pluck(o.where("members", "project_id", found["project_id"]), "address")
}

func (o oracle) object(name string) object {
	kind, _, _ := strings.Cut(name, "/")
	spelled := map[string]string{"SecurityGroup": "security_groups", "ApplicationCredential": "application_credentials", "DNSRecord": "dns_recordsets"}
	found := o.where(cmp.Or(spelled[kind], strings.ToLower(kind)+"s"), "id", path.Base(o.StatusOf(o.plan, name).Object.ID))
	require.Len(o.T, found, 1, name)
	return found[0].(object)
}

func (o oracle) where(collection, field string, value any) (found []any) {
	for _, candidate := range o.Sim.Objects(o.Name, collection) {
		if candidate[field] == value {
			found = append(found, candidate)
		}
	}
	return found
}

// pluck returns one field of each object in a list, where it is set.
func pluck(list any, field string) (texts []string) {
	entries, _ := list.([]any)
	for _, entry := range entries {
		if text, _ := entry.(object)[field].(string); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// countBoots returns a function that tells how many servers of each name the cloud has made since this call.
func countBoots(p *rig.Project) func() map[string]int {
	var mu sync.Mutex
	boots := map[string]int{}
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		reply := forward()
		if r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/servers") && reply.Status == http.StatusAccepted {
			var body struct{ Server struct{ Name string } }
			_ = json.Unmarshal(r.Body, &body)
			mu.Lock()
			defer mu.Unlock()
			boots[body.Server.Name]++
		}
		return reply
	})
	return func() map[string]int {
		mu.Lock()
		defer mu.Unlock()
		return maps.Clone(boots)
	}
}
