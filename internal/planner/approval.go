package planner

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// approval is a draft without the steps that wait for a person.
type approval struct {
	draft *draft
	held  []*Step
	code  string
	// steps are the fingerprints of those that are released.
	steps  []string
	sticky map[resource.Key]string
}

// approve holds the steps that need approval and lack it, each with its whole chain.
func (p *planner) approve(whole *draft) approval {
	a := approval{draft: whole, sticky: whole.holdDeletions()}
	released := map[string]bool{}
	for _, fingerprint := range p.Guards.Approved {
		released[fingerprint] = true
	}
	var pending []string
	holds := pins{}
	for _, n := range whole.nodes {
		if n.hold == "" {
			continue
		}
		if fingerprint := n.fingerprint(); released[fingerprint] {
			a.steps = append(a.steps, fingerprint)
		} else {
			pending = append(pending, fingerprint)
			n.holdChain(holds, n.hold)
		}
	}
	if len(holds) > 0 {
		without := p.settle(whole.with(holds))
		held := whole.minus(without)
		if code := p.code(held); p.Guards.ApproveAll || slices.ContainsFunc(p.Guards.Codes, func(given string) bool { return strings.EqualFold(given, code) }) {
			a.steps = append(a.steps, pending...)
		} else {
			a.draft, a.code = without, code
			for _, n := range held {
				step := n.step()
				if step.Held = n.hold; n.hold == "" {
					step.Held = "it belongs with a held step"
				}
				a.held = append(a.held, step)
			}
		}
	}
	for _, n := range whole.nodes {
		if n.withheld != "" {
			step := n.step()
			step.Action, step.Held, step.Protected = n.withheld, n.message, true
			a.held = append(a.held, step)
		}
	}
	// A step that is only out of sight keeps its approval.
	if slices.ContainsFunc(whole.nodes, func(n *node) bool { return n.reason == ReasonUnknown || n.reason == ReasonBusy }) {
		a.steps = append(a.steps, p.Guards.Approved...)
	}
	slices.Sort(a.steps)
	a.steps = slices.Compact(a.steps)
	return a
}

// holdChain pins n, and the replacements that made its own necessary.
func (n *node) holdChain(holds pins, why string) {
	holds[n.slot] = standing{Held, ReasonApproval, why}
	if n.action != Replace {
		return
	}
	for _, at := range n.kind.Refs(n.spec) {
		cause := n.from.bySlot[at.Ref.Key]
		if _, done := holds[at.Ref.Key]; cause != nil && cause.action == Replace && slices.Contains(n.fields, at.Top) && !done {
			cause.holdChain(holds, "replacing it replaces "+n.key.String())
		}
	}
}

// fingerprint identifies a step by its resource, its action, its cloud ID and what Git asks for.
func (n *node) fingerprint() string {
	var id, desired string
	if n.object != nil {
		id = n.object.ID
	} else if n.record != nil {
		id = n.record.ID
	}
	if n.r != nil {
		desired = resource.Written(n.r.Spec)
	}
	return resource.Digest(22, n.from.Snapshot.Projects[n.key.Cloud].ID, n.key.String(), string(n.action), id, desired)
}

// code is the approval code of the held steps. Parts add nothing to it, as they follow from their parents' specs.
func (p *planner) code(held []*node) string {
	var fingerprints []string
	for _, n := range held {
		if !n.isPart() {
			fingerprints = append(fingerprints, n.fingerprint())
		}
	}
	slices.Sort(fingerprints)
	sum := sha256.Sum256([]byte(p.Owner + " " + strings.Join(fingerprints, " ")))
	return hex.EncodeToString(sum[:6])
}
