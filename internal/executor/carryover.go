package executor

import (
	"fmt"
	"maps"

	"github.com/osgitops/osgitops/internal/resource"
)

// saveCarryover journals what the object that a task replaces must pass on. The replacement stops if that cannot be read.
func (r *run) saveCarryover(t *task, old *resource.Object) error {
	if old == nil {
		return nil
	}
	record := r.journal.Record(t.Key)
	var comparison resource.Comparison
	if record.Applied != nil {
		comparison.Entries = record.Applied.Entries // what the manifest set and has now dropped is not passed on
	}
	merged, _ := t.Kind.Diff(t.spec, old.Spec, comparison)
	read, err := t.cloud.ReadCarryover(r.ctx, resource.Write{Spec: merged, Object: old})
	if err != nil {
		return fmt.Errorf("it was not replaced, as what it must pass on could not be read: %w", err)
	}
	for _, key := range t.OwnParts { // Git says whether the new object gets those
		delete(read, key)
	}
	entries := map[string]string{}
	if record.Carryover.OwedTo(old) { // it is itself the new object of a replacement that was cut off
		maps.Copy(entries, record.Carryover.Entries)
	}
	maps.Copy(entries, read)
	switch {
	case len(entries) > 0:
		record.Carryover = &resource.Carryover{From: old.ID, Entries: entries}
	case record.Carryover != nil:
		record.Carryover = nil
	default:
		return nil
	}
	return r.put(resource.Records{t.Key: &record})
}

// carryoverAtCreate is the carryover for the record of a create. Once the old object is gone, its ID may be the new one's too.
func (r *run) carryoverAtCreate(t *task) *resource.Carryover {
	carryover := r.journal.Record(t.Key).Carryover
	if carryover == nil {
		return nil
	}
	return &resource.Carryover{Entries: carryover.Entries}
}

// grantCarryover gives an object what the journal says that it is owed.
func (r *run) grantCarryover(t *task, o *resource.Object) error {
	carryover := r.journal.Record(t.Key).Carryover
	if t.Interim || t.Marker == nil || !carryover.OwedTo(o) {
		return nil
	}
	err := t.cloud.GrantCarryover(r.calls, o, carryover.Entries)
	if err != nil {
		return fmt.Errorf("it does not yet have all that the object which it replaces had: %w", err)
	}
	return nil
}
