package planner

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// Replaceable returns the resources that a request to replace "Kind/name" stands for, or why there can be no such request.
// Where several clouds have the name, "Kind/name@cloud" chooses among them.
func Replaceable(kinds resource.Catalog, desired []*resource.Resource, name string) ([]*resource.Resource, error) {
	targets, err := requestTargets(kinds, desired, name)
	if slices.ContainsFunc(targets, func(r *resource.Resource) bool { return r.Policy.Protect != nil && *r.Policy.Protect }) {
		return nil, errProtected
	}
	return targets, err
}

var errProtected = errors.New("it is protected; set policy.protect: false, and ask again")

// requestTargets is Replaceable without the look at the policy.
func requestTargets(kinds resource.Catalog, desired []*resource.Resource, name string) ([]*resource.Resource, error) {
	r, err := findNamed(desired, name)
	if err != nil {
		return nil, err
	}
	switch kind := kinds.Kind(r.Key.Kind); {
	case r.Temporary():
		return nil, fmt.Errorf("it exists only while %s rolls; delete it in OpenStack, and the roll makes it again", r.Origin())
	case r.Existing != nil || kind.Ownership == resource.ReadOnly:
		return nil, errors.New("it is only looked up, and osgitops never writes to it")
	case kind.Ownership == resource.Virtual:
		return targetsUnder(kinds, desired, r)
	case kind.Ownership == resource.Part:
		return nil, fmt.Errorf("it is a part of %s, and is made again whenever it differs from that", r.Origin())
	case !slices.ContainsFunc(kind.Fields(), func(f *resource.Field) bool { return f.Immutable }):
		return nil, fmt.Errorf("%s takes every change in place, and is never replaced", resource.WithArticle(resource.Lower(kind.Name)))
	}
	return []*resource.Resource{r}, nil
}

// findNamed returns the resource of that name. With no cloud in the name, the default cloud's comes first.
func findNamed(desired []*resource.Resource, name string) (*resource.Resource, error) {
	var elsewhere []*resource.Resource
	for _, r := range desired {
		if requestName(r.Key) == name {
			return r, nil
		}
		if r.Key.String() == name {
			elsewhere = append(elsewhere, r)
		}
	}
	switch len(elsewhere) {
	case 0:
		return nil, errors.New("no manifest has it" + suggestName(desired, name))
	case 1:
		return elsewhere[0], nil
	}
	return nil, fmt.Errorf("several clouds have it; name one, as in %s", requestName(elsewhere[0].Key))
}

func requestName(key resource.Key) string {
	if key.Cloud == "" {
		return key.String()
	}
	return key.String() + "@" + key.Cloud
}

// suggestName offers the outermost resource whose name lacks only the right kind, else the closest name.
func suggestName(desired []*resource.Resource, name string) string {
	kind, bare, hasKind := strings.Cut(name, "/")
	if !hasKind {
		bare = name
	}
	var names []string
	var namesake *resource.Resource
	for _, r := range desired {
		if strings.EqualFold(requestName(r.Key), name) {
			return fmt.Sprintf("; did you mean %q?", requestName(r.Key))
		}
		if r.Key.Name == bare && (namesake == nil || len(r.Path) < len(namesake.Path)) {
			namesake = r
		}
		if strings.EqualFold(r.Key.Kind, kind) {
			kind = r.Key.Kind
			names = append(names, strings.TrimPrefix(requestName(r.Key), kind+"/"))
		}
	}
	if namesake != nil {
		return fmt.Sprintf("; did you mean %q?", requestName(namesake.Key))
	}
	if closest := resource.Closest(bare, slices.Values(names)); closest != "" {
		return fmt.Sprintf("; did you mean %q?", kind+"/"+closest)
	}
	return "; write a kind and a name as `osgitops status` shows them"
}

// targetsUnder returns what a composite stands for: the members of its roll, or its part of the same name that is precious without
// being data or an address. Those are a group's servers and a machine's server.
func targetsUnder(kinds resource.Catalog, desired []*resource.Resource, whole *resource.Resource) ([]*resource.Resource, error) {
	var targets []*resource.Resource
	example := ""
	for _, r := range desired {
		kind := kinds.Kind(r.Key.Kind)
		if r.Temporary() || r.Existing != nil || !slices.Contains(r.Path, whole.Key) {
			continue
		}
		if r.Roll != nil && r.Roll.Set == whole.Key || r.Key.Name == whole.Key.Name && kind.Loss.Any() && !kind.Loss.IsDataOrAddress() {
			targets = append(targets, r)
		}
		if kind.Ownership == resource.Virtual || example == "" && kind.Ownership == resource.Marked {
			example = requestName(r.Key)
		}
	}
	switch {
	case len(targets) > 0:
		return targets, nil
	case example != "":
		return nil, fmt.Errorf("it is not replaced as a whole; name one of its parts, such as %s", example)
	}
	return nil, errors.New("it has no object in the cloud")
}
