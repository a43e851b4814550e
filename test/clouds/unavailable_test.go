package clouds

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli/doctor"
	"github.com/osgitops/osgitops/internal/cli/export"
	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/config/host"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

// examine runs doctor on a folder with the manifests, and returns its findings by subject.
func examine(p *rig.Project, manifests string) map[string]doctor.Finding {
	s := config.Defaults()
	s.Owner, s.State, s.Cloud, s.CloudsFile, s.Dir = p.Owner, p.StateFile, p.Cloud, p.CloudsFile, p.T.TempDir()
	require.NoError(p.T, os.WriteFile(filepath.Join(s.Dir, "all.yaml"), []byte(manifests), 0o600))
	findings := map[string]doctor.Finding{}
	options := host.Options{Getenv: func(string) string { return "" }, Tick: time.Millisecond}
	doctor.Run(p.T.Context(), s, options, func(f doctor.Finding) { findings[f.Subject] = f })
	return findings
}

// flatNetwork is Network/n and Subnet/n, with no router.
func flatNetwork() string {
	return rig.Doc("Network/n", "") + rig.Doc("Subnet/n", "network: n, cidr: 10.0.0.0/24")
}

func flatMachines(replicas int) string {
	return flatNetwork() + rig.Doc("MachineGroup/m", fmt.Sprintf("replicas: %d, template: {flavor: m1.tiny, subnet: n, image: debian-12}", replicas))
}

// numbered returns a function that gives base and so many manifests of a kind.
func numbered(base, kind, spec string) func(int) string {
	return func(count int) string {
		text := base
		for i := range count {
			text += rig.Doc(fmt.Sprintf("%s/x%d", kind, i), spec)
		}
		return text
	}
}

// requireWholeLife makes an estate, shrinks it, exports it and destroys it, all with no error.
func requireWholeLife(p *rig.Project, estate func(size int) string) {
	p.Apply(estate(2))
	require.NotEmpty(p.T, p.Apply(estate(1)).Done)
	p.Idle(estate(1))
	exported, err := export.Project(p.T.Context(), p.Observer, export.Options{})
	require.NoError(p.T, err)
	require.NotZero(p.T, exported.Manifests)
	p.Destroy()
	require.Empty(p.T, p.Store.Records())
}

// turnOff adds a setting to the project's entry in clouds.yaml, and returns the function that takes it out.
func turnOff(p *rig.Project, setting string) (undo func()) {
	text := p.Sim.CloudsYAML(p.Name)
	require.NoError(p.T, os.WriteFile(p.CloudsFile, fmt.Appendf(slices.Clone(text), "    %s\n", setting), 0o600))
	return func() { require.NoError(p.T, os.WriteFile(p.CloudsFile, text, 0o600)) }
}

// allowAllBut gives the project's credential access rules for every service but one.
func allowAllBut(p *rig.Project, catalogType string) (undo func()) {
	var rules []core.AccessRule
	for _, service := range []string{"compute", "network", "volumev3", "image", "load-balancer"} {
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
			if service != catalogType {
				rules = append(rules, core.AccessRule{Service: service, Method: method, Path: "/**"})
			}
		}
	}
	p.Sim.SetAccess(p.Name, core.Access{Rules: rules})
	return func() {
		p.Sim.SetAccess(p.Name, core.Access{})
		p.Plan("") // which finds that its token is revoked
	}
}

// refuseAll has some services answer every request with a status.
func refuseAll(p *rig.Project, status int, services ...string) (undo func()) {
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if slices.Contains(services, r.Service) {
			return &simulator.Reply{Status: status}
		}
		return forward()
	})
	return func() { p.Sim.SetHook(nil) }
}

// optionalService is a service, an estate that does without it, and a manifest that needs it beside that estate.
type optionalService struct {
	title, simulated, catalogType, setting string
	estate                                 func(size int) string
	needs                                  string
}

// withholding is one way to keep a service from osgitops, with words that the error must have.
type withholding struct {
	begin   func(*rig.Project) (undo func())
	words   string
	verdict doctor.Verdict
}

func optionalServices() []optionalService {
	return []optionalService{
		{"Octavia", simulator.LoadBalancer, "load-balancer", "has_load_balancer", flatMachines, rig.Doc("LoadBalancer/y", "subnet: n")},
		{"Cinder", simulator.Volume, "volumev3", "has_block_storage", flatMachines, rig.Doc("Volume/y", "size: 1")},
		{"Nova", simulator.Compute, "compute", "has_compute", numbered(flatNetwork(), "Port", "network: n"), rig.Doc("Machine/y", "flavor: m1.tiny, subnet: n, image: debian-12")},
		{"Glance", simulator.Image, "image", "has_image", numbered("", "Network", ""), rig.Doc("Volume/y", "size: 20, image: debian-12")},
		{"Neutron", simulator.Network, "network", "has_network", numbered("", "Server", "flavor: m1.tiny, image: debian-12"), rig.Doc("Network/y", "")},
	}
}

func forEachWithheldService(t *testing.T, test func(*rig.Project, optionalService, withholding)) {
	for _, s := range optionalServices() {
		for name, w := range map[string]withholding{
			"clouds.yaml":  {func(p *rig.Project) func() { return turnOff(p, s.setting+": false") }, s.setting, doctor.Warning},
			"access rules": {func(p *rig.Project) func() { return allowAllBut(p, s.catalogType) }, "access rules", doctor.Warning},
			"401":          {func(p *rig.Project) func() { return refuseAll(p, 401, s.simulated) }, "401", doctor.Failed},
			"403":          {func(p *rig.Project) func() { return refuseAll(p, 403, s.simulated) }, "403", ""},
		} {
			t.Run(s.title+"/"+name, func(t *testing.T) {
				t.Parallel()
				test(rig.New(t, rig.Options{Simulator: &simulator.Options{}, Durable: true}), s, w)
			})
		}
	}
}

func TestAnEstateDoesWithoutAServiceThatIsWithheld(t *testing.T) {
	forEachWithheldService(t, func(p *rig.Project, s optionalService, w withholding) {
		w.begin(p)
		requireWholeLife(p, s.estate)
		if w.verdict != "" {
			require.Equal(p.T, w.verdict, examine(p, s.estate(1))[s.title].Verdict)
		}
	})
}

func TestAManifestThatNeedsAWithheldServiceIsToldWhy(t *testing.T) {
	forEachWithheldService(t, func(p *rig.Project, s optionalService, w withholding) {
		w.begin(p)
		text := s.estate(1) + s.needs
		errs := fmt.Sprint(p.Try(text).Last.Errors)
		require.Contains(p.T, errs, s.title)
		require.Contains(p.T, errs, w.words)
		if w.verdict == doctor.Warning {
			require.Equal(p.T, doctor.Failed, examine(p, text)["manifests"].Verdict)
		}
	})
}

func TestWhatTheStateHasInAWithheldServiceIsNotTakenForGone(t *testing.T) {
	forEachWithheldService(t, func(p *rig.Project, s optionalService, w withholding) {
		if s.title == "Glance" {
			return // that manifest only looks an image up
		}
		text := s.estate(1) + s.needs
		p.Apply(text)
		before := p.Census()
		undo := w.begin(p)
		p.Guards.ApproveAll = true
		require.Contains(p.T, fmt.Sprint(p.Try(s.estate(1)).Last.Errors), w.words)
		if w.verdict == doctor.Warning {
			require.Equal(p.T, doctor.Failed, examine(p, s.estate(1))["state"].Verdict)
		}
		undo()
		p.Idle(text)
		require.Equal(p.T, before, p.Census())
	})
}

func TestExportWritesWhatThereIsBesideAServiceThatIsWithheldAndInUse(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Apply(rig.Example("tiers") + rig.Doc("Volume/spare", "size: 1"))
	p.LoseState()
	for _, s := range optionalServices() {
		undo := turnOff(p, s.setting+": false")
		exported, err := export.Project(t.Context(), p.Observer, export.Options{})
		require.NoError(t, err, s.title)
		require.NotZero(t, exported.Manifests, s.title)
		require.Contains(t, exported.Notes, s.setting)

		delete(exported.Files, export.NotesFile)
		plan := p.Plan(string(bytes.Join(slices.Collect(maps.Values(exported.Files)), []byte("---\n"))))
		if s.title == "Cinder" {
			require.Contains(t, fmt.Sprint(plan.Errors), s.setting) // attachments are resources even while they are ignored
		} else {
			require.Empty(t, plan.Errors, s.title)
		}
		for _, step := range plan.Steps {
			require.Empty(t, step.Changes, step.Key)
			require.Contains(t, []planner.Action{planner.Update, planner.Adopt}, step.Action, step.Key)
		}
		undo()
	}
}

func TestWhatAnUnseenObjectUsesIsNotDeletedEvenWithNoState(t *testing.T) {
	t.Run("a server's port", func(t *testing.T) {
		t.Parallel()
		p := rig.Simulated(t)
		p.Apply(flatMachines(1))
		before := p.Census()
		p.LoseState()
		undo := turnOff(p, "has_compute: no")
		p.Guards.ApproveAll = true
		require.Contains(t, fmt.Sprint(rig.Troubles(p.Try("").Last)), "a server uses it")
		undo()
		require.Equal(t, before, p.Census())
	})
	t.Run("a subnet's network", func(t *testing.T) {
		t.Parallel()
		p := rig.Simulated(t)
		p.Apply(flatNetwork())
		p.LoseState()
		p.Sim.SetAccess(p.Name, core.Access{Rules: []core.AccessRule{
			{Service: "network", Method: http.MethodGet, Path: "/v2.0/networks"},
			{Service: "network", Method: http.MethodDelete, Path: "/v2.0/networks/*"},
		}})
		p.Guards.ApproveAll = true
		require.Contains(t, fmt.Sprint(rig.Troubles(p.Try("").Last)), "a subnet uses it")
		require.Len(t, p.Sim.Objects(p.Name, "subnets"), 1)
	})
	t.Run("a server that a volume would go with", func(t *testing.T) {
		t.Parallel()
		p := rig.Simulated(t)
		server := p.ID(p.Apply(rig.Doc("Server/s", "flavor: m1.tiny, image: debian-12")), "Server/s")
		volume := p.Make(client.Volume, "volumes", "volume", map[string]any{"size": 1})
		p.Make(client.Compute, "servers/"+server+"/os-volume_attachments", "volumeAttachment", map[string]any{"volumeId": volume, "delete_on_termination": true})
		turnOff(p, "has_volume: false")
		p.Guards.ApproveAll = true
		require.Contains(t, fmt.Sprint(rig.Troubles(p.Try("").Last)), "OpenStack would delete "+volume)
		require.Len(t, p.Sim.Objects(p.Name, "volumes"), 1)
	})
}

func TestCredentialsThatEveryServiceRefusesAreAnError(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	refuseAll(p, http.StatusUnauthorized, simulator.Network, simulator.Compute, simulator.Volume, simulator.Image, simulator.LoadBalancer)
	require.NotEmpty(t, p.Try("").Last.Errors)
	_, err := export.Project(t.Context(), p.Observer, export.Options{})
	require.ErrorContains(t, err, "nothing was written")
}

func TestAccessRulesThatNoServiceHonoursFailTheDoctor(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Sim.SetAccess(p.Name, core.Access{Rules: []core.AccessRule{{Service: "network", Method: http.MethodGet, Path: "/v2.0/agents"}}})
	finding := examine(p, "")["Neutron"]
	require.Equal(t, doctor.Failed, finding.Verdict)
	require.Contains(t, finding.Detail, "service_type")

	allowAllBut(p, "network")
	finding = examine(p, "")["Neutron"]
	require.Equal(t, doctor.Warning, finding.Verdict)
	require.Equal(t, 1, strings.Count(finding.Detail, "refused it"))
}

func TestAServiceThatIsTurnedOffGetsNoRequest(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	turnOff(p, "has_load_balancer: False")
	requireWholeLife(p, flatMachines)
	require.False(t, slices.ContainsFunc(p.Sim.Requests(), func(r simulator.Request) bool { return r.Service == simulator.LoadBalancer }))
}

func TestAServiceThatNoAccessRuleNamesCostsNoLogin(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	allowAllBut(p, "load-balancer")
	p.Apply(flatNetwork())
	logins := slices.DeleteFunc(p.Sim.Requests(), func(r simulator.Request) bool { return !strings.HasSuffix(r.Path, "/auth/tokens") })
	require.Len(t, logins, 1)
}

func TestAnEstateDoesWithoutAnExtensionThatNeutronLacks(t *testing.T) {
	for extensions, needs := range map[string]string{
		"router":         rig.Doc("Router/y", ""),
		"router trunk":   rig.Doc("FloatingIP/y", "floatingNetwork: public"),
		"security-group": rig.Doc("SecurityGroup/y", ""),
		"qos":            rig.Doc("QoSPolicy/y", ""),
		"address-group":  rig.Doc("AddressGroup/y", "addresses: [192.0.2.0/24]"),
	} {
		t.Run(extensions, func(t *testing.T) {
			t.Parallel()
			without := strings.Fields(extensions)
			p := rig.New(t, rig.Options{Simulator: &simulator.Options{Without: without}})
			requireWholeLife(p, flatMachines)
			require.Contains(t, fmt.Sprint(rig.Troubles(p.Try(needs).Last)), fmt.Sprintf("lacks the extension %q", without[0]))
		})
	}
}

func TestAnEstateDoesWithoutAnExtensionThatIsListedAndNotServed(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Path == "/v2.0/routers" || r.Path == "/v2.0/floatingips" {
			r.Path = "/v2.0/unknown"
		}
		return forward()
	})
	requireWholeLife(p, flatMachines)
	require.Contains(t, fmt.Sprint(p.Try(rig.Doc("Router/r", "")).Last.Errors), "does not serve routers")
}

func TestAnEstateDoesWithAllButNeutronsCore(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{Without: strings.Fields(`router security-group trunk qos address-group
		allowed-address-pairs binding dns-integration port-security extraroute extraroute-atomic stateful-security-group standard-attr-tag
		network_availability_zone router_availability_zone quota_details rbac-policies`)}})
	requireWholeLife(p, flatMachines)
	require.Equal(t, doctor.Warning, examine(p, flatMachines(1))["Neutron"].Verdict)
}

func TestRoutersThatTheStateHasAreNotGoneWithTheirExtension(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	text := ground("10.0.0.0/24") + rig.Doc("Machine/m", "flavor: m1.tiny, image: debian-12, subnet: n, floatingIP: true")
	p.Apply(text)
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		switch r.Path {
		case "/v2.0/routers", "/v2.0/floatingips":
			return &simulator.Reply{Status: http.StatusNotFound, Header: http.Header{"X-Openstack-Request-Id": {"req-1"}}}
		case "/v2.0/extensions":
			return &simulator.Reply{Status: http.StatusOK, Body: []byte(`{"extensions": []}`)}
		}
		return forward()
	})
	p.Sim.ExpireTokens() // the extensions are remembered for as long as a token
	p.Guards.ApproveAll = true
	require.Contains(t, fmt.Sprint(p.Try("").Last.Errors), `lacks the extension "router"`)
	require.Len(t, p.Sim.Objects(p.Name, "networks"), 1)
	p.Sim.SetHook(nil)
	require.Contains(t, p.Census(), "ports m-0")
	p.Destroy()
	require.Empty(t, p.Sim.Objects(p.Name, "routers"))
}
