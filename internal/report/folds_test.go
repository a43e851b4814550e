package report_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

func readmeOf(s *report.Status) string { return string(report.BranchFiles(s)["README.md"]) }

func TestMachinesAreShownInOrderUnderTheirGroupWithNamesAndPorts(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	image := p.PublishImage("golden", nil)
	estate := ground + rig.Doc("Network/back", "") + rig.Doc("Subnet/back", "network: back, cidr: 10.30.0.0/24") +
		rig.Doc("MachineGroup/worker", "replicas: 12, template: {flavor: m1.tiny, image: "+image+", subnet: shop}") +
		rig.Doc("Machine/db", "flavor: m1.small, image: debian-12, rootVolume: {size: 2}, ports: [{subnet: shop}, {subnet: back}]")
	var inOrder []string
	for i := range 12 {
		inOrder = append(inOrder, fmt.Sprint("Machine/worker-", i))
	}
	workers := func(text string) []string {
		return slices.Compact(regexp.MustCompile(`Machine/worker-\d+`).FindAllString(text, -1))
	}
	require.Equal(t, inOrder, workers(report.PlanText(p.Plan(estate), false)))

	status := statusOf(t, p.Apply(estate).Last, estate)
	db, worker := find(t, status, "Machine/db"), find(t, status, "Machine/worker-3")
	require.Equal(t, []string{"m1.small", "debian-12"}, []string{db.Flavor, db.Image}, "the image is that of the root volume")
	require.Equal(t, "golden", worker.Image, "the manifest has only the ID")
	require.Equal(t, image, worker.Facts["image"])

	text := status.Text(false)
	require.Regexp(t, `Machine/db +ready +[\d.]+, [\d.]+ +m1.small, debian-12\n    Port/db-0: 10.20.0.\d+\n    Port/db-1: 10.30.0.\d+\n`, text)
	require.Regexp(t, `MachineGroup/worker +ready +12 machines: m1.tiny, golden\n  Machine/worker-0 and 11 others +ready +m1.tiny, golden\n`, text)
	require.Contains(t, text, "osgitops status --all")
	unfolded := status.UnfoldedTextAt(time.Time{}, false)
	require.Equal(t, inOrder, workers(unfolded))
	require.Contains(t, unfolded, "Port/worker-3-0: "+worker.IPs(false)+"\n")

	_, folded, _ := strings.Cut(readmeOf(status), "<details><summary>12 ready</summary>")
	require.Equal(t, inOrder, workers(folded))
	require.Contains(t, folded, "| "+worker.IPs(false)+" (Port/worker-3-0) | m1.tiny, golden |")

	p.Sim.Do(p.Name, simulator.Image, "DELETE", "/images/"+image, nil)
	require.Equal(t, "m1.tiny, "+image, find(t, statusOf(t, p.Plan(estate), estate), "Machine/worker-3").Runs())
}

func TestAnImageThatWasWithdrawnKeepsTheNameThatFoundIt(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	image := p.PublishImage("golden", nil)
	estate := ground + rig.Doc("Machine/db", "flavor: m1.small, image: golden, subnet: shop")
	p.Apply(estate)
	p.Sim.Do(p.Name, simulator.Image, "DELETE", "/images/"+image, nil)
	require.Equal(t, "m1.small, golden", find(t, statusOf(t, p.Plan(estate), estate), "Machine/db").Runs())
}

func TestACloudThatCannotBeReachedIsOneError(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Apply(shop)
	p.Sim.Close()
	status := statusOf(t, p.Plan(shop), shop)
	require.GreaterOrEqual(t, len(status.Errors), 12, "JSON keeps each")

	const cause = `Cinder, Glance, Neutron, Nova and Octavia did not answer: dial tcp 127.0.0.1:\d+: connect: connection refused`
	counted := fmt.Sprintf(`%d errors: cannot list BalancerListener, `, len(status.Errors))
	require.Regexp(t, "\nerror: "+cause+"\n    "+counted, status.Text(false))
	require.Equal(t, 1, strings.Count(status.Text(false), "error:"))
	require.Regexp(t, "### Errors\n\n- "+cause+` \(`+counted+".*\n\n", readmeOf(status))
	require.Equal(t, len(status.Errors), strings.Count(status.UnfoldedTextAt(time.Time{}, false), "error:"))
}

func TestOnlyErrorsWithOneCauseAreFolded(t *testing.T) {
	problem := func(line int, message string) string {
		position := resource.Position{File: "a.yaml", Line: line, Column: 3}
		return resource.Problem{Position: position, Key: resource.Key{Kind: "Port", Name: fmt.Sprint("p", line)}, Message: message}.Error()
	}
	var shown []string
	for _, fold := range report.FoldErrors([]string{
		problem(1, `network "wbe" is not defined`), problem(2, "it has no name"), problem(3, `network "wbe" is not defined`),
		problem(4, `network "wbe" is not defined`), problem(5, "it has no name"),
		"cannot list Port: Neutron did not answer GET ports: dial tcp 192.0.2.1:9696: i/o timeout",
		"cannot list Server: Nova did not answer GET servers/detail: dial tcp [2001:db8::1]:8774: i/o timeout",
		"cannot list Route, Router: Neutron did not answer GET routers: dial tcp 192.0.2.1:9696: i/o timeout",
		"cannot list Image: cloud west: Glance did not answer GET images: dial tcp 192.0.2.1:9292: i/o timeout",
		"cannot list Volume: Cinder failed (503, req-1): Service Unavailable",
		"cannot list Container: Swift did not answer GET : dial tcp 192.0.2.1:9696: i/o timeout",
	}) {
		shown = append(shown, strings.TrimSuffix(fold.Text+" | "+fold.Where, " | "))
	}
	require.Equal(t, []string{
		`network "wbe" is not defined | 3 errors, at a.yaml:1:3 Port/p1, a.yaml:3:3 Port/p3, a.yaml:4:3 Port/p4`,
		"a.yaml:2:3: Port/p2: it has no name",
		"a.yaml:5:3: Port/p5: it has no name",
		"Neutron, Nova and Swift did not answer: dial tcp 192.0.2.1:9696, [2001:db8::1]:8774: i/o timeout | " +
			"4 errors: cannot list Container, Port, Route, Router, Server",
		"cannot list Image: cloud west: Glance did not answer GET images: dial tcp 192.0.2.1:9292: i/o timeout",
		"cannot list Volume: Cinder failed (503, req-1): Service Unavailable",
	}, shown)
}

func TestResourcesThatFailForOneCauseAreShownAsOne(t *testing.T) {
	plan := &planner.Plan{Errors: []error{errors.New("another")}}
	fail := func(name, cause string) {
		id := fmt.Sprintf("%08d-0000-0000-0000-000000000000", len(plan.Statuses))
		plan.Statuses = append(plan.Statuses, &planner.ResourceStatus{
			Key: resource.Key{Kind: "Server", Name: name}, State: planner.Failed, Object: &resource.Object{ID: id},
			Message: fmt.Sprintf("Nova failed (500, req-%s): build of %s aborted: %s", name, id, cause),
		})
	}
	for i := range 14 {
		fail(fmt.Sprint("web-", i), "no valid host")
	}
	fail("db", "the image is damaged")
	status := report.Summarize(report.Input{Plan: plan})
	for name, text := range map[string]string{"status": status.Text(false), "outcome": status.Outcome(false), "README": readmeOf(status)} {
		require.Equal(t, 1, strings.Count(text, "no valid host"), name)
		require.Contains(t, text, "the image is damaged", name)
		require.Regexp(t, `for the same cause: Server/web-1, Server/web-2, .*, Server/web-13\b`, text, name)
	}
}

func TestNumbersInNamesAreSortedAsNumbers(t *testing.T) {
	names := []string{"a", "a-1", "a-02", "a-2", "a-2-9", "a-2-10", "a-10", "a-99999999999999999999", "a-100000000000000000000", "a-b", "a1", "b"}
	plan := &planner.Plan{}
	for _, name := range slices.Backward(names) {
		plan.Statuses = append(plan.Statuses, &planner.ResourceStatus{Key: resource.Key{Kind: "Network", Name: name}, State: planner.Ready})
	}
	var sorted []string
	for _, r := range report.Summarize(report.Input{Plan: plan}).Resources {
		sorted = append(sorted, r.Name)
	}
	require.Equal(t, names, sorted)
}
