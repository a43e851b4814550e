// Package migration tests moving in from Terraform and Heat, through the command line.
package migration

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

type attrs = map[string]any

// site is a project in which another tool has made objects.
type site struct{ *rig.Project }

// export is what one run of the command has printed and written.
type export struct {
	status         int
	dir            string
	stdout, stderr string
	files          map[string]string
}

// export runs the command on a new folder. It holds that the cloud was only read, and that no secret came out.
func (s site) export(stdin string, args ...string) export {
	s.T.Helper()
	return s.exportTo(filepath.Join(s.T.TempDir(), "manifests"), stdin, args...)
}

func (s site) exportTo(dir, stdin string, args ...string) export {
	s.T.Helper()
	var stdout, stderr strings.Builder
	e := export{dir: dir, files: map[string]string{}}
	variables := map[string]string{"OS_CLIENT_CONFIG_FILE": s.CloudsFile, "OS_CLOUD": s.Cloud}
	app := cli.App{In: strings.NewReader(stdin), Out: &stdout, Err: &stderr, Getenv: func(name string) string { return variables[name] }}
	e.status = app.Run(s.T.Context(), append([]string{"export", e.dir, "--owner", s.Owner}, args...))
	e.stdout, e.stderr = stdout.String(), stderr.String()
	entries, _ := os.ReadDir(e.dir)
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(e.dir, entry.Name()))
		require.NoError(s.T, err)
		e.files[entry.Name()] = string(data)
	}
	require.NotContains(s.T, fmt.Sprint(e.stdout, e.stderr, e.files), "canary")
	return e
}

func (s site) fromState(state string) export {
	s.T.Helper()
	e := s.export(state, "--from-tfstate", "-")
	require.Zero(s.T, e.status, e.stderr)
	return e
}

// refuses holds that the command fails with a message, and writes nothing.
func (s site) refuses(message, stdin string, args ...string) {
	s.T.Helper()
	e := s.export(stdin, args...)
	require.Equal(s.T, 1, e.status, message)
	require.Contains(s.T, e.stderr, message)
	require.NoDirExists(s.T, e.dir)
}

func (e export) manifests() (text string) {
	for _, name := range slices.Sorted(maps.Keys(e.files)) {
		if filepath.Ext(name) == ".yaml" {
			text += "---\n" + e.files[name]
		}
	}
	return text
}

// noted returns the subjects that are listed under the notes which have a text.
func (e export) noted(text string) (subjects []string) {
	under := false
	for line := range strings.Lines(e.files["not-exported.txt"]) {
		if subject, isSubject := strings.CutPrefix(line, "    "); !isSubject {
			under = strings.Contains(line, text)
		} else if under {
			subjects = append(subjects, strings.TrimSpace(subject))
		}
	}
	return subjects
}

// holdings is every object of the project with its ID, its name and all that its spec shows, but for markers.
func (s site) holdings() (lines []string) {
	s.T.Helper()
	snapshot, err := s.Login(s.T.Context())
	require.NoError(s.T, err)
	for scope, listing := range s.Complete(s.T.Context(), snapshot, nil, nil).Listings {
		require.NoError(s.T, listing.Err)
		for _, o := range listing.Objects {
			if !o.Foreign {
				lines = append(lines, fmt.Sprint(scope.Kind, " ", o.ID, " ", o.Name, " ", s.Kinds.Kind(scope.Kind).Content(o.Spec)))
			}
		}
	}
	slices.Sort(lines)
	return lines
}

// adopts holds that the manifests' plan has only adoptions and changes no object. It returns the IDs that were adopted.
func (s site) adopts(manifests string) (ids []string) {
	s.T.Helper()
	before := s.holdings()
	plan := s.Plan(manifests)
	require.Empty(s.T, slices.Concat(plan.Later, plan.Held), manifests)
	for _, step := range plan.Steps {
		require.Equal(s.T, planner.Adopt, step.Action, "%s in\n%s", step.Key, manifests)
		require.Empty(s.T, step.Changes, step.Key)
		ids = append(ids, step.ID)
	}
	s.Apply(manifests)
	s.Idle(manifests)
	require.Equal(s.T, before, s.holdings())
	return ids
}

func (s site) neutron(key string, object attrs) string {
	return s.Make(client.Network, strings.ReplaceAll(key, "_", "-")+"s", key, object)
}

// network returns a new network and its subnet.
func (s site) network(name, cidr string) (network, subnet string) {
	network = s.neutron("network", attrs{"name": name + " network"})
	return network, s.neutron("subnet", attrs{"name": name + " subnet", "network_id": network, "cidr": cidr, "ip_version": 4})
}

func (s site) rule(group string, port int) string {
	return s.neutron("security_group_rule", attrs{
		"security_group_id": group, "direction": "ingress", "protocol": "tcp", "port_range_min": port, "port_range_max": port,
	})
}

// plug connects a router to a subnet or a port, and returns the port.
func (s site) plug(router, key, id string) string {
	s.ByHand(client.Network, http.MethodPut, "routers/"+router+"/add_router_interface", attrs{key: id})
	ports := s.portsOf(router)
	for _, port := range ports {
		if port["id"] == id || port["fixed_ips"].([]any)[0].(attrs)["subnet_id"] == id {
			return port["id"].(string)
		}
	}
	require.FailNow(s.T, "the router has no such port")
	return ""
}

func (s site) portsOf(device string) (ports []attrs) {
	for _, port := range s.ByHand(client.Network, http.MethodGet, "ports?device_id="+device, nil)["ports"].([]any) {
		ports = append(ports, port.(attrs))
	}
	return ports
}

func (s site) find(service client.Service, collection, name string) string {
	for _, o := range s.ByHand(service, http.MethodGet, collection, nil)[strings.ReplaceAll(collection, "-", "_")].([]any) {
		if o.(attrs)["name"] == name {
			return o.(attrs)["id"].(string)
		}
	}
	require.FailNow(s.T, "not found", name)
	return ""
}

func (s site) await(service client.Service, path, key, field, want string) (object attrs) {
	s.Eventually(path+" is "+want, func() bool {
		object = s.ByHand(service, http.MethodGet, path, nil)[key].(attrs)
		return object[field] == want
	})
	return object
}

func (s site) server(name string, more attrs) attrs {
	server := attrs{"name": name, "flavorRef": s.find(client.Compute, "flavors", "m1.tiny"), "imageRef": s.find(client.Image, "images", "debian-12")}
	maps.Copy(server, more)
	return s.await(client.Compute, "servers/"+s.Make(client.Compute, "servers", "server", server), "server", "status", "ACTIVE")
}

// attach makes a volume, and attaches it to a server.
func (s site) attach(server, name string) string {
	id := s.Make(client.Volume, "volumes", "volume", attrs{"name": name, "size": 1})
	s.await(client.Volume, "volumes/"+id, "volume", "status", "available")
	s.Make(client.Compute, "servers/"+server+"/os-volume_attachments", "volumeAttachment", attrs{"volumeId": id})
	s.await(client.Volume, "volumes/"+id, "volume", "status", "in-use")
	return id
}

func read(t testing.TB, path ...string) string {
	data, err := os.ReadFile(filepath.Join(append([]string{"testdata"}, path...)...))
	require.NoError(t, err)
	return string(data)
}
