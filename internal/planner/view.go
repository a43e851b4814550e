package planner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/osgitops/osgitops/internal/resource"
)

// prepare runs the kinds' Prepare steps, and returns the planner for the resources as those leave them. The resources are matched
// again only after a step that has changed some.
func prepare(in Input) *planner {
	inv := newInventory(in)
	matcher := func(in Input) func() *planner {
		return sync.OnceValue(func() *planner { return newPlanner(in, inv) })
	}
	matched := matcher(in)
	for _, kind := range in.Kinds {
		for _, step := range kind.Prepare {
			estate := &resource.Estate{Owner: in.Owner, Records: in.Records, Now: in.Now, Resources: slices.Clone(in.Desired)}
			estate.View = func(cloud string) resource.View { return view{matched(), cloud} }
			step(estate)
			if !slices.Equal(estate.Resources, in.Desired) {
				in.Desired = estate.Resources
				matched = matcher(in)
			}
		}
	}
	if bound := matched().bindOffered(); bound != nil {
		in.Desired = bound
		matched = matcher(in)
	}
	return matched()
}

// view implements resource.View.
type view struct {
	planner *planner
	cloud   string
}

func (v view) Project() resource.Project { return v.planner.Snapshot.Projects[v.cloud] }

func (v view) Logins() []resource.Project {
	return slices.Collect(maps.Values(v.planner.Snapshot.Projects))
}

func (v view) All(kind string) ([]*resource.Object, error) {
	s := v.planner.index(resource.Scope{Cloud: v.cloud, Kind: kind})
	if s.failed() {
		return nil, statusError{s.unknown(kind)}
	}
	return s.Objects, nil
}

func (v view) Target(kind string, ref *resource.Ref) (*resource.Object, error) {
	if ref == nil {
		return nil, nil
	}
	if _, err := v.All(kind); err != nil {
		return nil, err
	}
	scope := resource.Scope{Cloud: v.cloud, Kind: kind}
	m := v.planner.desired[ref.Key]
	if named := v.planner.manifestsNamed(v.cloud, kind, ref); len(named) == 1 && ref.ID == "" {
		if found, _ := v.planner.lookup(scope, ref.Existing); found == nil {
			m = named[0]
		}
	}
	if m != nil && m.key.Cloud != v.cloud {
		o, err := view{v.planner, m.key.Cloud}.Target(kind, &resource.Ref{Key: m.key})
		return v.planner.seenFrom(v.cloud, m.key, o), err
	}
	var o *resource.Object
	switch {
	case m != nil && m.fault != nil:
		return nil, statusError{*m.fault}
	case m != nil && m.r.Existing != nil:
		o = v.borrowed(m)
	case m != nil && m.method != byName && v.Adopting(m.key) == nil:
		o = m.object
	case m == nil && ref.ID != "":
		o = cmp.Or(v.planner.index(scope).byID[ref.ID], v.planner.object(v.cloud, kind, ref.ID))
	case m == nil && ref.Existing != nil:
		o, _ = v.planner.lookup(scope, ref.Existing)
	}
	return o, nil
}

func (v view) Adopting(key resource.Key) *resource.Object {
	m := v.planner.desired[key]
	if m == nil || m.method != byPolicy || m.r.Policy.AdoptID() != "" {
		return nil
	}
	return m.object
}

// borrowed returns the object of a named lookup, or nil.
func (v view) borrowed(m *match) *resource.Object {
	if o := v.planner.stillBorrowed(m); o != nil {
		return o
	}
	related := map[string]string{}
	for field, key := range m.r.Existing.Refs {
		target, _ := v.Target(key.Kind, &resource.Ref{Key: key})
		if target == nil {
			return nil
		}
		related[field] = target.ID
	}
	o, _ := v.planner.search(m.key.Scope(), v.planner.askedBy(m.r, m.r.Existing), related)
	return o
}

func (v view) Resources(kind string) (found []*resource.Resource) {
	for _, r := range v.planner.Desired {
		if r.Key.Kind == kind && r.Key.Cloud == v.cloud && r.Existing == nil {
			found = append(found, r)
		}
	}
	return found
}

func (v view) Record(key resource.Key) resource.Record {
	return *cmp.Or(v.planner.desired[key].record, &resource.Record{})
}

// CheckChoice lets a value pass while the list has not been read. The plan then asks for the list, and is made again with it.
func (v view) CheckChoice(name string, values ...string) error {
	list := resource.ChoiceList{Cloud: v.cloud, Name: name}
	choices, read := v.planner.Snapshot.Choices[list]
	for _, value := range values {
		switch {
		case value == "" || choices.Hidden:
		case !read && !slices.Contains(v.planner.unreadChoices, list):
			v.planner.unreadChoices = append(v.planner.unreadChoices, list)
		case read && !choices.Open[value]:
			return statusError{whyNotChosen(name, value, choices)}
		}
	}
	return nil
}

// maxChoicesShown is the most values that a message offers in place of a wrong one.
const maxChoicesShown = 20

func whyNotChosen(list, value string, choices resource.Choices) status {
	_, listed := choices.Open[value]
	switch {
	case choices.Err != nil:
		return unknownListing.because(fmt.Sprintf("cannot tell whether the cloud has the %s %q: %v", list, value, choices.Err))
	case listed:
		return notReady.because(fmt.Sprintf("the %s %q takes nothing new for now; wait, or choose another", list, value))
	case len(choices.Open) == 0:
		return notOffered.because(fmt.Sprintf("the cloud has no %s %q, nor any other; leave it out", list, value))
	case len(choices.Open) > maxChoicesShown:
		return notOffered.because(fmt.Sprintf("the cloud has no %s %q", list, value))
	}
	others := strings.Join(slices.Sorted(maps.Keys(choices.Open)), ", ")
	return notOffered.because(fmt.Sprintf("the cloud has no %s %q; choose among %s", list, value, others))
}
