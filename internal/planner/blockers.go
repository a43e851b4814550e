package planner

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// whyInUse is the status of a delete that others block. If they only wait for a person, so does it.
func (g *orderer) whyInUse(n *node, blockers []*resource.Object) status {
	why := inUse.because("it is in use by " + g.planner.describeAll(n.key.Cloud, blockers) + g.denialAmong(n.key.Cloud, blockers))
	for _, o := range blockers {
		if part := g.draft.byObject[o]; part != nil && part.isPart() && part.cause == inUse {
			return part.status // what keeps the part says more than the part does
		}
		if parents := g.planner.parentsOf(n.key.Cloud, o); len(parents) > 0 {
			o = parents[0].object
		}
		user := g.draft.byObject[o]
		switch {
		case user != nil && user.cause == rolling:
			return user.status
		case user != nil && n.marker.Disposable && g.draft.refusals[user.slot].cause == dependency:
			return *user.awaited() // it goes with its user, so what that waits for is what a person must know
		case user == nil || !user.held() && !user.paused():
			why.inherited = none
			return why
		}
		why.inherited = user.rootCause()
	}
	return why
}

// denialAmong ends the message of a blocked delete with the rule that keeps one of its blockers, if a rule does.
func (g *orderer) denialAmong(cloud string, blockers []*resource.Object) string {
	for _, o := range blockers {
		users := []*node{g.draft.byObject[o]}
		for _, p := range g.planner.parentsOf(cloud, o) {
			users = append(users, g.draft.byObject[p.object])
		}
		for _, user := range users {
			if user == nil || user.rootCause() != denied {
				continue
			}
			if _, rule, found := strings.Cut(user.detail, deniedBy); found {
				return "; the step that would free it is " + deniedBy + rule
			}
		}
	}
	return ""
}

// unseenUsers returns why objects of a kind cannot be deleted now: a listing of what might use them has failed.
func (g *orderer) unseenUsers(scope resource.Scope) *status {
	return g.firstUnknown(scope.Cloud, func(kind *resource.Kind) bool { return mayUse(kind.Spec, scope.Kind) })
}

func mayUse(spec reflect.Type, kind string) bool {
	return slices.ContainsFunc(resource.FieldsOf(spec), func(f *resource.Field) bool {
		inner := resource.Elem(f.Type)
		return !f.Parts && (f.Ref == kind || f.Ref == "" && inner.Kind() == reflect.Struct && mayUse(inner, kind))
	})
}

// collateral refuses a delete that would take along something that is meant to stay, or harm something that cannot be seen.
func (g *orderer) collateral(n *node) *status {
	if n.object.Occupied != "" {
		return new(inUse.because(n.object.Occupied))
	}
	if why := g.whyNotEmpty(n); why != nil {
		return why
	}
	users := g.planner.index(resource.Scope{Cloud: n.key.Cloud, Kind: n.object.UsedBy})
	if users.Withheld {
		return new(inUse.because(fmt.Sprintf("%s uses it, and %s", resource.WithArticle(resource.Lower(n.object.UsedBy)), users.unknown(n.object.UsedBy).detail)))
	}
	for _, link := range resource.OfType(n.object.Links, resource.LinkDeletes) {
		if slices.Contains(g.deletes[n].Spares, link.Subject()) {
			continue
		}
		o := g.planner.find(n.key.Cloud, link.Subject())
		if o == nil {
			why := cmp.Or(g.firstUnknown(n.key.Cloud, func(*resource.Kind) bool { return true }), g.maybeWithheld(n.key.Cloud, link.Subject()))
			if why != nil {
				return why
			}
			continue
		}
		other := g.draft.byObject[o]
		if other == nil && !link.Renewed && (n.action == Replace || n.isPart()) || other != nil && !other.isDeleted() {
			why := new(invalid.because(fmt.Sprintf("OpenStack would delete %s along with it; undo the change, or remove both from Git", g.planner.describe(n.key.Cloud, o))))
			if other != nil && other.held() {
				why.cause, why.inherited = inUse, other.rootCause()
			}
			return why
		}
	}
	return nil
}

// spared returns the IDs of the objects that OpenStack would delete along with the node's, and that pass to its new one instead.
func (n *node) spared() (ids []string) {
	for _, link := range resource.OfType(n.object.Links, resource.LinkDeletes) {
		o := n.draft.planner.find(n.key.Cloud, link.Subject())
		if link.Separable && n.action == Replace && o != nil && refersTo(n.kind, n.spec, o) {
			ids = append(ids, o.ID)
		}
	}
	return ids
}

// maybeWithheld returns the status of a delete that would take along an unlisted object, if a withheld listing may have that.
func (g *orderer) maybeWithheld(cloud, id string) *status {
	for _, scope := range g.planner.scopes {
		if s := g.planner.indexes[scope]; scope.Cloud == cloud && s.Withheld && s.kind.Loss.Data {
			return new(unknownListing.because(fmt.Sprintf("OpenStack would delete %s along with it, and %s", id, s.unknown(scope.Kind).detail)))
		}
	}
	return nil
}

// firstUnknown returns the status that a cloud's first failed listing gives, among the kinds that matter, or nil.
func (g *orderer) firstUnknown(cloud string, matters func(*resource.Kind) bool) *status {
	for _, scope := range g.planner.scopes {
		if s := g.planner.indexes[scope]; g.planner.site(scope.Cloud) == g.planner.site(cloud) && s.failed() && matters(s.kind) {
			return new(s.unknown(scope.Kind))
		}
	}
	return nil
}
