package promises

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/rig"
)

// serverOnPort returns a Server and its Port, which have one name.
func serverOnPort(name string) string {
	return rig.Doc("Port/"+name, "network: n") + rig.Doc("Server/"+name, tiny+", ports: ["+name+"], volumes: [v]")
}

func TestNothingMovesAwayFromAServerWhoseSuccessorARuleStops(t *testing.T) {
	const address = `"${{ Port.NAME.address }}"`
	volume := rig.Doc("Volume/v", "size: 1")
	for name, user := range map[string]string{
		"an address":   rig.Doc("FloatingIP/f", "port: NAME"),
		"a forwarding": rig.Doc("FloatingIP/f", "portForwardings: [{protocol: tcp, externalPort: 80, internalPort: 80, port: NAME}]"),
		"a member":     rig.Doc("LoadBalancer/b", "subnet: n, listeners: [{port: 80, members: [{server: NAME}]}]"),
		"its address":  rig.Doc2("LoadBalancer/b", "subnet: n, listeners: [{port: 80, members: [{address: "+address+"}]}]"),
		"a route": rig.Doc2("Router/other", "routes: [{destination: 10.9.0.0/24, nextHop: "+address+"}]") +
			rig.Doc("Port/gate", "network: n") + rig.Doc("RouterInterface/gate", "router: other, port: gate"),
		"a record": rig.Doc("DNSZone/z", "name: example.org., email: a@example.org") +
			rig.Doc2("DNSRecord/www", "zone: z, name: www, type: A, records: ["+address+"]"),
	} {
		for variant, spare := range map[string]string{"to a new port": "", "to one that is there": rig.Doc("Port/new", "network: n")} {
			t.Run(name+" "+variant, func(t *testing.T) {
				t.Parallel()
				with := func(name string) string { return volume + serverOnPort(name) + strings.ReplaceAll(user, "NAME", name) }
				p := grounded(t, with("old"), spare)
				const when = "step.kind == 'Server' && step.action == 'create'"
				useRule(p, "deny", when)
				if name == "a member" { // the balancer's marker takes the new manifest's digest
					require.Equal(t, []string{"update LoadBalancer/b"}, rig.Steps(p.Try(ground+with("new")).Done))
				}
				requireDenied(p, ground+with("new"))
				useRule(p, "hold", when)
				code := requireHeld(p, ground+with("new"))
				p.Apply(ground+with("new"), code)
				require.NotContains(t, p.Census(), "servers old")
			})
		}
	}
}

func TestAnAddressStaysWithAServerUntilARuleCanTellAboutItsSuccessor(t *testing.T) {
	t.Parallel()
	with := func(name string) string {
		return rig.Doc("Port/"+name, "network: n") + rig.Doc("FloatingIP/f", "port: "+name) +
			rig.Doc2("Server/"+name, tiny+", ports: ["+name+`], metadata: {own: "${{ Port.`+name+`.address }}"}`)
	}
	p := grounded(t, with("old"))
	useRule(p, "deny", "step.kind == 'Server' && !step.removes && resource.spec.metadata.own != ''")
	result := p.Try(ground + with("new"))
	require.Equal(t, []string{"create Port/new"}, rig.Steps(result.Done))
	require.NotEmpty(t, result.Last.Denials())
}

func TestAnAddressStaysWithAHeldServerWhoseSuccessorIsHeldWithNoRule(t *testing.T) {
	t.Parallel()
	with := func(name string) string {
		return rig.Doc("Port/"+name, "network: n") + rig.Doc("FloatingIP/f", "port: "+name) + rig.Doc("Volume/"+name, "size: 1, image: debian-12") +
			rig.Doc("Server/"+name, "flavor: m1.tiny, ports: ["+name+"], bootVolume: "+name, "onDelete: approve")
	}
	p := grounded(t, with("old"))
	var code string
	require.Empty(t, writes(p, func() { code = p.Try(ground + with("new")).Last.Approval }))
	p.Apply(ground+with("new"), code)
	require.NotContains(t, p.Census(), "servers old")
}

func TestAMachineOfWhichARuleHoldsAllIsNotCalledHeldInPart(t *testing.T) {
	t.Parallel()
	p := grounded(t)
	useRule(p, "hold", "step.kind == 'Machine'")
	plan := p.Plan(ground + rig.Doc("Machine/m", "flavor: m1.tiny, image: missing, subnet: n"))
	require.Contains(t, report.PlanText(plan, false), "held, and its server cannot be made yet: Port/m-0: rule r: No.")
}

func TestWhatADeniedStepKeepsInUseNamesTheRule(t *testing.T) {
	t.Parallel()
	p := grounded(t, rig.Doc("Machine/m", machine))
	useRule(p, "deny", "step.kind == 'Volume' && step.removes")
	plan := requireDenied(p, "")
	for _, key := range []string{"Subnet/n", "Network/n", "Router/r"} {
		require.Contains(t, p.StatusOf(plan, key).Message, "the step that would free it is denied by rule r", report.PlanText(plan, false))
	}
}
