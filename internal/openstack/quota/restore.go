package quota

import (
	"slices"
	"strconv"

	"github.com/osgitops/osgitops/internal/resource"
)

// A limit that Git stops stating goes back to what it was before: the cloud's default, unless Git displaced a value that someone
// had set by hand. The part's memo has an entry for each limit from the time that it is stated until it is back. The entry holds
// the displaced value, or is empty for the default.

// restoreDropped keeps each project's memo for the service, and has its part restore the limits that are no longer stated.
// A project that states none any more gets a part for as long as that takes.
func restoreDropped(k keeper, e *resource.Estate) {
	sets := map[string]map[string]*Set{} // the observed ones, by cloud and project
	for _, project := range e.Resources {
		if project.Key.Kind != resource.ProjectKind || project.Existing != nil || slices.Contains(project.Policy.IgnoreFields, Field) {
			continue
		}
		quota := quotaField(project.Spec).Interface().(*Quota)
		part := newPart(k, project, nil, quota != nil && quota.AllowBelowUse)
		stated := e.Get(part.Key) != nil
		if !stated && len(recordOf(part, e.Records).Memo) == 0 {
			continue
		}
		if stated {
			part = e.Edit(part.Key)
		}
		cloud := project.Key.Cloud
		if sets[cloud] == nil {
			sets[cloud] = setsByProject(e.View(cloud), part.Key.Kind)
		}
		updateMemo(part, project, sets[cloud], e)
		if !stated && len(part.Memo) > 0 {
			e.Resources = append(e.Resources, part)
		}
	}
}

// updateMemo gives a part its memo, which stays as it was while the project or its limits are not known.
func updateMemo(part, project *resource.Resource, sets map[string]*Set, e *resource.Estate) {
	view := e.View(project.Key.Cloud)
	record := recordOf(part, e.Records)
	object := view.Matched(project.Key)
	if _, err := view.All(resource.ProjectKind); object == nil && err == nil {
		return // a new project has nothing to restore
	}
	if object == nil || sets[object.ID] == nil {
		part.Memo = record.Memo
		return
	}
	recorded := recordOf(project, e.Records).ID == object.ID
	if !recorded || record.ID != object.ID {
		record.Memo = nil // nothing has been written to this project
	}
	// With the state lost, a value that differs from Git's may as well be an earlier commit's, or drift.
	knowsPast := recorded || object.Marker == nil
	part.Memo = setOf(part.Spec).remember(record.Memo, sets[object.ID], knowsPast)
}

// remember returns the memo brought up to date, and fills in the limits to restore.
func (s *Set) remember(before map[string]string, have *Set, knowsPast bool) map[string]string {
	memo := map[string]string{}
	s.restored = map[string]int{}
	for name, displaced := range before {
		former, known := have.defaults[name]
		if value, err := strconv.Atoi(displaced); err == nil {
			former, known = value, true
		}
		now, shown := have.Limits[name]
		if _, stated := s.Limits[name]; stated {
			memo[name] = displaced
		} else if known && shown && now != former {
			memo[name] = displaced
			s.restored[name] = former
		}
	}
	own := have.own()
	for name, value := range s.Limits {
		if _, remembered := memo[name]; remembered {
			continue
		}
		memo[name] = ""
		if displaced, isOwn := own[name]; isOwn && knowsPast && displaced != value {
			memo[name] = strconv.Itoa(displaced)
		}
	}
	if len(memo) == 0 {
		return nil
	}
	return memo
}

// recordOf returns a resource's record, also under the name that it had before. It is empty if there is none.
func recordOf(r *resource.Resource, records resource.Records) resource.Record {
	for _, key := range []resource.Key{r.Key, r.Former} {
		if record := records[key]; record != nil {
			return *record
		}
	}
	return resource.Record{}
}

// setsByProject indexes the observed parts of a kind. There are none if their listing has failed.
func setsByProject(view resource.View, kind string) map[string]*Set {
	objects, _ := view.All(kind)
	sets := make(map[string]*Set, len(objects))
	for _, o := range objects {
		sets[o.ID] = setOf(o.Spec)
	}
	return sets
}
