// Package conformance puts every kind through one table: create, an empty plan, a change to each field, drift, adoption and
// deletion. It runs on the simulator, and with `-tags lab` on the lab, which keeps the simulator honest.
// Scenarios that should hold on both stand beside the rows.
package conformance

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

// fields are those of a spec, each as a YAML flow value. In a change, an empty value removes the field.
type fields map[string]string

// row is the life of one manifest.
type row struct {
	// kind is the manifest's, and title tells rows of one kind apart.
	kind, title string
	admin       bool
	// service and extension name what the row needs, if the Zed lab lacks it.
	service   client.Service
	extension string
	// context holds the manifests that it needs. prepare, if set, runs first and may return more.
	context string
	prepare func(p *rig.Project) string
	// spec is what it is created with. In it and in the context, NAME stands for a name that no other test has.
	spec fields
	// check looks at the created object with plain requests.
	check   func(p *rig.Project, id string)
	changes []change
	// drift changes the object by hand, and returns when that shows.
	drift func(p *rig.Project, id string)
	// noAdoption says why the row skips release and adoption.
	noAdoption string
}

// change is applied on top of those before it.
type change struct {
	set fields
	// replaces says that the object gets a new ID; otherwise it must keep its ID.
	replaces bool
	check    func(p *rig.Project, id string)
}

var tables = []func() []row{networkRows, computeRows, balancerRows}

// addRows lets a file add its rows to the table, as in `var _ = addRows(dnsRows)`.
func addRows(table func() []row) bool {
	tables = append(tables, table)
	return true
}

func rows() (all []row) {
	for _, table := range tables {
		all = append(all, table()...)
	}
	return all
}

func TestConformance(t *testing.T) {
	t.Parallel()
	for _, r := range rows() {
		t.Run(strings.TrimSpace(r.kind+" "+r.title), func(t *testing.T) {
			t.Parallel()
			r.run(rig.New(t, rig.Options{Admin: r.admin}))
		})
	}
}

func (r row) run(p *rig.Project) {
	t, name, spec := p.T, r.kind+"/"+p.Name, maps.Clone(r.spec)
	if r.service != "" {
		p.NeedsService(r.service)
	}
	if r.extension != "" {
		p.NeedsExtension(r.extension)
	}
	if r.prepare != nil {
		r.context += r.prepare(p)
	}
	text := func(policy ...string) string {
		var entries []string
		for _, field := range slices.Sorted(maps.Keys(spec)) {
			if spec[field] != "" {
				entries = append(entries, field+": "+spec[field])
			}
		}
		return strings.ReplaceAll(r.context+rig.Doc(name, strings.Join(entries, ", "), policy...), "NAME", p.Name)
	}
	idIn := func(result *reconcile.Result) string {
		if o := p.StatusOf(result.Last, name).Object; o != nil {
			return o.ID
		}
		return "" // a composite has no object of its own
	}
	var before []string
	if !r.admin {
		before = p.Census()
	}

	id := idIn(p.Apply(text()))
	if r.check != nil {
		r.check(p, id)
	}
	p.Idle(text())

	for _, c := range r.changes {
		t.Logf("change %v", c.set)
		maps.Copy(spec, c.set)
		result := p.Try(text())
		if result.Last.Approval != "" {
			require.True(t, c.replaces || id == "", "a change in place is held: %v", rig.Troubles(result.Last))
			result = p.Try(text(), result.Last.Approval)
		}
		require.Empty(t, rig.Troubles(result.Last), "after %v", c.set)
		require.NotEmpty(t, result.Done, "%v changed nothing", c.set)
		kind := p.Kinds.Kind(r.kind)
		if _, named := kind.Outputs(kind.New())["id"]; id != "" && !named {
			require.Equal(t, c.replaces, idIn(result) != id, "whether %v replaces", c.set)
		}
		if id = idIn(result); c.check != nil {
			c.check(p, id)
		}
	}

	if r.drift != nil {
		r.drift(p, id)
		result := p.Try(text())
		require.True(t, slices.ContainsFunc(result.First.Statuses, func(s *planner.ResourceStatus) bool { return len(s.Drift) > 0 }), "no drift was seen")
		if result.Last.Approval != "" {
			result = p.Try(text(), result.Last.Approval)
		}
		require.Empty(t, rig.Troubles(result.Last))
		id = idIn(result)
	}

	if r.noAdoption == "" {
		p.Apply(text("onDelete: keep"))
		released := p.Try(strings.ReplaceAll(r.context, "NAME", p.Name))
		require.Contains(t, rig.Steps(released.Done), "release "+name)
		adopted := p.Apply(text("adopt: " + cmp.Or(map[bool]string{true: id}[p.Kinds.Kind(r.kind).Field("name") == nil], "true")))
		require.Contains(t, rig.Steps(adopted.Done), "adopt "+name)
		require.Equal(t, id, idIn(adopted))
	}

	p.Destroy()
	if !r.admin {
		require.Equal(t, before, p.Census())
	}
}

// untested says why the table cannot set a field.
var untested = map[string]string{
	"ImageAcceptance.image":         "it takes two projects, so it has a scenario of its own",
	"LoadBalancer.availabilityZone": "the lab's Octavia has no zones",
	"LoadBalancer.securityGroups":   "Zed lacks them, so they have a scenario of their own",
	"Server.rebuild":                "a rebuild keeps the ID and is held too, so it has a scenario of its own",
}

func TestTheTableHasEveryFieldOfEveryPrimitive(t *testing.T) {
	set := map[string]bool{}
	for _, r := range rows() {
		for _, spec := range append(r.changes, change{set: r.spec}) {
			for field := range spec.set {
				set[r.kind+"."+field] = true
			}
		}
	}
	for _, kind := range compose.Catalog() {
		for _, f := range kind.Fields() {
			if name := kind.Name + "." + f.Name; !kind.Internal && kind.Ownership != resource.Virtual && kind.Ownership != resource.ReadOnly && !f.Internal && !f.Envelope {
				assert.True(t, set[name] != (untested[name] != ""), "%s must be in a row, or else in untested", name)
			}
		}
	}
}
