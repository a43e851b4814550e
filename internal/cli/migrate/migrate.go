package migrate

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/cli/export"
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/reconcile/observer"
	"github.com/osgitops/osgitops/internal/resource"
)

// StepsFile keeps the steps beside the manifests.
const StepsFile = "let-go.txt"

// Result is an export that is yet to be saved. Its files include StepsFile, and its notes what cannot be taken over.
type Result struct {
	*export.Result
	// Steps make the other tool let go of what was exported. They are empty if nothing was, or if it is a copy for another project.
	Steps string
}

// Export exports the inventory's objects from the observer's default cloud. The steps name dir as the folder of the files.
func (inv *Inventory) Export(ctx context.Context, from observer.Observer, region string, o export.Options, dir string) (*Result, error) {
	m := &matcher{Inventory: inv, kinds: from.Kinds, region: region}
	o.Machines = true
	for _, e := range inv.entries {
		if e.obstacle == "" && from.Kinds.Kind(e.kind) == nil {
			e.obstacle = noKindFor("it")
		}
	}
	o.Select = func(snapshot *resource.Snapshot) (*export.Selection, error) {
		if err := inv.completeListings(ctx, from, snapshot); err != nil {
			return nil, err
		}
		return m.selection(snapshot)
	}
	exported, err := export.Project(ctx, from, o)
	if err != nil {
		return nil, err
	}
	result := &Result{Result: exported}
	taken, notes := m.outcome(exported.Holders, o.Owner)
	result.Notes = notes + result.Notes
	if result.Notes != "" {
		result.Files[export.NotesFile] = []byte(result.Notes)
	}
	if len(taken) > 0 && !o.Portable {
		to := newDestination(dir, o.Owner, exported)
		steps, files := inv.releaseSteps(taken, to)
		result.Steps = to.cautions() + steps
		result.Files[StepsFile] = []byte(result.Steps)
		maps.Copy(result.Files, files)
	}
	return result, nil
}

// outcome returns the entries that the manifests take over, and the notes on the entries.
func (m *matcher) outcome(holders map[export.ObjectID]resource.Key, owner string) (taken []*entry, notes string) {
	borrowed := m.borrowedAddresses(holders)
	remarks := export.Notes{}
	for _, e := range m.entries {
		isHeld := func(o *resource.Object) bool { return !holders[export.IDOf(o)].IsZero() }
		isBorrowed := func(o *resource.Object) bool { return borrowed[export.IDOf(o)] }
		switch objects := m.objects[e]; {
		case m.obstacles[e] != "":
			continue
		case slices.ContainsFunc(objects, isHeld):
		case slices.ContainsFunc(objects, isBorrowed):
			if e.kind == "FloatingIP" && !e.setting {
				remarks.Add(e.address, "it is the floatingIP of its load balancer, which borrows the address and never releases it")
			}
		case !e.setting && owner != "" && objects[0].Marker != nil && objects[0].Marker.Owner != owner:
			continue // the export's own notes say who has it
		case e.setting || m.kinds.Kind(objects[0].Kind).Ownership == resource.Part:
			m.obstacles[e] = "what it belongs to has no manifest here"
			continue
		default:
			m.obstacles[e] = "it has no manifest, and is looked up where it is used"
			continue
		}
		taken = append(taken, e)
		if e.remark != "" {
			remarks.Add(e.address, e.remark)
		}
	}
	return taken, m.notTaken() + remarks.String()
}

func (m *matcher) notTaken() string {
	notes := export.Notes{}
	for e, why := range m.obstacles {
		notes.Add(e.address, "not taken over: "+why)
	}
	return notes.String()
}

// borrowedAddresses returns the floating IPs that have become a field of their load balancer, with their associations.
func (m *matcher) borrowedAddresses(holders map[export.ObjectID]resource.Key) map[export.ObjectID]bool {
	borrowed := map[export.ObjectID]bool{}
	for _, association := range m.listing("FloatingIPAssociation").Objects {
		spec := association.Spec.(*neutron.FloatingIPAssociation)
		address := export.ObjectID{Kind: "FloatingIP", ID: spec.FloatingIP.ID}
		_, chosen := m.chosen[address]
		for _, balancer := range m.listing("LoadBalancer").Objects {
			if chosen && balancer.Outputs["vipPortID"] == spec.Port.ID && !holders[export.IDOf(balancer)].IsZero() {
				borrowed[address] = true
				borrowed[export.IDOf(association)] = true
			}
		}
	}
	return borrowed
}

// indent puts a prefix before every line.
func indent(prefix, text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(prefix + line)
	}
	return out.String()
}
