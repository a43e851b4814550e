//go:build lab

package migration

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/test/rig"
)

func TestHeatLetsGoOfARealStackAndNoIDChanges(t *testing.T) {
	t.Parallel()
	s := site{rig.New(t, rig.Options{})}
	s.NeedsService(client.Orchestration)
	id := s.ByHand(client.Orchestration, http.MethodPost, "stacks", attrs{
		"stack_name": "shop", "template": read(t, "heat", "shop.yaml"), "files": attrs{"db.yaml": read(t, "heat", "db.yaml")},
		"environment": attrs{"resource_registry": attrs{"Shop::Network": "OS::Neutron::Net"}},
		"parameters":  attrs{"borrowed_group": s.neutron("security_group", attrs{"name": "borrowed"})},
	})["stack"].(attrs)["id"].(string)
	s.refuses("is CREATE_IN_PROGRESS", "", "--from-heat", "shop")
	s.await(client.Orchestration, "stacks/shop/"+id, "stack", "stack_status", "CREATE_COMPLETE")
	before := s.holdings()

	e := s.fromHeat("shop")
	text := e.manifests()
	for _, name := range []string{"web-0", "web-1", "db-server"} {
		require.Contains(t, text, "kind: Machine\nmetadata:\n  name: "+name+"\n")
	}
	require.Contains(t, text, "existing: borrowed")
	require.Equal(t, []string{"password"}, e.noted("not taken over"))

	token, err := exec.Command(filepath.Join(rig.Root(), "lab", "lab"), "openstack", s.Name, "token", "issue", "-f", "value", "-c", "id").Output()
	require.NoError(t, err)
	for range 2 { // it is safe to run again
		script := exec.Command("sh", filepath.Join(e.dir, "let-go.sh"))
		script.Env = append(os.Environ(), "OS_TOKEN="+strings.TrimSpace(string(token)), "no_proxy=127.0.0.1")
		out, err := script.CombinedOutput()
		require.NoError(t, err, string(out))
	}
	require.Empty(t, s.ByHand(client.Orchestration, http.MethodGet, "stacks?show_nested=true", nil)["stacks"])
	require.Equal(t, before, s.holdings())
	require.Len(t, s.adopts(text), 10, "a network, a subnet, a group, a volume, and three servers with their ports")
}
