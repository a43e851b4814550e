package planner

import "github.com/osgitops/osgitops/internal/resource"

func (v view) Matched(key resource.Key) *resource.Object {
	m := v.planner.desired[key]
	if m == nil || m.fault != nil {
		return nil
	}
	return m.object
}
