package planner

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// approval is the guard that holds what needs a person. It sees every draft, because pinning one resource can give another a
// step that it did not have: a volume that is too small for an image's new minDisk fits again once that update is pinned.
type approval struct {
	// holds are those that follow from the plan as a whole, by slot.
	holds map[resource.Key]hold
	// released holds the fingerprints that have been approved, and used those of them that some draft needed.
	released map[string]bool
	used     []string
	// pinned are the nodes that the guard has held, each from the draft in which it had its step.
	pinned []*node
	rules  ruleHolds
}

// outcome is a plan under the approvals that have been given.
type outcome struct {
	// allowed lacks the held steps, and now also those that must wait.
	allowed, now *draft
	held         []*node
	code         string
	// approved and covered become the Plan's fields of those names.
	approved []string
	covered  map[string][]string
}

// approve plans without the steps that need approval and lack it. If a given code stands for those steps, it plans again with them.
func (p *planner) approve(whole *draft, holds map[resource.Key]hold) outcome {
	released := map[string]bool{}
	for _, fingerprint := range p.Guards.Approved {
		released[fingerprint] = true
	}
	covered := map[string][]string{}
	for {
		a := &approval{holds: holds, released: released}
		out := outcome{covered: covered}
		out.allowed = p.fixpoint(whole, (*draft).denials, a.guard, (*draft).keptInService)
		out.now = p.fixpoint(out.allowed.withKnownValues(), (*draft).denials, a.guard, (*draft).keptInService, out.allowed.awaitRulings(),
			(*draft).backOff, (*draft).scope, (*draft).repairTurns, (*draft).surgeQuota, (*draft).roll, (*draft).quota, (*draft).prerequisites, (*draft).readers)
		out.held = a.heldNodes(whole.minus(out.allowed))
		out.approved = a.stillApproved(whole, out.allowed)
		if len(a.pinned)+len(a.rules.nodes) == 0 {
			return out
		}
		fingerprints := append(fingerprintsOf(out.held), a.rules.fingerprints()...)
		out.code = approvalCode(p.Owner, fingerprints)
		given := slices.ContainsFunc(p.Guards.Codes, func(code string) bool { return strings.EqualFold(code, out.code) })
		if !given && !p.Guards.ApproveAll {
			return out
		}
		covered[out.code] = fingerprints
		for _, n := range a.pinned {
			released[n.fingerprint()] = true
		}
		for _, ticket := range a.rules.wanted {
			released[ticket] = true
		}
	}
}

// guard pins each step that needs approval and lacks it, with its whole chain.
func (a *approval) guard(d *draft) pins {
	out := pins{}
	for _, n := range d.nodes {
		h := a.holds[n.slot]
		if n.action != "" && h.why != "" && (n.hold == "" || h.lasting) {
			n.hold = h.why
		}
		if n.hold == "" {
			n.hold = d.planner.whyHostHolds(n)
		}
		if n.hold == "" || n.temporary() {
			continue
		}
		fingerprint := n.fingerprint()
		if a.released[fingerprint] {
			a.used = append(a.used, fingerprint)
		} else {
			a.pinChain(n, out, n.hold)
		}
	}
	a.holdForRules(d, out)
	return out
}

// whyHeld gives all the reasons for which the node's step needs approval.
func (n *node) whyHeld() string {
	if n.hold == "" {
		return strings.Join(n.ruleHolds, "; ")
	}
	return strings.Join(append([]string{n.hold}, n.ruleHolds...), "; ")
}

// pinChain pins n, and the replacements that made its own necessary.
func (a *approval) pinChain(n *node, out pins, why string) {
	out[n.slot] = needsApproval.because(why)
	a.pinned = append(a.pinned, n)
	if !n.startsAnew() {
		return
	}
	for _, at := range n.kind.Refs(n.spec) {
		cause := n.draft.bySlot[at.Ref.Key]
		_, done := out[at.Ref.Key]
		if cause != nil && cause.action == Replace && slices.Contains(n.fields, at.Top) && !done {
			a.pinChain(cause, out, "replacing it replaces "+n.key.String())
		}
	}
}

// heldNodes adds to the steps that holding took out of the whole plan those that only a later draft had.
func (a *approval) heldNodes(held []*node) []*node {
	listed := make(map[resource.Key]Action, len(held))
	for _, n := range held {
		listed[n.slot] = n.action
	}
	for _, n := range slices.Concat(a.pinned, a.rules.nodes) {
		if listed[n.slot] != n.action {
			listed[n.slot] = n.action
			held = append(held, n)
		}
	}
	return held
}

// stillApproved returns the approvals to keep for the next plan: those of steps that are not done.
func (a *approval) stillApproved(whole, allowed *draft) []string {
	kept := slices.Clone(a.used)
	// A step that is only out of sight keeps its approval.
	if slices.ContainsFunc(whole.nodes, func(n *node) bool { return n.cause == unknownListing || n.cause == busy }) {
		kept = append(kept, whole.planner.Guards.Approved...)
	}
	for _, n := range whole.nodes {
		if n.lack == nil || n.isPart() {
			continue
		}
		for _, action := range []Action{Create, Rebuild, Replace} {
			if step := n.fingerprintOf(action); a.released[step] {
				kept = append(kept, step)
			}
		}
	}
	kept = slices.DeleteFunc(kept, isTicket)
	if rules := whole.planner.rules; rules != nil {
		kept = append(kept, rules.entriesToKeep(a.released, allowed)...)
	}
	slices.Sort(kept)
	return slices.Compact(kept)
}

// heldSteps describes the held nodes, and then the steps that protection forbids.
func heldSteps(held []*node, whole *draft) (steps []*Step) {
	for _, n := range held {
		step := n.step()
		step.Held = cmp.Or(n.whyHeld(), "it belongs with a held step")
		steps = append(steps, step)
	}
	for _, n := range whole.nodes {
		if n.withheld != "" {
			step := n.step()
			step.Action, step.Held, step.Protected = n.withheld, n.message(), true
			steps = append(steps, step)
		}
	}
	return steps
}

func (n *node) fingerprint() string { return n.fingerprintOf(n.shownAction()) }

func (n *node) fingerprintOf(action Action) string {
	var id string
	if n.object != nil {
		id = n.object.ID
	} else if n.record != nil {
		id = n.record.ID
	}
	if action == Rebuild && n.object != nil {
		id += n.object.Build.Mark
	}
	return fingerprint(n.draft.planner.Snapshot, n.key, action, id+pickedIDs(n.spec), n.r)
}

// fingerprintsOf leaves out parts, as they follow from their parents' specs. It also leaves out a surge, which joins the plan
// only once the code has been given.
func fingerprintsOf(nodes []*node) (fingerprints []string) {
	for _, n := range nodes {
		if n.isPart() || n.temporary() {
			continue
		}
		fingerprints = append(fingerprints, n.fingerprint())
		if len(n.inputs) > 0 {
			fingerprints = append(fingerprints, n.valuesFingerprint())
		}
	}
	return fingerprints
}

// fingerprint identifies a step by its resource, its action, its cloud ID and what Git asks for. r is nil for what Git no
// longer has. Fingerprints are stored, and codes are made of them, so this is a format that must not change.
func fingerprint(snapshot *resource.Snapshot, key resource.Key, action Action, id string, r *resource.Resource) string {
	var desired string
	if r != nil {
		desired = resource.Written(r.Spec)
	}
	return resource.Digest(22, snapshot.Projects[key.Cloud].ID, key.String(), string(action), id, desired)
}

// approvalCode is the code that stands for a set of steps.
func approvalCode(owner string, fingerprints []string) string {
	sorted := slices.Sorted(slices.Values(fingerprints))
	sum := sha256.Sum256([]byte(owner + " " + strings.Join(sorted, " ")))
	return hex.EncodeToString(sum[:6])
}
