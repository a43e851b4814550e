// Package promises tries to break each of the eight promises of docs/safety.md, on the simulator.
package promises

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/rig"
)

var examples = []string{"web", "tiers", "cluster", "hpc", "k3s", "shop"}

func TestEachExampleConvergesInOnePassAndLeavesNothing(t *testing.T) {
	for _, name := range examples {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := rig.Simulated(t)
			text := p.UseExample(name)
			p.Apply(text)
			require.NotEmpty(t, p.Census())
			p.Idle(text)
			p.Destroy()
			require.Empty(t, p.Census())
			require.Empty(t, p.Store.Records())
		})
	}
}

// estate is everything that the simulator holds for a project, less what differs between two runs: IDs and addresses.
func estate(p *rig.Project) (lines []string) {
	for _, collection := range collections {
		for _, o := range p.Sim.Objects(p.Name, collection) {
			line := collection
			for _, field := range []string{"name", "status", "cidr", "size", "device_owner", "protocol", "port_range_min", "protocol_port", "url_path",
				"action", "position", "value", "type", "access_level", "external_port", "expires_at"} {
				if value := fmt.Sprint(o[field]); o[field] != nil && !strings.HasPrefix(value, "octavia-") {
					line += " " + value
				}
			}
			if collection == "floatingips" {
				line = fmt.Sprint("floatingips bound=", o["port_id"] != nil)
			}
			if o["type"] == "PTR" { // its name is an address
				line = fmt.Sprint(collection, " ", o["records"])
			}
			if collection == "application_credentials" { // its name ends at random
				line = fmt.Sprint(collection, " ", o["expires_at"])
			}
			lines = append(lines, line)
		}
	}
	slices.Sort(lines)
	return lines
}

// collections are all that the simulator has.
var collections = func() (names []string) {
	for _, c := range simulator.Collections() {
		names = append(names, c.Collection)
	}
	return names
}()

// edit returns manifests with each old text, which must be there, replaced by the new one after it.
func edit(t testing.TB, text string, oldNew ...string) string {
	for pair := range slices.Chunk(oldNew, 2) {
		require.Contains(t, text, pair[0])
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text
}

// writes returns the writes that the simulator got while do ran.
func writes(p *rig.Project, do func()) (lines []string) {
	p.Sim.ResetRequests()
	do()
	for _, r := range p.Sim.Requests() {
		if r.Writes() {
			lines = append(lines, r.String())
		}
	}
	return lines
}

// ids returns the IDs of a project's objects in one collection, oldest first.
func ids(p *rig.Project, collection string) (list []string) {
	for _, o := range p.Sim.Objects(p.Name, collection) {
		list = append(list, fmt.Sprint(o["id"]))
	}
	return list
}
