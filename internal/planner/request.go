package planner

import (
	"errors"
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// Request is a person's wish to have something replaced once. The first plan that sees what it names binds it to those objects,
// and it never stands for any others. Its JSON is a stored format.
//
// A commit outlives the state, and may be read again. So what is made for a commit's request says so in its marker, and is not bound.
type Request struct {
	// Name is as the person wrote it; see Replaceable.
	Name string `json:"name"`
	// Commit is the one whose trailer asked. It is empty for a request that was made on the host, which has a Serial instead.
	Commit string `json:"commit,omitempty"`
	Serial string `json:"serial,omitempty"`
	// Unsure says that the state does not know what came before the commit, which may then be an amended or an old one. Earlier
	// holds the commits below it that asked for replacements.
	Unsure  bool     `json:"unsure,omitempty"`
	Earlier []string `json:"earlier,omitempty"`
	// Objects are those that it is bound to. It is not bound while there are none.
	Objects []BoundObject `json:"objects,omitempty"`
	// Begun says that a plan with one of its steps was about to be executed.
	Begun bool `json:"begun,omitempty"`
	// Done says that nothing is left to do, and Refusal why nothing more will be done.
	Done    bool   `json:"done,omitempty"`
	Refusal string `json:"refusal,omitempty"`
	// EndedAt is the revision at which the daemon found it done or refused.
	EndedAt string `json:"endedAt,omitempty"`
	// Waits is what a plan says of the first of its objects that gets no step.
	Waits string `json:"-"`
}

// BoundObject is an object that a request has found.
type BoundObject struct {
	Key resource.Key `json:"key"`
	ID  string       `json:"id"`
}

// Ended reports whether the request asks for nothing any more.
func (r Request) Ended() bool { return r.Done || r.Refusal != "" }

// Is reports whether two values are of the same request.
func (r Request) Is(other Request) bool {
	return r.Name == other.Name && r.Commit == other.Commit && r.Serial == other.Serial
}

// Covers reports whether a step replaces one of the request's objects.
func (r Request) Covers(step *Step) bool {
	return step.Action == Replace && slices.ContainsFunc(r.Objects, func(o BoundObject) bool {
		return o.ID == step.ID && o.Key.Scope() == step.Key.Scope()
	})
}

// Origin says where the request came from, as in "by commit 1a2b3c4".
func (r Request) Origin() string {
	if r.Commit == "" {
		return "on the host"
	}
	return fmt.Sprintf("by commit %.7s", r.Commit)
}

// takeRequests binds the requests that are new, and renews the objects of all that are open.
func (p *planner) takeRequests() {
	p.requests = slices.Clone(p.Guards.Replace)
	p.lastAsked = map[*match]string{}
	for _, request := range p.requests {
		if request.Commit == "" {
			continue
		}
		targets, _ := requestTargets(p.Kinds, p.Desired, request.Name) // binding it reports the error
		for _, r := range targets {
			m := p.desired[r.Key]
			for _, each := range append(p.companions(m), m) {
				p.lastAsked[each] = request.Commit
			}
		}
	}
	for i := range p.requests {
		request := &p.requests[i]
		if request.Ended() {
			continue
		}
		if err := p.takeRequest(request); err != nil {
			request.Refusal = err.Error()
		}
	}
}

func (p *planner) takeRequest(request *Request) error {
	if len(request.Objects) == 0 {
		if err := p.bind(request); err != nil {
			return err
		}
	}
	left := p.leftOf(*request)
	if slices.ContainsFunc(left, func(m *match) bool { return m.under(m.r.Policy).Protect }) {
		return errProtected
	}
	for _, m := range left {
		p.renewals[m.object] = renewal{why: "it was asked for " + request.Origin(), asked: true}
	}
	return nil
}

// leftOf returns the resources that still have an object of the request, under whatever name.
func (p *planner) leftOf(request Request) (left []*match) {
	for _, bound := range request.Objects {
		if m := p.owners[p.index(bound.Key.Scope()).byID[bound.ID]]; m != nil && m.r != nil && m.object.ID == bound.ID {
			left = append(left, m)
		}
	}
	return left
}

// bind gives a request its objects, unless some of them cannot be seen now.
func (p *planner) bind(request *Request) error {
	targets, err := Replaceable(p.Kinds, p.Desired, request.Name)
	if err != nil {
		return err
	}
	var objects []BoundObject
	for _, r := range targets {
		m := p.desired[r.Key]
		all := append([]*match{m}, p.companions(m)...)
		for _, each := range all {
			if s := p.index(each.key.Scope()); s.Err != nil {
				request.Waits = s.unknown(each.key.Kind).detail
				return nil
			} else if each.fault != nil {
				return errors.New(each.fault.detail)
			}
		}
		if p.madeFor(*request, m) {
			continue
		}
		for _, each := range all {
			if each.object == nil || p.isNewerThan(each, m) || p.madeFor(*request, each) {
				continue
			}
			if err := p.whyNotBound(*request, each); err != nil {
				return err
			}
			objects = append(objects, BoundObject{Key: each.key, ID: each.object.ID})
		}
	}
	if len(objects) == 0 && request.Commit == "" {
		return errors.New("it does not exist in the cloud; `osgitops status` says why")
	}
	request.Objects, request.Done = objects, len(objects) == 0
	return nil
}

// isNewerThan reports whether a companion's object was made after its user's, which still refers to the one before it.
func (p *planner) isNewerThan(companion, user *match) bool {
	if companion == user || user.object == nil {
		return false
	}
	return slices.ContainsFunc(p.index(companion.key.Scope()).marked[companion.key.Name], func(o *resource.Object) bool {
		return o != companion.object && refersTo(user.kind, user.object.Spec, o)
	})
}

// madeFor reports whether the marker of a resource's object shows that it was made for a commit's request, or for a later one.
func (p *planner) madeFor(request Request, m *match) bool {
	mark := m.requestMark()
	return request.Commit != "" && m.object != nil && (mark == resource.ShortHash(request.Commit) || mark == resource.ShortHash(p.lastAsked[m]))
}

// whyNotBound refuses an object that is not ours, and one of which it could not be told later whether it has been replaced.
func (p *planner) whyNotBound(request Request, m *match) error {
	named := resource.Clone(m.r.Spec)
	m.kind.SetName(named, m.key.Name)
	id, _ := m.kind.Outputs(named)["id"].(string)
	mark := m.requestMark()
	isEarlier := func(commit string) bool { return resource.ShortHash(commit) == mark }
	switch {
	case m.method == byName || m.method == byPolicy:
		return fmt.Errorf("%s is not this owner's yet; adopt it first", m.key)
	case id != "" || m.kind.ReusesIDs:
		return fmt.Errorf("a new %s would have the same ID and the same content", resource.Lower(m.kind.Name))
	case request.Commit != "" && m.kind.Ownership == resource.Marked && !p.hasRoomForMark(m, m.r.Spec):
		return fmt.Errorf("the marker of %s has no room to note the commit; shorten its description, or run osgitops replace", m.key)
	case request.Unsure && mark != "" && !slices.ContainsFunc(request.Earlier, isEarlier):
		return fmt.Errorf("the state is new, and %s was made for a commit that this history lacks; ask again in a new commit", m.key)
	}
	return nil
}

// requestOutcomes returns the requests as the draft leaves them. One is done when its objects have gone and the new ones are there.
func (d *draft) requestOutcomes() []Request {
	p := d.planner
	requests := slices.Clone(p.requests)
	for i, request := range requests {
		if request.Ended() || len(request.Objects) == 0 {
			continue
		}
		var open []*node
		for _, m := range p.leftOf(request) {
			open = append(open, d.bySlot[m.slot])
		}
		for _, bound := range request.Objects {
			n := d.bySlot[bound.Key]
			if n != nil && n.r != nil && (n.object == nil || n.object.State == resource.Busy) {
				open = append(open, n)
			}
		}
		unseen := slices.ContainsFunc(request.Objects, func(o BoundObject) bool { return p.index(o.Key.Scope()).Err != nil })
		requests[i].Done = len(open) == 0 && !unseen
		if first := slices.IndexFunc(open, func(n *node) bool { return n.action == "" }); first >= 0 {
			requests[i].Waits = open[first].message()
		}
	}
	return requests
}
