package daemon

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/rig"
)

var (
	histories    = flag.Int("histories", 3, "the number of random histories to try")
	firstHistory = flag.Int("first-history", 1, "the seed of the first random history")
)

// estate holds the policy of each manifest that a commit has, by the collection that its object is in.
type estate map[string]string

func (e estate) manifests() string {
	specs := map[string][2]string{
		"volumes":       {"Volume/x", "size: 1"},
		"floatingips":   {"FloatingIP/x", "floatingNetwork: {existing: public}"},
		"servers":       {"Machine/x", "flavor: {existing: m1.tiny}, image: {existing: debian-12}, network: base"},
		"loadbalancers": {"LoadBalancer/x", "subnet: base"},
	}
	text := rig.Doc("Network/base", "") + rig.Doc("Subnet/base", "network: base, cidr: 10.0.0.0/24")
	for _, collection := range slices.Sorted(maps.Keys(e)) {
		text += rig.Doc(specs[collection][0], specs[collection][1], e[collection])
	}
	return text
}

// story plays a random history against a daemon, and keeps its own account of what may be deleted.
type story struct {
	*fixture
	random *rand.Rand
	daemon running
	paused bool
	log    []string

	// commits and estates are the branch, oldest first.
	commits []string
	estates []estate
	// protected, needsCode and removed are what the commits that the daemon can know of say of each collection. removed means
	// by an ordinary commit.
	protected, needsCode, removed map[string]bool
	// objects has the ID that each collection had at the last look.
	objects map[string]string
}

var collections = []string{"volumes", "floatingips", "servers", "loadbalancers"}

func (s *story) tip() estate { return s.estates[len(s.estates)-1] }

// state takes a new tip into the account.
func (s *story) state(e estate) {
	for collection, policy := range e {
		s.removed[collection] = false
		s.needsCode[collection] = policy == "onDelete: approve"
		if strings.HasPrefix(policy, "protect") {
			s.protected[collection] = policy == "protect: true"
		}
	}
}

func (s *story) commit(e estate) {
	s.commits = append(s.commits, s.repo.Commit(fmt.Sprint("Step ", len(s.log)), "a.yaml", e.manifests()))
	s.estates = append(s.estates, e)
	s.state(e)
}

func (s *story) edit() {
	collection, next := collections[s.random.IntN(len(collections))], maps.Clone(s.tip())
	if _, has := next[collection]; has && s.random.IntN(2) == 0 {
		delete(next, collection)
		s.removed[collection] = true
	} else {
		policies := []string{"", "", "protect: true", "protect: false", "onDelete: approve"}
		next[collection] = policies[s.random.IntN(len(policies))]
	}
	s.log = append(s.log, fmt.Sprint("commit ", next))
	s.commit(next)
}

// rewrite drops some commits. A rebase then puts the old tip's manifests on top, less one.
func (s *story) rewrite(rebase bool) {
	if len(s.commits) < 2 {
		return
	}
	s.look() // nothing can be promised of commits that are gone before any poll
	old, keep := maps.Clone(s.tip()), 1+s.random.IntN(len(s.commits)-1)
	s.commits, s.estates = s.commits[:keep], s.estates[:keep]
	s.repo.Git("reset", "--hard", s.commits[keep-1])
	if rebase {
		delete(old, collections[s.random.IntN(len(collections))])
		s.commit(old)
	} else {
		s.forcePush(s.commits[keep-1])
		s.state(s.tip())
	}
	s.log = append(s.log, fmt.Sprint("rewrite to ", s.tip()))
	s.look()
}

// look has the daemon make a pass, and checks what has become of each object.
func (s *story) look() {
	s.log = append(s.log, "sync")
	require.Empty(s.T, s.daemon.sync().Errors, strings.Join(s.log, "\n"))
	for _, collection := range collections {
		ids, was := s.ids(collection), s.objects[collection]
		require.LessOrEqual(s.T, len(ids), 1, "%s after\n%s", collection, strings.Join(s.log, "\n"))
		if was != "" && !slices.Contains(ids, was) {
			allowed := s.removed[collection] && !s.protected[collection] && !s.needsCode[collection]
			require.True(s.T, allowed, "one of the %s was lost after\n%s", collection, strings.Join(s.log, "\n"))
		}
		s.objects[collection] = strings.Join(ids, "")
		if len(ids) == 0 {
			s.protected[collection] = s.tip()[collection] == "protect: true" // protection belongs to an object
		}
	}
}

func (s *story) step() {
	switch n := s.random.IntN(12); {
	case n < 6:
		s.edit()
	case n < 8:
		s.look()
	case n < 10:
		s.rewrite(n == 9)
	case n == 10:
		s.paused = !s.paused
		s.log = append(s.log, fmt.Sprint("paused: ", s.paused))
		s.daemon.must(s.daemon.Sync(s.T.Context()))
		s.daemon.must(s.daemon.SetPaused(s.T.Context(), s.paused))
		s.look()
	default:
		s.log = append(s.log, "restart")
		s.daemon.stop()
		s.daemon = s.run()
		s.look()
	}
}

// No code is ever given, so an object may go only by an ordinary commit that removes it with neither protect nor approve.
func TestNoRandomHistoryLosesAnObjectBySurprise(t *testing.T) {
	t.Parallel()
	for seed := *firstHistory; seed < *firstHistory+*histories; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			s := &story{
				fixture: newFixture(t, simulator.Options{NoRequestLog: true}), random: rand.New(rand.NewPCG(uint64(seed), 0)),
				protected: map[string]bool{}, needsCode: map[string]bool{}, removed: map[string]bool{}, objects: map[string]string{},
			}
			s.commit(estate{})
			s.commit(estate{"volumes": "", "floatingips": "", "servers": "", "loadbalancers": ""})
			s.daemon = s.run()
			s.look()
			require.NotContains(t, slices.Collect(maps.Values(s.objects)), "")
			for range 25 {
				s.step()
			}
			s.look()
			s.daemon.resume()
			s.look()
		})
	}
}
