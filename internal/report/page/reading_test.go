//go:build lab

package page_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
)

// fleet is the status of a group of 140 machines, a server whose port has a manifest of its own, and 60 networks.
// The resources whose names are given have failed.
func fleet(errs []error, failed ...string) *report.Status {
	plan := &planner.Plan{}
	add := func(kind, name string, path []resource.Key, addresses ...resource.Address) *planner.ResourceStatus {
		s := &planner.ResourceStatus{
			Key: resource.Key{Kind: kind, Name: name}, Path: path, State: planner.Ready,
			Object: &resource.Object{ID: "id-of-" + kind + "-" + name, Spec: &struct{}{}, Addresses: addresses},
		}
		if kind == "Server" {
			s.Names = map[string]string{"flavor": "m1.small", "image": "debian-12"}
			s.Object.Outputs = resource.Values{"flavor": "2", "image": "7c0ffee"}
		}
		if slices.Contains(failed, name) {
			s.State, s.Message = planner.Failed, "No valid host was found"
		}
		plan.Statuses = append(plan.Statuses, s)
		return s
	}
	for i := range 140 {
		name, address := fmt.Sprint("worker-", i), resource.Address{IP: fmt.Sprint("10.20.0.", i+2)}
		path := []resource.Key{{Kind: "MachineGroup", Name: "worker"}, {Kind: "Machine", Name: name}}
		add("Server", name, path, address)
		add("Port", name+"-0", path, address)
	}
	add("Server", "db", nil, resource.Address{IP: "10.30.0.3"})
	add("Port", "db-front", nil, resource.Address{IP: "10.30.0.3"})
	for i := range 60 {
		add("Network", fmt.Sprint("net-", i), nil)
	}
	return report.Summarize(report.Input{Owner: "prod", Plan: plan, Errors: errs})
}

func numbered(prefix string, from, to int) (keys []string) {
	for i := from; i <= to; i++ {
		keys = append(keys, fmt.Sprint(prefix, i))
	}
	return keys
}

func TestTheFilterFindsTheOneResourceThatIsNamedInFull(t *testing.T) {
	b := newTab(t)
	b.open(serve(t, fleet(nil, "worker-1")).URL)
	b.click("#troubled a[data-find='Machine/worker-1']")
	require.Equal(t, []string{"Machine/worker-1"}, b.rows())
	require.Contains(t, b.text(rowOf("Machine/worker-1")), "id-of-Server-worker-1", "its panel opens")

	for text, want := range map[string][]string{
		"10.20.0.3":           {"Machine/worker-1"},
		"worker-13":           {"Machine/worker-13"},
		"port/worker-1-0":     {"Machine/worker-1"},
		"10.30.0.3":           {"Server/db"},
		"port/ 10.30.0.3*":    {"Port/db-front"},
		"Network/net-5*":      append([]string{"Network/net-5"}, numbered("Network/net-", 50, 59)...),
		"10.20.0.":            numbered("Machine/worker-", 0, 139),
		"Machine/wor":         numbered("Machine/worker-", 0, 139),
		"failed":              {"MachineGroup/worker", "Machine/worker-1"},
		"ready worker-1":      {},
		"MachineGroup/worker": {"MachineGroup/worker"},
	} {
		require.Equal(t, want, b.filter(text), text)
	}
}

func TestAGroupUnfoldsIntoItsMachinesWithNamesAndAddresses(t *testing.T) {
	b := newTab(t)
	b.open(serve(t, fleet(nil)).URL)
	others := slices.Concat(numbered("Network/net-", 0, 59), []string{"Port/db-front", "Server/db"})
	require.Equal(t, slices.Concat([]string{"MachineGroup/worker"}, others), b.rows())
	require.Regexp(t, `140 machines: m1.small, debian-12\s+140 ready`, b.text(rowOf("MachineGroup/worker")))

	b.click(rowOf("MachineGroup/worker") + " summary")
	require.Equal(t, slices.Concat([]string{"MachineGroup/worker"}, numbered("Machine/worker-", 0, 139), others), b.rows())
	b.click(rowOf("Machine/worker-1") + " summary")
	require.Regexp(t, `(?s)flavor\s+m1.small 2\s+image\s+debian-12 7c0ffee.*Port/worker-1-0 10.20.0.3 `, b.text(rowOf("Machine/worker-1")+" dl"))
	b.click(rowOf("Server/db") + " summary")
	require.Regexp(t, `ports\s+Port/db-front 10.30.0.3`, b.text(rowOf("Server/db")+" dl"))
}

func outage() (errs []error) {
	for i := range 14 {
		errs = append(errs, fmt.Errorf("cannot list Kind%d: Neutron did not answer GET path%d: connection refused", i, i))
	}
	return errs
}

func TestErrorsAndFailuresWithOneCauseAreShownAsOne(t *testing.T) {
	b := newTab(t)
	b.open(serve(t, fleet(append(outage(), errors.New("another cause")), numbered("worker-", 0, 13)...)).URL)
	require.Regexp(t, `^error\s+Neutron did not answer: connection refused\s+14 errors have this cause\s+error\s+another cause$`, b.text("#errors"))
	require.Regexp(t, `^failed\s+Machine/worker-0 No valid host was found\s+13 others have the same cause\s*$`, b.text("#troubled"))

	b.click("#errors summary")
	b.click("#troubled summary")
	b.photograph("folds")
	require.Equal(t, 14, strings.Count(b.text("#errors"), "cannot list"))
	b.click("#troubled a[data-find='Machine/worker-13']")
	require.Equal(t, []string{"Machine/worker-13"}, b.rows())
}

func TestARefreshLeavesTheReaderWhereTheyAre(t *testing.T) {
	// Each change adds or removes cards above the list, or gives a row another rank.
	changes := []*report.Status{
		fleet(outage(), "net-40", "net-3", "worker-70"), fleet(nil), fleet(nil, numbered("net-", 31, 59)...), fleet(outage(), "net-30"), fleet(nil),
	}
	for name, c := range map[string]struct{ filter, group, row, scroll string }{
		"a row in the middle":    {row: "Network/net-30", scroll: "scrollBy(0, 100)"},
		"a machine of a group":   {group: "MachineGroup/worker", row: "Machine/worker-70"},
		"a filtered list":        {filter: "net-3*", row: "Network/net-30"},
		"at the top of the page": {filter: "net-30", row: "Network/net-30", scroll: "scrollTo(0, 0)"},
	} {
		t.Run(name, func(t *testing.T) {
			b, site := newTab(t), serve(t, fleet(nil, "net-59"))
			b.open(site.URL)
			b.filter(c.filter)
			if c.group != "" {
				b.click(rowOf(c.group) + " summary")
			}
			b.click(rowOf(c.row) + " summary")
			b.eval(fmt.Sprintf(`window.panel = document.querySelector(%q); %s
				{ const id = panel.querySelector("dd").firstChild; getSelection().setBaseAndExtent(id, 2, id, 9) }`, rowOf(c.row), c.scroll))
			const place = `({
				focus: document.activeElement.parentElement.dataset.key, selected: getSelection().toString(), filter: filter.value,
				open: Array.from(document.querySelectorAll("details[open]"), (row) => row.dataset.key), connected: panel.isConnected,
			})`
			const top = "panel.getBoundingClientRect().top"
			before, wasAt := b.eval(place), b.eval(top)
			require.Subset(t, before, map[string]any{"focus": c.row, "selected": "-of-" + strings.Replace(c.row, "Machine", "Server", 1)[:3]})
			for i, status := range changes {
				site.status.Store(status)
				b.refresh()
				require.Equal(t, string(status.State), b.text("#state"))
				require.Equal(t, before, b.eval(place), "change %d", i)
				require.InDelta(t, wasAt, b.eval(top), 1, "change %d", i)
			}
			site.Close()
			b.refresh()
			require.InDelta(t, wasAt, b.eval(top), 1, "the banner comes")
		})
	}
}

func TestTheWorstComeFirstAgainOnceNoRowIsInUse(t *testing.T) {
	b, site := newTab(t), serve(t, fleet(nil))
	b.open(site.URL)
	b.click(rowOf("Network/net-1") + " summary")
	site.status.Store(fleet(nil, "net-9"))
	b.refresh()
	require.Equal(t, "MachineGroup/worker", b.rows()[0])

	b.click(rowOf("Network/net-1") + " summary")
	b.click("#filter")
	b.eval(`root.dataset.tag = "from before the last pass"`)
	b.refresh()
	require.Equal(t, "Network/net-9", b.rows()[0])
}

func TestARefreshKeepsTheCaretInTheFilterAndWhatIsUsedAboveTheList(t *testing.T) {
	b, site := newTab(t), serve(t, fleet(outage(), "net-7"))
	b.open(site.URL)
	b.click("#errors summary")
	b.filter("ready net")
	b.eval("filter.setSelectionRange(2, 4)")
	site.status.Store(fleet(outage(), "net-7", "net-2"))
	b.refresh()
	require.Len(t, b.rows(), 58)
	require.Equal(t, []any{"filter", 2.0, 4.0, true},
		b.eval(`[document.activeElement.id, filter.selectionStart, filter.selectionEnd, document.querySelector("#errors details").open]`))

	b.eval(`{ const link = document.querySelector("#troubled a[data-find='Network/net-7']"); link.focus(); getSelection().selectAllChildren(link) }`)
	site.status.Store(fleet(nil, "net-7", "net-1"))
	b.refresh()
	require.Equal(t, []any{"Network/net-7", "Network/net-7"}, b.eval("[document.activeElement.innerText, getSelection().toString()]"))
}
