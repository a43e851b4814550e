package reconcile

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// Only a login shows where an entry of clouds.yaml leads. So these faults of the manifests are found here, before anything is listed.

// checkEntries refuses references between entries that are different clouds, and one name in two entries of a project.
// An entry that did not log in is not judged: what rests on it waits.
func (r *Reconciler) checkEntries(logins map[string]resource.Project, desired []*resource.Resource) error {
	if len(logins) < 2 {
		return nil
	}
	clouds := slices.Sorted(maps.Keys(logins))
	index := resource.NewIndex(r.Kinds, desired)
	var faults []error
	reported := map[resource.Key]bool{}
	for _, wanted := range desired {
		fault := r.checkReferences(logins, wanted)
		for _, cloud := range clouds[:max(slices.Index(clouds, wanted.Key.Cloud), 0)] {
			if twin := index.Get(resource.Key{Cloud: cloud, Kind: wanted.Key.Kind, Name: wanted.Key.Name}); twin != nil && fault == nil {
				fault = r.checkTwins(logins, twin, wanted)
			}
		}
		if fault != nil && !reported[wanted.Origin()] {
			reported[wanted.Origin()] = true
			faults = append(faults, fmt.Errorf("%s: %w", wanted.Origin(), fault))
		}
	}
	return errors.Join(faults...)
}

func (r *Reconciler) checkReferences(logins map[string]resource.Project, wanted *resource.Resource) error {
	var targets []resource.Key
	if wanted.Existing != nil {
		targets = slices.SortedFunc(maps.Values(wanted.Existing.Refs), resource.Key.Compare)
	}
	for _, at := range resource.AllRefs(wanted.Spec) {
		if !at.Ref.Key.IsZero() {
			targets = append(targets, at.Ref.Key)
		}
	}
	from := logins[wanted.Key.Cloud]
	for _, target := range targets {
		to := logins[target.Cloud]
		if target.Cloud == wanted.Key.Cloud || from.ID == "" || to.ID == "" || from.CanUse(to, r.Kinds.Kind(target.Kind)) {
			continue
		}
		here, there := resource.CloudName(wanted.Key.Cloud), resource.CloudName(target.Cloud)
		if from.SameCloud(to) {
			return fmt.Errorf("it is in %s and refers to %s, which only %s can use; put both in one", here, target, there)
		}
		return fmt.Errorf("it is in %s (%s) and refers to %s in %s (%s); a reference reaches only an entry with the same auth_url and region",
			here, placeName(from), target, there, placeName(to))
	}
	return nil
}

// checkTwins refuses two resources of one name whose objects would have the same marker in one project.
func (r *Reconciler) checkTwins(logins map[string]resource.Project, first, second *resource.Resource) error {
	a, b, kind := logins[first.Key.Cloud], logins[second.Key.Cloud], r.Kinds.Kind(first.Key.Kind)
	ownable := kind.Ownership == resource.Marked || kind.Ownership == resource.Recorded
	if first.Existing != nil || second.Existing != nil || !ownable || !a.SameProject(b) || !a.SeesSame(b, kind) {
		return nil
	}
	return fmt.Errorf("%s and %s both lead to %s, and both have %s; rename one of them",
		resource.CloudName(first.Key.Cloud), resource.CloudName(second.Key.Cloud), projectName(a), resource.WithArticle(first.Key.String()))
}

func placeName(p resource.Project) string {
	if p.Site == "" {
		return p.AuthURL
	}
	return p.Site + " at " + p.AuthURL
}
