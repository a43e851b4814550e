package reconcile

import (
	"github.com/osgitops/osgitops/internal/resource"
)

// healthValue names the state's value that says which members of repaired sets are unhealthy, and since when.
const healthValue = "health"

func (r *Reconciler) readHealth() (records []resource.HealthRecord) {
	r.Store.Value(healthValue, &records)
	return records
}

// saveHealth stores the records. A state that has never had one is left without the value.
func (r *Reconciler) saveHealth(records []resource.HealthRecord) error {
	if len(records) == 0 && len(r.readHealth()) == 0 {
		return nil
	}
	return r.Store.SetValue(healthValue, records)
}

// NoteHealth stores what a pass that wrote nothing has seen of the members that are repaired. A daemon calls it during a pause or
// outside its window, so that a recovery is not missed, and a repair need not wait again once it may begin.
func (r *Reconciler) NoteHealth(result *Result) error {
	return r.saveHealth(result.Last.Repairs.Seen)
}
