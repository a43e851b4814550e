package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// Resource is a manifest, or a machine of a group or a cluster. Its state is the worst among it and its parts.
type Resource struct {
	Kind    string        `json:"kind"`
	Name    string        `json:"name"`
	Cloud   string        `json:"cloud,omitempty"`
	ID      string        `json:"id,omitempty"`
	State   planner.State `json:"state"`
	Reason  string        `json:"reason,omitempty"`
	Message string        `json:"message,omitempty"`
	// Stuck says that it failed or waits for something outside the manifests, and not just for another resource.
	Stuck    bool   `json:"stuck,omitempty"`
	Removed  bool   `json:"removed,omitempty"`
	Borrowed bool   `json:"borrowed,omitempty"`
	Summary  string `json:"summary,omitempty"`
	// Stale says that a listing failed, and that what it hides is shown as it was last seen. Unread says that it was never seen.
	Stale  bool `json:"stale,omitempty"`
	Unread bool `json:"unread,omitempty"`
	// LastManifest is set on a removed host whose SSH, Labels, Cluster and Role are those that its manifest last gave.
	LastManifest bool `json:"lastManifest,omitempty"`
	// Flavor and Image are the names of those that its object has now. Facts has their IDs.
	Flavor string `json:"flavor,omitempty"`
	Image  string `json:"image,omitempty"`
	// NotRepaired is set on an unhealthy machine of a group with repair, and says why it has not been replaced.
	NotRepaired planner.NotRepaired `json:"notRepaired,omitempty"`
	// PartOf is the manifest that a machine comes from, if that is not its own.
	PartOf    string            `json:"partOf,omitempty"`
	Cluster   string            `json:"cluster,omitempty"`
	Role      string            `json:"role,omitempty"`
	Labels    map[string]string `json:"labels,omitempty"`
	Addresses []Address         `json:"addresses,omitempty"`
	Facts     map[string]any    `json:"facts,omitempty"`
	// SSH is what a machine's manifest says of its jump host and its user.
	SSH resource.SSHAccess `json:"ssh,omitzero"`
	// Drift goes from what the cloud has to what Git asks for.
	Drift []Change `json:"drift,omitempty"`
	// Ignored names the fields that differ from Git, and that policy.ignoreFields leaves so.
	Ignored []string `json:"ignored,omitempty"`
	// Needs lists the manifests that it or its parts refer to.
	Needs []string `json:"needs,omitempty"`
	Parts []Part   `json:"parts,omitempty"`
}

// Part is an object that a resource is made of.
type Part struct {
	Kind      string         `json:"kind"`
	Name      string         `json:"name"`
	ID        string         `json:"id,omitempty"`
	State     planner.State  `json:"state"`
	Message   string         `json:"message,omitempty"`
	Summary   string         `json:"summary,omitempty"`
	Addresses []Address      `json:"addresses,omitempty"`
	Facts     map[string]any `json:"facts,omitempty"`
}

// Label is the part's Kind/name, or, for one that has no name of its own, its summary.
func (p Part) Label() string {
	return label(resource.Key{Kind: p.Kind, Name: p.Name}, isEntry(p.Name), p.Summary)
}

// Key is the resource's name with its kind, as Kind/name.
func (r Resource) Key() string { return r.Kind + "/" + r.Name }

// ResourceStates returns the states of a resource, the worst last.
func ResourceStates() []planner.State {
	return []planner.State{planner.Ready, planner.Paused, planner.Drifted, planner.Waiting, planner.Held, planner.Failed}
}

// Severity orders the states of resources, the worst highest.
func Severity(state planner.State) int { return slices.Index(ResourceStates(), state) }

// planIndex looks up a plan's resources by key, its floating addresses by port, its ports by address, and its images by volume.
type planIndex struct {
	plan     *planner.Plan
	statuses map[resource.Key]*planner.ResourceStatus
	stepped  map[resource.Key]bool
	floating map[string][]Address
	ports    map[Address]string
	images   map[string]string
}

// resourcesOf returns a plan's resources in the order of their keys. Their details are their facts, addresses, needs and parts.
func resourcesOf(plan *planner.Plan, all *units, manifests []*resource.Manifest, withDetails bool) []Resource {
	v := planIndex{plan: plan, statuses: make(map[resource.Key]*planner.ResourceStatus, len(plan.Statuses)), stepped: map[resource.Key]bool{}}
	for _, s := range plan.Statuses {
		if v.statuses[s.Key] == nil {
			v.statuses[s.Key] = s
		}
	}
	for _, s := range plan.Steps {
		v.stepped[s.Key] = true
	}
	if withDetails {
		v.floating = floatingByPort(plan.Statuses)
		v.ports = portsByAddress(plan.Statuses, v.floating)
		v.images = imagesByVolume(plan.Statuses)
	}
	written := make(map[string]*resource.Manifest, len(manifests)) // a manifest may spell out the default cloud
	for _, m := range manifests {
		written[m.Key.String()] = m
	}

	sorted := slices.SortedFunc(slices.Values(all.list), func(a, b *unit) int { return compareKeys(a.key, b.key) })
	resources := make([]Resource, len(sorted))
	byKey := make(map[resource.Key]*Resource, len(sorted))
	for i, u := range sorted {
		resources[i] = v.describe(u)
		byKey[u.key] = &resources[i]
		resources[i].addManifestFields(u, written[u.origin.String()])
		if withDetails {
			v.addDetails(&resources[i], u)
			resources[i].Needs = append(resources[i].Needs, namedBy(written[u.key.String()], written)...)
		}
	}
	for i, u := range sorted {
		if u.origin == u.key {
			continue
		}
		byKey[u.origin].countMachine(&resources[i])
		if withDetails {
			byKey[u.origin].addMachine(&resources[i])
		}
	}
	for i := range resources {
		slices.Sort(resources[i].Needs)
		resources[i].Needs = slices.Compact(resources[i].Needs)
	}
	return resources
}

func (v planIndex) describe(u *unit) Resource {
	r := Resource{Kind: u.key.Kind, Name: u.key.Name, Cloud: u.key.Cloud, State: planner.Ready, Removed: u.removed(), Summary: u.summary()}
	if primary := cmp.Or(u.primary, u.own); primary != nil {
		r.ID = idOf(primary)
		r.Borrowed = primary.Borrowed
		r.NotRepaired = primary.NotRepaired
	}
	r.Ignored = ignoredIn(u)
	if u.own != nil {
		r.SSH, _ = u.own.Outputs[resource.SSHOutput].(resource.SSHAccess)
	}
	var worst *planner.ResourceStatus
	for _, s := range u.members {
		if worst == nil || v.rank(u, s) > v.rank(u, worst) {
			worst = s
		}
		r.Stuck = r.Stuck || v.stuck(s)
		r.Drift = append(r.Drift, driftOf(u, s)...)
	}
	slices.SortStableFunc(r.Drift, func(a, b Change) int { return compareNames(a.Part, b.Part) })
	if worst != nil {
		r.State = worst.State
		r.Reason = worst.Reason
		r.Message = worst.Message
		if worst != u.own && worst != u.primary && r.Message != "" {
			r.Message = label(worst.Key, worst.Part, worst.Summary) + ": " + r.Message
		}
	}
	return r
}

func (v planIndex) addDetails(r *Resource, u *unit) {
	if primary := cmp.Or(u.primary, u.own); primary != nil {
		r.Facts = factsOf(primary)
		r.Flavor = primary.Names["flavor"]
		r.Image = v.imageOf(primary)
		r.Addresses = v.addresses(primary)
	}
	for _, s := range u.members {
		for _, key := range s.Needs {
			if need := v.statuses[key]; need != nil && resource.Origin(key, need.Path) != u.origin {
				r.Needs = append(r.Needs, resource.Origin(key, need.Path).String())
			}
		}
		if s != u.own {
			r.Parts = append(r.Parts, Part{s.Key.Kind, s.Key.Name, idOf(s), s.State, s.Message, s.Summary, v.addresses(s), factsOf(s)})
		}
	}
	// A listing's order is the cloud's, and may change from one pass to the next.
	slices.SortFunc(r.Parts, func(a, b Part) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), compareNames(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
}

// rank decides which member's message a unit shows: first the worst state, then a cause before its effects, then the unit's own.
func (v planIndex) rank(u *unit, s *planner.ResourceStatus) int {
	weight := 8 * Severity(s.State)
	if v.stuck(s) {
		weight += 4
	}
	if s.Reason != planner.ReasonDependency && s.Message != inChain && !strings.HasSuffix(s.Message, markerOnly) {
		weight += 2
	}
	if s == cmp.Or(u.primary, u.own) {
		weight++
	}
	return weight
}

// stuck reports whether neither the plan's steps nor an approval will get a resource further.
func (v planIndex) stuck(s *planner.ResourceStatus) bool {
	if s.State != planner.Waiting || IsSoundOutput(s.Key.Kind, s.State) {
		return s.State == planner.Failed
	}
	switch s.Reason {
	case planner.ReasonPending:
		return !v.stepped[s.Key]
	case planner.ReasonRolling:
		return len(v.plan.Steps)+len(v.plan.Held) == 0
	case planner.ReasonDependency:
		return !slices.ContainsFunc(s.Needs, func(key resource.Key) bool { return v.statuses[key] != nil && v.statuses[key].State != planner.Ready })
	}
	return true
}

func idOf(s *planner.ResourceStatus) string {
	if s == nil || s.Object == nil {
		return ""
	}
	return s.Object.ID
}

func factsOf(s *planner.ResourceStatus) map[string]any {
	if s.Object == nil || len(s.Object.Outputs) == 0 {
		return s.Outputs
	}
	facts := maps.Clone(s.Object.Outputs)
	maps.Copy(facts, s.Outputs)
	return facts
}

// driftOf shows a part that is extra or missing as a value of the field that it belongs in.
func driftOf(u *unit, s *planner.ResourceStatus) []Change {
	if s == u.own || s == u.primary {
		return changesOf(s.Drift, "")
	}
	changes := changesOf(s.Drift, s.Key.String())
	if len(changes) == 1 && changes[0].Field == "object" && s.Part {
		field := cmp.Or(s.Field, resource.Lower(s.Key.Kind))
		what := label(s.Key, true, s.Summary)
		changes[0] = Change{Field: field, From: what, Part: u.parentOf(true, s.Path)}
		if !s.Removed {
			changes[0].From = nil
			changes[0].To = what
		}
	}
	return changes
}

// namedBy returns the other manifests that one names. A plan knows only of references between objects, and a pool is none.
func namedBy(m *resource.Manifest, written map[string]*resource.Manifest) (keys []string) {
	if m == nil || m.Spec == nil {
		return nil
	}
	for _, at := range resource.AllRefs(m.Spec) {
		if other := written[at.Field.Ref+"/"+at.Ref.Name]; other != nil && other != m {
			keys = append(keys, other.Key.String())
		}
	}
	return keys
}

// addManifestFields adds what only the manifest says.
func (r *Resource) addManifestFields(u *unit, m *resource.Manifest) {
	if u.origin != u.key {
		r.PartOf = u.origin.String()
	}
	if m == nil {
		return
	}
	r.Labels = m.Labels
	if r.Kind != machineKind {
		return
	}
	if u.origin.Kind == clusterKind {
		r.Cluster = u.origin.Name
		r.Role = bastionRole
		return
	}
	spec, _ := resource.Encode(m.Spec).(map[string]any)
	if template, ok := spec["template"].(map[string]any); ok {
		spec = template
	}
	r.Cluster, _ = spec["cluster"].(string)
	if r.Cluster != "" {
		role, _ := spec["role"].(string)
		r.Role = cmp.Or(role, "worker")
	}
}

const bastionRole = "bastion"

// addMachine adds a machine to the details of its group or cluster.
func (r *Resource) addMachine(machine *Resource) {
	r.Parts = append(r.Parts, Part{Kind: machine.Kind, Name: machine.Name, ID: machine.ID, State: machine.State, Summary: machine.Summary})
	r.Needs = append(r.Needs, machine.Needs...)
}

// countMachine gives a group or a cluster the state of one of its machines, if that is worse than its own.
func (r *Resource) countMachine(machine *Resource) {
	if Severity(machine.State) > Severity(r.State) || machine.Stuck && machine.State == r.State && r.Reason == planner.ReasonRolling {
		r.State = machine.State
		r.Reason = machine.Reason
		r.Message = machine.Key() + ": " + machine.Message
	}
}

// repeatsMachineMessage reports whether a group's or a cluster's message only repeats that of one of its machines.
func (r Resource) repeatsMachineMessage() bool { return strings.HasPrefix(r.Message, machineKind+"/") }
