package conformance

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/executor"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

const (
	newestBase   = "namePattern: 'base-*', pick: newest"
	followedBase = newestBase + ", follow: true"
)

// series is a project that publishes one image after another.
type series struct {
	*rig.Project
	// named says that its manifests have the filter in a named lookup, and are of v2.
	named bool
	// ids holds the ID of each image by its name.
	ids map[string]string
}

func newSeries(p *rig.Project, names ...string) *series {
	p.StopTranscript() // plans say when an image was made
	s := &series{Project: p, ids: map[string]string{}}
	for _, name := range names {
		s.publish(name)
	}
	return s
}

// inlineAndNamed runs a test with each way to write a filter, in a project that has the images.
func inlineAndNamed(t *testing.T, images []string, test func(*testing.T, *series)) {
	for name, named := range map[string]bool{"inline": false, "named": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSeries(rig.New(t, rig.Options{}), images...)
			s.named = named
			test(t, s)
		})
	}
}

func (s *series) publish(name string) { s.ids[name] = s.PublishImage(name, nil) }

func (s *series) remove(name string) {
	s.ByHand(client.Image, http.MethodDelete, "images/"+s.ids[name], nil)
}

func (s *series) deactivate(name string) {
	s.ByHand(client.Image, http.MethodPost, "images/"+s.ids[name]+"/actions/deactivate", nil)
}

func (s *series) hide(name string) {
	s.ByHand(client.Image, http.MethodPatch, "images/"+s.ids[name], []map[string]any{{"op": "replace", "path": "/os_hidden", "value": true}})
}

// with returns the manifests and a subnet for them, with the filter in place of each IMAGE.
func (s *series) with(filter string, manifests ...string) string {
	text := rig.Doc("Network/n", "") + rig.Doc("Subnet/n", "network: n, cidr: 10.0.0.0/24") + strings.Join(manifests, "")
	if !s.named {
		return strings.ReplaceAll(text, "IMAGE", "{existing: {"+filter+"}}")
	}
	text += "---\napiVersion: osgitops/v1\nkind: Image\nmetadata: {name: base}\nexisting: {" + filter + "}\n"
	return strings.NewReplacer("IMAGE", "base", "osgitops/v1", "osgitops/v2").Replace(text)
}

// inUse returns the name of the image of each server and volume that has one.
func (s *series) inUse() map[string]string {
	names := map[any]string{}
	for name, id := range s.ids {
		names[id] = name
	}
	used := map[string]string{}
	for _, server := range novaServers(s.Project) {
		if image, ok := server["image"].(map[string]any); ok {
			used[fmt.Sprint(server["name"])] = names[image["id"]]
		}
	}
	for _, volume := range entriesAt(s.Project, client.Volume, "volumes/detail") {
		if image, ok := volume["volume_image_metadata"].(map[string]any); ok {
			used[fmt.Sprint(volume["name"])] = names[image["image_id"]]
		}
	}
	return used
}

func (s *series) deleteServer(id string) {
	s.ByHand(client.Compute, http.MethodDelete, "servers/"+id, nil)
	s.Eventually("the server is gone", func() bool {
		return !strings.Contains(strings.Join(columns(novaServers(s.Project), "id"), " "), id)
	})
}

const imageMachine = "flavor: m1.tiny, subnet: n, image: IMAGE"

func imageGroup(replicas int, more string, policy ...string) string {
	return rig.Doc("MachineGroup/web", fmt.Sprintf("replicas: %d, template: {%s, %s}", replicas, imageMachine, more), policy...)
}

func TestPickTakesTheNewestActiveMatch(t *testing.T) {
	t.Parallel()
	s := newSeries(rig.New(t, rig.Options{}), "base-9", "base-a/b", "base-deactivated", "base-hidden", "other")
	s.deactivate("base-deactivated")
	s.hide("base-hidden")
	s.ids["base-empty"] = fmt.Sprint(s.ByHand(client.Image, http.MethodPost, "images", map[string]any{"name": "base-empty"})["id"])
	defer s.remove("base-empty")
	volume := rig.Doc("Volume/v", "size: 1, image: IMAGE")

	assert.Contains(t, s.StatusOf(s.Plan(s.with("namePattern: 'base-*'", volume)), "Volume/v").Message, "or add pick: newest")
	assert.Contains(t, s.StatusOf(s.Plan(s.with("namePattern: 'base-d*', pick: newest", volume)), "Volume/v").Message, "is deactivated")
	machine := rig.Doc("Machine/m", imageMachine+", rootVolume: {size: 1}")
	assert.Regexp(t, `image: base-a/b \(`+s.ids["base-a/b"]+`, made .* UTC\), the newest match`, report.PlanText(s.Plan(s.with(newestBase, machine)), false))
	s.Apply(s.with(newestBase, volume))
	assert.Equal(t, map[string]string{"v": "base-a/b"}, s.inUse())
}

func TestOfImagesFromOneSecondPickTakesTheLastByNameAndFollowingKeepsItsOwn(t *testing.T) {
	t.Parallel()
	s := newSeries(rig.Simulated(t), "base-2", "base-1")
	sameTime := map[string]any{"created_at": "2020-01-01T00:00:00Z"}
	s.Sim.Patch("images", s.ids["base-1"], sameTime)
	s.Sim.Patch("images", s.ids["base-2"], sameTime)
	text := s.with(followedBase, imageGroup(1, ""))
	s.Apply(text)
	assert.Equal(t, map[string]string{"web-0": "base-2"}, s.inUse())

	s.publish("base-3")
	s.Sim.Patch("images", s.ids["base-3"], sameTime)
	s.Idle(text)
}

func TestWithoutFollowEverythingKeepsItsImageWhateverBecomesOfThatAndOfTheState(t *testing.T) {
	t.Parallel()
	inlineAndNamed(t, []string{"base-1"}, func(t *testing.T, s *series) {
		text := s.with(newestBase, imageGroup(1, ""), rig.Doc("Machine/m", imageMachine+", rootVolume: {size: 1}"),
			rig.Doc("Server/s", "flavor: m1.tiny, image: IMAGE"), rig.Doc("Volume/v", "size: 1, image: IMAGE"))
		s.Apply(text)
		for _, happen := range []func(string){func(string) { s.publish("base-2") }, s.hide, s.deactivate, s.remove} {
			happen("base-1")
			s.Idle(text)
			s.LoseState()
			s.Idle(text)
		}
		assert.Equal(t, map[string]string{"web-0": "base-1", "m-root": "base-1", "s": "base-1", "v": "base-1"}, s.inUse())
	})
}

func TestAMachineThatJoinsAGroupGetsWhatTheGroupHas(t *testing.T) {
	t.Parallel()
	inlineAndNamed(t, []string{"base-1"}, func(t *testing.T, s *series) {
		first := s.Apply(s.with(newestBase, imageGroup(1, "")))
		s.publish("base-2")
		s.hide("base-1")
		s.LoseState()
		grown := s.with(newestBase, imageGroup(2, ""))
		assert.Contains(t, report.PlanText(s.Plan(grown), false), "which the rest of its group has")
		s.Apply(grown)
		s.deleteServer(s.ID(first, "Server/web-0"))
		s.Apply(grown)
		s.Apply(s.with(newestBase, imageGroup(2, "userData: changed")))
		assert.Equal(t, map[string]string{"web-0": "base-1", "web-1": "base-1"}, s.inUse())

		s.remove("base-1")
		s.Apply(s.with(newestBase, imageGroup(3, "userData: changed")))
		assert.Equal(t, map[string]string{"web-0": "base-1", "web-1": "base-1", "web-2": "base-2"}, s.inUse())
		assert.Contains(t, report.PlanText(s.Plan(s.with(newestBase, imageGroup(3, "userData: again"))), false), "→ base-2")
	})
}

func TestAServerThatIsMadeAgainGetsTheImageThatItHad(t *testing.T) {
	t.Parallel()
	s := newSeries(rig.New(t, rig.Options{}), "base-1")
	text := s.with(newestBase, rig.Doc("Machine/m", imageMachine))
	first := s.Apply(text)
	s.publish("base-2")
	s.deleteServer(s.ID(first, "Server/m"))
	s.Approve(text)
	assert.Equal(t, map[string]string{"m": "base-1"}, s.inUse())
}

func TestGoingFromANameToAPatternReplacesNothing(t *testing.T) {
	t.Parallel()
	inlineAndNamed(t, []string{"base-1", "base-2"}, func(t *testing.T, s *series) {
		s.Apply(s.with("name: base-1", imageGroup(1, "rootVolume: {size: 1}")))
		done := s.Apply(s.with(newestBase, imageGroup(2, "rootVolume: {size: 1}"))).Done
		assert.NotContains(t, strings.Join(rig.Steps(done), "\n"), "replace")
		assert.Equal(t, map[string]string{"web-0-root": "base-1", "web-1-root": "base-1"}, s.inUse())
	})
}

func TestAGroupThatFollowsRollsOntoANewerImageUnderAnyDriftPolicy(t *testing.T) {
	t.Parallel()
	inlineAndNamed(t, []string{"base-1"}, func(t *testing.T, s *series) {
		s.Guards.Drift = resource.DriftIgnore
		text := s.with(followedBase, imageGroup(2, ""),
			rig.Doc("MachineGroup/disk", "replicas: 2, template: {"+imageMachine+", rootVolume: {size: 1}}", "drift: report"))
		s.Apply(text)
		s.Idle(text)
		onDelete(s.Project, "Server", executor.Started, func(name string) {
			other := strings.NewReplacer("-0", "-1", "-1", "-0").Replace(name)
			assert.Contains(t, columns(novaServers(s.Project), "name", "status"), other+" ACTIVE", "before %s goes", name)
		})
		for _, newer := range []string{"base-2", "base-3"} {
			s.publish(newer)
			assert.Contains(t, report.PlanText(s.Plan(text), false), "the newest match, which it follows")
			for _, step := range s.Apply(text).Done {
				assert.False(t, step.Drift, step.Key)
			}
			assert.Equal(t, map[string]string{"web-0": newer, "web-1": newer, "disk-0-root": newer, "disk-1-root": newer}, s.inUse())
			s.Idle(text)
			s.LoseState()
		}
		s.Executor.Observe = nil
	})
}

func TestWhatIsInNoGroupFollowsOnlyWithACodeForTheImageThatWasShown(t *testing.T) {
	t.Parallel()
	for name, manifest := range map[string]string{
		"s":         rig.Doc("Server/s", "flavor: m1.tiny, image: IMAGE"),
		"m":         rig.Doc("Machine/m", imageMachine),
		"m-root":    rig.Doc("Machine/m", imageMachine+", rootVolume: {size: 1}"),
		"c-bastion": rig.Doc("Cluster/c", "cidr: 10.1.0.0/24, api: {loadBalancer: none}, bastion: {flavor: m1.tiny, image: IMAGE}"),
		"data":      rig.Doc("Volume/data", "size: 1, image: IMAGE", "replace: allow"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inlineAndNamed(t, []string{"base-1"}, func(t *testing.T, s *series) {
				text := s.with(followedBase, manifest)
				s.Apply(text)
				s.publish("base-2")
				code := s.Try(text).Last.Approval
				require.NotEmpty(t, code)

				s.publish("base-3")
				held := s.Try(text, code)
				assert.Empty(t, held.Done)
				assert.Contains(t, report.PlanText(held.Last, false), "image: base-1 → base-3 ("+s.ids["base-3"])
				assert.Equal(t, map[string]string{name: "base-1"}, s.inUse())
				s.Apply(text, held.Last.Approval)
				assert.Equal(t, map[string]string{name: "base-3"}, s.inUse())
				s.Idle(text)
			})
		})
	}
}

func TestAMachineThatJoinsAGroupBringsInNoImageThatWaitsForApproval(t *testing.T) {
	t.Parallel()
	s := newSeries(rig.New(t, rig.Options{}), "base-1")
	s.Apply(s.with(followedBase, imageGroup(1, "", "replace: approve")))
	s.publish("base-2")
	grown := s.with(followedBase, imageGroup(2, "", "replace: approve"))
	s.Try(grown)
	assert.Equal(t, map[string]string{"web-0": "base-1", "web-1": "base-1"}, s.inUse())
	s.Approve(grown)
	assert.Equal(t, map[string]string{"web-0": "base-2", "web-1": "base-2"}, s.inUse())
}

func TestFollowingNeverGoesBackToAnOlderImage(t *testing.T) {
	t.Parallel()
	inlineAndNamed(t, []string{"base-1", "base-2"}, func(t *testing.T, s *series) {
		text := s.with(followedBase, imageGroup(1, ""))
		s.Apply(text)
		for _, happen := range []func(string){s.deactivate, s.hide, s.remove} {
			happen("base-2")
			s.Idle(text)
			s.LoseState()
			s.Idle(text)
		}
		assert.Contains(t, s.StatusOf(s.Plan(text), "Server/web-0").Warning, "its image is gone")
		s.publish("base-3")
		s.Apply(text)
		assert.Equal(t, map[string]string{"web-0": "base-3"}, s.inUse())
	})
}

func TestAddingOrRemovingFollowReplacesNothing(t *testing.T) {
	t.Parallel()
	inlineAndNamed(t, []string{"base-1"}, func(t *testing.T, s *series) {
		users := imageGroup(1, "") + rig.Doc("Machine/m", imageMachine+", rootVolume: {size: 1}")
		s.Apply(s.with(newestBase, users))
		added := s.Apply(s.with(followedBase, users)).Done
		s.publish("base-2")
		s.remove("base-1")
		removed := s.Apply(s.with(newestBase, users)).Done
		for _, step := range append(added, removed...) {
			assert.Equal(t, planner.Update, step.Action, step.Key)
		}
		assert.Equal(t, map[string]string{"web-0": "base-1", "m-root": "base-1"}, s.inUse())
	})
}

func TestAnIgnoredImageIsNotFollowed(t *testing.T) {
	t.Parallel()
	s := newSeries(rig.New(t, rig.Options{}), "base-1")
	text := s.with(followedBase, imageGroup(1, "", "ignoreFields: [template.image]"))
	s.Apply(text)
	s.publish("base-2")
	s.Idle(text)
}

func TestPausingANamedLookupStopsItsUsersFollowing(t *testing.T) {
	t.Parallel()
	s := newSeries(rig.New(t, rig.Options{}), "base-1")
	s.named = true
	text := s.with(followedBase, imageGroup(1, ""))
	s.Apply(text)
	s.publish("base-2")
	assert.Empty(t, s.Try(text+"policy: {paused: true}\n").Done)
}

func TestNothingFollowsWhileTheImagesCannotBeListed(t *testing.T) {
	t.Parallel()
	s := newSeries(rig.Simulated(t), "base-1")
	s.Apply(s.with(followedBase, imageGroup(1, "")))
	s.publish("base-2")
	s.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Service == simulator.Image {
			return &simulator.Reply{Status: http.StatusBadGateway}
		}
		return forward()
	})
	s.StaysUnwritten(s.with(followedBase, imageGroup(1, "")), "Server/web-0", planner.Waiting, "the image listing is not known")
	s.Try(s.with(followedBase, imageGroup(2, "userData: changed")))
	assert.Equal(t, map[string]string{"web-0": "base-1"}, s.inUse())
}

func TestAnotherProjectsImageIsPickedOnlyIfTheFilterNamesItsOwner(t *testing.T) {
	t.Parallel()
	s := newSeries(rig.New(t, rig.Options{}), "base-1")
	other := rig.New(t, rig.Options{Neighbour: s.Project})
	s.ids["base-theirs"] = other.PublishImage("base-theirs", map[string]any{"visibility": "community"})
	owner := other.ByHand(client.Image, http.MethodGet, "images/"+s.ids["base-theirs"], nil)["owner"]
	volume := func(name, filter string) string {
		return rig.Doc("Volume/"+name, "size: 1, image: {existing: {"+filter+"}}")
	}
	text := volume("follows", followedBase) + volume("picks", newestBase) + volume("theirs", fmt.Sprintf("%s, owner: '%s'", followedBase, owner))
	s.Apply(text)
	assert.Equal(t, map[string]string{"follows": "base-1", "picks": "base-1", "theirs": "base-theirs"}, s.inUse())
	s.Idle(text)
	s.StaysUnwritten(text+volume("any", newestBase+", fields: {visibility: community}"), "Volume/any", planner.Waiting, "unless owner gives another project's ID")

	other.PublishImage("base-theirs", map[string]any{"visibility": "community"})
	assert.Equal(t, []string{"replace Volume/theirs"}, rig.Steps(s.Plan(text).Held))
}
