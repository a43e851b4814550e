package promises

import (
	"flag"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/openstack/simulator/neutron"
	"github.com/osgitops/osgitops/test/rig"
)

// TestMain makes the random run short and repeatable, unless -rapid.checks and -rapid.seed say otherwise.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.checks", "40")
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// strangers fills a project with objects that are not the owner's, under the names that estates use, and returns their IDs.
func strangers(p *rig.Project) []string {
	other := rig.New(p.T, rig.Options{Beside: p, Owner: "other"})
	other.Apply(rig.Doc("Network/n0", "") + rig.Doc("SecurityGroup/g0", "") + rig.Doc("Volume/v0", "size: 1") + rig.Doc("FloatingIP/f0", "") +
		rig.Doc("Share/files", "size: 1") + rig.Doc("DNSZone/z", "name: other.example.org, email: ops@example.org") + rig.Doc("Container/theirs", ""))
	network := p.Make(client.Network, "networks", "network", object{"name": "by hand"})
	p.Make(client.Network, "ports", "port", object{"name": "by hand", "network_id": network})
	p.Make(client.Volume, "volumes", "volume", object{"name": "by hand", "size": 1})
	var all []string
	for _, collection := range collections {
		all = append(all, ids(p, collection)...)
	}
	return all
}

// unreliable makes one request in twenty fail, before or after it takes effect.
func unreliable(seed uint64) func(*simulator.Request, func() *simulator.Reply) *simulator.Reply {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(seed, 0))
	return func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		mu.Lock()
		dice := random.IntN(80)
		mu.Unlock()
		switch {
		case dice > 3 || strings.HasSuffix(r.Path, "/auth/tokens"):
			return forward()
		case dice%2 == 0:
			forward()
		}
		return []*simulator.Reply{nil, {Status: http.StatusServiceUnavailable}, gatewayTimeout, {Status: http.StatusOK, Body: []byte("<html>")}}[dice]
	}
}

// checker lets the rig report to rapid, and clean up after each check.
type checker struct {
	testing.TB
	check *rapid.T
	dir   string
}

func (c checker) Errorf(format string, args ...any) {
	c.Logf(format, args...) // rapid shows only a failure that it can repeat, and some depend on timing
	c.check.Errorf(format, args...)
}

func (c checker) FailNow()         { c.check.FailNow() }
func (c checker) Cleanup(f func()) { c.check.Cleanup(f) }
func (c checker) TempDir() string  { return c.dir }

func TestAnyEstateBecomesAnyOtherAndNothingUnownedIsWritten(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	rapid.Check(t, func(check *rapid.T) {
		first, last := drawEstate(t, check), drawEstate(t, check)
		from, to := first.text, last.text
		trouble := rapid.SampledFrom([]string{"none", "none", "faults", "kill", "overtaken", "lost state"}).Draw(check, "trouble")
		seed := rapid.Uint64().Draw(check, "seed")
		var between string
		if trouble == "overtaken" {
			// What to do with a resize that Git no longer asks for is left to a person, so here there is none.
			oneFlavor := strings.NewReplacer("m1.small", "m1.tiny").Replace
			from, between = oneFlavor(from), oneFlavor(drawEstate(t, check).text)
		}
		check.Logf("from %s\n\nby way of %s\n\nto %s", from, between, to)
		p := rig.Simulated(checker{t, check, dir}, neutron.KeepsAddressOfFloatingIP)
		p.Executor.Tick, p.Guards.ApproveAll = 50*time.Microsecond, true
		p.UseSecretKey(hostKey)
		if seed%3 > 0 {
			p.TakeShortcuts()
		}
		foreign, found := strangers(p), estate(p)
		p.Sim.ResetRequests()

		requireValues(p, p.Apply(from).Last, first.expectations)
		boots := countBoots(p)
		switch trouble {
		case "faults":
			p.Sim.SetHook(unreliable(seed))
			p.Try(to)
			p.Sim.SetHook(nil)
		case "kill":
			p.Kill(to, "", 1+int(seed>>1%20), seed%2 == 0)
		case "overtaken":
			p.Kill(between, "", 1+int(seed>>1%30), seed%2 == 0)
			p.Try(to) // a port that was left between two subnets has no address, and what uses it may be refused once
		case "lost state":
			p.LoseState()
		}
		requireValues(p, p.Apply(to).Last, last.expectations)
		for name, times := range boots() {
			require.True(p.T, times == 1 || trouble == "overtaken", "the server %s was made %d times", name, times)
		}
		p.Destroy()

		left := estate(p)
		if trouble == "lost state" || trouble == "overtaken" {
			// An address scope carries no marker, so one with no record is never deleted.
			left = slices.DeleteFunc(left, func(line string) bool { return line == "address_scopes scope" })
		}
		require.Equal(check, found, left)
		for _, r := range p.Sim.Requests() {
			for _, id := range foreign {
				require.False(check, r.Writes() && strings.Contains(r.Path+string(r.Body), id), "%s writes to a stranger", r)
			}
		}
	})
}
