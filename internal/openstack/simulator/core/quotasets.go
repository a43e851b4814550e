package core

import (
	"maps"
	"slices"
)

// QuotaSet is the limits that one service keeps for each project. They are stored in Project.Quotas.
type QuotaSet struct {
	*Cloud
	// Prefix goes before a name there, where two services have limits of one name.
	Prefix string
	// Defaults gives every limit that the service has now, with its value for a project that has none of its own.
	Defaults func() map[string]int
	// Used is how much of a limit a project has taken.
	Used func(project, name string) int
}

// Unlimited returns defaults that limit nothing.
func Unlimited(names ...string) map[string]int {
	defaults := map[string]int{}
	for _, name := range names {
		defaults[name] = -1
	}
	return defaults
}

// Own returns the limits that have been set for a project.
func (s QuotaSet) Own(project string) map[string]int {
	own := map[string]int{}
	if p := s.ProjectsByID[project]; p != nil {
		for name := range s.Defaults() {
			if limit, set := p.Quotas[s.Prefix+name]; set {
				own[name] = limit
			}
		}
	}
	return own
}

// Shown returns all the limits that hold for a project. One that does not exist has the defaults.
func (s QuotaSet) Shown(project string) object {
	limits := s.Defaults()
	maps.Copy(limits, s.Own(project))
	shown := object{}
	for name, limit := range limits {
		shown[name] = limit
	}
	return shown
}

// Parse returns the limits in a body, apart from the options. It calls refuse for an entry that is no limit, or has no valid value.
func (s QuotaSet) Parse(in object, refuse func(name string), options ...string) map[string]int {
	limits := map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(in)) {
		if slices.Contains(options, name) {
			continue
		}
		_, known := s.Defaults()[name]
		value, isNumber := in[name].(float64)
		if !known || !isNumber || value < -1 || value >= 1<<31 {
			refuse(name)
		}
		limits[name] = int(value)
	}
	return limits
}

// CheckUse calls refuse for a limit that is below what the project has taken.
func (s QuotaSet) CheckUse(project string, limits map[string]int, refuse func(name string, limit, used int)) {
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		if used := s.Used(project, name); limits[name] >= 0 && limits[name] < used {
			refuse(name, limits[name], used)
		}
	}
}

// Set stores limits for a project, if there is one with that ID.
func (s QuotaSet) Set(project string, limits map[string]int) {
	if p := s.ProjectsByID[project]; p != nil {
		for name, limit := range limits {
			p.Quotas[s.Prefix+name] = limit
		}
	}
}

// Reset removes a project's own limits, and reports whether it had any.
func (s QuotaSet) Reset(project string) bool {
	own := s.Own(project)
	for name := range own {
		delete(s.ProjectsByID[project].Quotas, s.Prefix+name)
	}
	return len(own) > 0
}

// ProjectsWithOwn returns the IDs of the projects that have limits of their own, in order.
func (s QuotaSet) ProjectsWithOwn() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.ProjectsByID)), func(project string) bool { return len(s.Own(project)) == 0 })
}

// OwnOrAdmin returns the project that a call's path names first. Only the administrator may name another than the token's.
func (q *Call) OwnOrAdmin(rule string) string {
	if q.Args[0] != q.Caller.ID {
		q.NeedsAdmin(rule)
	}
	return q.Args[0]
}
