package rig

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/client"
)

// Census lists what the project has, as sorted lines such as "ports web", read with plain requests and none of the kinds'
// code. What OpenStack gives every project is left out. It is for members: an admin sees more than the project.
func (p *Project) Census() (lines []string) {
	p.T.Helper()
	session, err := p.hand.Login(p.T.Context())
	if err != nil {
		p.T.Fatal(err)
	}
	mine := "?project_id=" + session.ProjectID
	for _, c := range []struct {
		service   client.Service
		path, key string
	}{
		{client.Network, "networks" + mine, "networks"}, {client.Network, "subnets" + mine, "subnets"}, {client.Network, "routers" + mine, "routers"},
		{client.Network, "ports" + mine, "ports"}, {client.Network, "security-groups" + mine, "security_groups"},
		{client.Network, "floatingips" + mine, "floatingips"}, {client.Network, "trunks" + mine, "trunks"},
		{client.Compute, "servers", "servers"}, {client.Compute, "os-keypairs", "keypairs"}, {client.Compute, "os-server-groups", "server_groups"},
		{client.Volume, "volumes", "volumes"}, {client.Image, "images?owner=" + session.ProjectID, "images"},
		{client.LoadBalancer, "lbaas/loadbalancers", "loadbalancers"},
	} {
		for _, entry := range p.ByHand(c.service, http.MethodGet, c.path, nil)[c.key].([]any) {
			object := entry.(map[string]any)
			if inner, wrapped := object["keypair"].(map[string]any); wrapped {
				object = inner
			}
			name, _ := object["name"].(string)
			if owner, _ := object["device_owner"].(string); name == "" || owner == "Octavia" {
				name = "(" + owner + ")"
			}
			if c.key != "security_groups" || name != "default" {
				lines = append(lines, fmt.Sprintf("%s %s", c.key, name))
			}
		}
	}
	slices.Sort(lines)
	return lines
}
