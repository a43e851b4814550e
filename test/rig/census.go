package rig

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

// Census lists what the project has, as sorted lines such as "ports web", or "floatingips ()" for an object with no name.
// It reads every collection that the simulator registers, with plain requests and none of the kinds' code, also on the lab.
// What OpenStack gives every project is left out. It is for members: an admin sees more than the project.
func (p *Project) Census() (lines []string) {
	p.T.Helper()
	for _, c := range simulator.Collections() {
		if c.Exemption != "" {
			continue
		}
		service := client.Service(c.Service)
		if c.Service == simulator.LoadBalancer {
			service = client.LoadBalancer
		}
		if !p.HasService(service) {
			continue
		}
		for _, entry := range p.censusEntries(c, service) {
			name, counted := c.Name(entry.(map[string]any))
			if counted {
				lines = append(lines, c.Collection+" "+cmp.Or(name, "()"))
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func (p *Project) censusEntries(c core.Census, service client.Service) []any {
	p.T.Helper()
	if c.AtRoot {
		return p.accountEntries()
	}
	session := p.Session()
	path := strings.NewReplacer("{project}", session.ProjectID, "{user}", session.UserID).Replace(c.Path)
	entries, isList := p.ByHand(service, http.MethodGet, path, nil)[c.Key].([]any)
	require.True(p.T, isList, "the census of %s: the reply to %s has no list %q", c.Collection, path, c.Key)
	return entries
}
