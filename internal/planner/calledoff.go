package planner

import (
	"maps"

	"github.com/osgitops/osgitops/internal/resource"
)

// A renewal makes the new disposable objects first, and then replaces their user. If it is called off between the two, the user
// must not be replaced for their sake.

// calledOffRenewals returns the changes to the records that give each such resource its old object back, and give up the new one.
// All renewals must be known by then.
func (p *planner) calledOffRenewals() resource.Records {
	changes := resource.Records{}
	for _, old := range p.orphans {
		replacement := p.desired[old.key]
		if !old.superseded() || old.record.Renewal == "" || replacement == nil || !replacement.recorded() {
			continue
		}
		user := p.stayingUser(replacement)
		if user == nil || !refersTo(user.kind, user.object.Spec, old.object) {
			continue
		}
		record := *old.record
		record.Superseded, record.Renewal = false, ""
		record.Successor = &resource.Successor{ID: replacement.object.ID}
		changes[replacement.slot], changes[old.slot] = &record, nil
	}
	return changes
}

// withRecords returns the input with changes made to a copy of its records.
func (in Input) withRecords(changes resource.Records) Input {
	in.Records = maps.Clone(in.Records)
	maps.Copy(in.Records, changes)
	maps.DeleteFunc(in.Records, func(_ resource.Key, record *resource.Record) bool { return record == nil })
	return in
}

// stayingUser returns the resource that a disposable one goes with, if that has an object which is neither going nor to be renewed.
func (p *planner) stayingUser(companion *match) *match {
	for _, m := range p.accompaniedBy(companion) {
		if _, renewed := p.renewals[m.object]; m.object != nil && !renewed && !m.deleteWasSent() && !m.object.SoftDeleted {
			return m
		}
	}
	return nil
}

// deleteWasSent reports whether the delete of the match's object has been sent, and has not been refused.
func (m *match) deleteWasSent() bool {
	return m.record != nil && m.record.Intent == resource.Deleting && (m.object == nil || m.object.State == resource.Busy)
}
