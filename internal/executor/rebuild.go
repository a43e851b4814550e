package executor

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// askForRebuild makes a write a rebuild if the task is one, and its object has not had it yet.
func (t *task) askForRebuild(write *resource.Write) error {
	if !t.Rebuilds {
		return nil
	}
	missed := write.Object.Build.Missed
	if missed && !t.Object.Build.Missed {
		return resource.Errorf(resource.Terminal, "OpenStack accepted the rebuild, and did not carry it out")
	}
	write.Rebuild = missed || slices.ContainsFunc(t.Kind.Fields(), func(f *resource.Field) bool { return f.Erases && write.Changes(f.Name) })
	for _, f := range t.Kind.Fields() {
		if write.Rebuild && f.Erases && f.Stated(t.spec) && !slices.Contains(t.Ignore, f.Name) && !write.Changes(f.Name) {
			write.Fields = append(write.Fields, f.Name)
		}
	}
	return nil
}

// isAboutToRebuild reports whether a failed object is the one that the task is to rebuild, and not what came of that.
func (t *task) isAboutToRebuild(o *resource.Object) bool { return t.Rebuilds && o == t.Object }
