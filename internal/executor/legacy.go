package executor

import (
	"fmt"
	"maps"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// saveLegacy journals what the object that a task replaces must pass on. The replacement stops if that cannot be read.
func (r *run) saveLegacy(t *task, old *resource.Object) error {
	trustee, ok := t.cloud.(resource.Trustee)
	if !ok || old == nil {
		return nil
	}
	record := r.journal.Record(t.Key)
	var comparison resource.Comparison
	if record.Applied != nil {
		comparison.Entries = record.Applied.Entries // what the manifest set and has now dropped is not passed on
	}
	merged, _ := t.Kind.Diff(t.spec, old.Spec, comparison)
	read, err := trustee.ReadLegacy(r.ctx, resource.Write{Spec: merged, Object: old})
	if err != nil {
		return fmt.Errorf("it was not replaced, as what it must pass on could not be read: %w", err)
	}
	entries := map[string]string{}
	if record.Legacy.OwedTo(old) { // it is itself the new object of a replacement that was cut off
		maps.Copy(entries, record.Legacy.Entries)
	}
	maps.Copy(entries, read)
	switch {
	case len(entries) > 0:
		record.Legacy = &resource.Legacy{From: old.ID, Entries: entries}
	case record.Legacy != nil:
		record.Legacy = nil
	default:
		return nil
	}
	return r.put(resource.Records{t.Key: &record})
}

// saveLegacyEarly is saveLegacy for a kind whose new object is made before the old one is deleted. A pass that is killed between
// the two leaves the old one as a mere duplicate, so its delete is too late.
func (r *run) saveLegacyEarly(t *task) error {
	if !t.Kind.CreateFirst || t.Step == nil || t.Step.Action != planner.Replace {
		return nil
	}
	old, err := t.cloud.Get(r.ctx, t.Key.Kind, t.Step.ID)
	if err != nil {
		return err
	}
	return r.saveLegacy(t, old)
}

// legacyAtCreate is the legacy for the record of a create. Once the old object is gone, its ID may be the new one's too.
func (r *run) legacyAtCreate(t *task) *resource.Legacy {
	legacy := r.journal.Record(t.Key).Legacy
	if legacy == nil || t.Kind.CreateFirst {
		return legacy
	}
	return &resource.Legacy{Entries: legacy.Entries}
}

// grantLegacy gives an object what the journal says that it is owed.
func (r *run) grantLegacy(t *task, o *resource.Object) error {
	legacy := r.journal.Record(t.Key).Legacy
	trustee, ok := t.cloud.(resource.Trustee)
	if !ok || t.Interim || t.Marker == nil || !legacy.OwedTo(o) {
		return nil
	}
	err := trustee.GrantLegacy(r.calls, o, legacy.Entries)
	if err != nil {
		return fmt.Errorf("it does not yet have all that the object which it replaces had: %w", err)
	}
	return nil
}
