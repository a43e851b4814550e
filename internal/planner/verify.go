package planner

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// ErrUnsafePlan is wrapped in the error of a plan that fails Verify.
var ErrUnsafePlan = errors.New("the plan failed its safety check and was not carried out; this is a bug in osgitops, please report it")

// Verify is a second opinion on a plan, asked before it runs. It reads only the input and the operations, and uses nothing of the
// drafting but the formats of fingerprints and codes, so that one mistake is not made in both. It checks the least that must
// hold: the drafting holds back more than this asks for.
func Verify(in Input, plan *Plan) error {
	v := newVerifier(in, plan)
	var faults []string
	for _, op := range plan.Ops {
		if fault := v.check(op); fault != "" {
			faults = append(faults, fmt.Sprintf("it would %s %s, %s", op.Verb, op.Name(), fault))
		}
	}
	if len(faults) > 0 {
		return fmt.Errorf("%w: %s", ErrUnsafePlan, strings.Join(faults, "; "))
	}
	return nil
}

// objectID names an object among those of all clouds.
type objectID struct {
	resource.Scope
	id string
}

type verifier struct {
	Input
	wanted map[resource.Key]*resource.Resource
	// approved holds the fingerprints that a person has released.
	approved map[string]bool
	// deleted and updated hold the objects that go, and those that change.
	deleted, updated map[objectID]bool
	// These are filled only if something is deleted. users holds the objects that refer to each and cannot do without it.
	objects map[objectID]*resource.Object
	records map[objectID]*resource.Record
	users   map[objectID][]objectID
	// removals is the number of manifests that are gone from Git and lose an object.
	removals int
	// rulings remembers what the rules have answered.
	rulings map[*Subject][]Ruling
}

func newVerifier(in Input, plan *Plan) *verifier {
	v := &verifier{
		Input: in, wanted: map[resource.Key]*resource.Resource{}, approved: map[string]bool{},
		deleted: map[objectID]bool{}, updated: map[objectID]bool{}, rulings: map[*Subject][]Ruling{},
	}
	if len(plan.Ops) == 0 {
		return v
	}
	for _, r := range in.Desired {
		v.wanted[r.Key] = r
	}
	for _, step := range in.Guards.Approved {
		v.approved[step] = true
	}
	for _, code := range in.Guards.Codes {
		code = strings.ToLower(code)
		if approvalCode(in.Owner, plan.Covered[code]) == code {
			for _, step := range plan.Covered[code] {
				v.approved[step] = true
			}
		}
	}
	for _, op := range plan.Ops {
		switch op.Verb {
		case OpUpdate:
			v.updated[v.id(op.Key.Scope(), op.Object.ID)] = true
		case OpDelete:
			v.deleted[v.id(op.Key.Scope(), op.Object.ID)] = true
		}
	}
	if len(v.deleted) > 0 {
		v.indexCloud()
		v.countRemovals(plan)
	}
	return v
}

// id names an object alike in all the entries of one cloud that mean the same one by its ID.
func (v *verifier) id(scope resource.Scope, id string) objectID {
	from := v.Snapshot.Projects[scope.Cloud]
	for cloud, login := range v.Snapshot.Projects {
		if cloud < scope.Cloud && from.SameCloud(login) && from.CanUse(login, v.Kinds.Kind(scope.Kind)) {
			scope.Cloud = cloud
		}
	}
	return objectID{scope, id}
}

func (v *verifier) indexCloud() {
	v.objects, v.records, v.users = map[objectID]*resource.Object{}, map[objectID]*resource.Record{}, map[objectID][]objectID{}
	for scope, listing := range v.Snapshot.Listings {
		if listing.Err != nil {
			continue
		}
		for _, o := range listing.Objects {
			v.objects[v.id(scope, o.ID)] = o
			for _, at := range resource.AllRefs(o.Spec) {
				if !at.Top.Parts && !at.Field.Loose && !o.Incidental && !o.ComesWithProject {
					target := v.id(resource.Scope{Cloud: scope.Cloud, Kind: at.Field.Ref}, at.Ref.ID)
					v.users[target] = append(v.users[target], v.id(scope, o.ID))
				}
			}
		}
	}
	for key, record := range v.Records {
		if record.ID != "" && !record.Borrowed {
			v.records[v.id(key.Scope(), record.ID)] = record
		}
	}
}

func (v *verifier) countRemovals(plan *Plan) {
	removed := map[resource.Key]bool{}
	for _, op := range plan.Ops {
		if op.Verb == OpDelete && v.isRemoval(op) && !v.isApproved(op, op.Object.ID) {
			removed[resource.Origin(op.Step.Key, op.Step.Path)] = true
		}
	}
	v.removals = len(removed)
}

// isRemoval reports whether a delete is of an object whose manifest is gone. A duplicate has another key than its step.
func (v *verifier) isRemoval(op *Op) bool {
	return op.Kind.Ownership != resource.Part && op.Key == op.Step.Key && v.wanted[resource.Origin(op.Step.Key, op.Step.Path)] == nil
}

// check returns what is wrong with an operation, as the end of a sentence, or "".
func (v *verifier) check(op *Op) string {
	switch {
	case op.Verb == OpWait:
		return ""
	case v.Snapshot.Listings[op.Key.Scope()].Err != nil:
		return "although its listing failed"
	case v.whyRulesObject(op) != "":
		return v.whyRulesObject(op)
	case op.Verb == OpDelete:
		return v.checkDelete(op)
	case v.whyNotRebuilt(op) != "":
		return v.whyNotRebuilt(op)
	case op.Verb == OpCreate && v.remakesUnasked(op):
		return "which vanished, without approval"
	case op.Resource != nil && len(op.Resource.Formulas) > 0 && slices.ContainsFunc(resource.Slots(op.Spec), func(s resource.Slot) bool { return !s.Top.Parts }):
		return "with a value that is not known"
	case op.Marker != nil && !op.Interim:
		return openReference(op)
	}
	return ""
}

func (v *verifier) checkDelete(op *Op) string {
	id := v.id(op.Key.Scope(), op.Object.ID)
	if v.objects[id] == nil {
		return "which no listing shows"
	}
	if kind := v.unlistedFor(op); kind != "" {
		return "although the listing of " + kind + " failed"
	}
	if why := v.whyNotKnownEmpty(op); why != "" {
		return why
	}
	for _, user := range v.users[id] {
		if !v.goes(user) && !v.updated[user] {
			return fmt.Sprintf("while %s %s still refers to it", user.Kind, user.id)
		}
	}
	if op.Kind.Ownership == resource.Part {
		return v.whyPartIsOthers(op)
	}
	record, marker := v.records[id], op.Object.Marker
	if marker != nil && marker.Owner != v.Owner || marker == nil && record == nil && v.Records[op.Step.Key] == nil {
		return "which is not this owner's"
	}
	if cloud, wanted := v.wantedElsewhere(op); wanted {
		return "which " + resource.CloudName(cloud) + " has a manifest for"
	}
	if marker != nil && marker.Temporary && v.wanted[resource.Origin(op.Step.Key, op.Step.Path)] != nil {
		return ""
	}
	flags := v.flagsOf(op, record)
	if flags.Protect && !v.isIncompleteSuccessor(op) && !v.isUnusedRenewal(op) {
		return "which is protected"
	}
	if why := v.needsApproval(op, record, flags); why != "" && !v.isApproved(op, op.Object.ID) {
		return "without the approval that it needs, as " + why
	}
	return ""
}

// whyPartIsOthers finds a part of an object that was this owner's, and that another owner has marked since.
func (v *verifier) whyPartIsOthers(op *Op) string {
	for _, at := range resource.AllRefs(op.Object.Spec) {
		id := v.id(resource.Scope{Cloud: op.Key.Cloud, Kind: at.Field.Ref}, at.Ref.ID)
		parent, record := v.objects[id], v.records[id]
		if !at.Field.Parent || parent == nil || record == nil || parent.Marker == nil || parent.Marker.Owner == v.Owner {
			continue
		}
		whole, _ := record.Marker.In(op.Key.Cloud)
		if slices.Contains(op.Step.Path, whole) {
			return "which belongs to an object of another owner"
		}
	}
	return ""
}

// whyNotKnownEmpty looks at the contents of a deleted object. Those that a listing shows are among its users.
func (v *verifier) whyNotKnownEmpty(op *Op) string {
	contents, read := v.Snapshot.Contents[resource.ObjectID{Scope: op.Key.Scope(), ID: op.Object.ID}]
	if op.Object.Encloses && (!read || contents.Err != nil) {
		return "whose contents are not known"
	}
	for _, occupant := range contents.Occupants {
		listed := func(kind *resource.Kind) bool {
			return v.objects[v.id(resource.Scope{Cloud: op.Key.Cloud, Kind: kind.Name}, occupant.ID)] != nil
		}
		if !slices.ContainsFunc(v.Kinds, listed) {
			return "which still has " + occupant.String()
		}
	}
	return ""
}

// wantedElsewhere returns another entry of the same project in which Git has the resource whose object is deleted.
func (v *verifier) wantedElsewhere(op *Op) (cloud string, wanted bool) {
	for cloud, login := range v.Snapshot.Projects {
		r := v.wanted[resource.Key{Cloud: cloud, Kind: op.Key.Kind, Name: op.Key.Name}]
		if r != nil && r.Existing == nil && v.wanted[op.Key] == nil && login.SeesSame(v.Snapshot.Projects[op.Key.Cloud], op.Kind) {
			return cloud, true
		}
	}
	return "", false
}

// goes reports whether an object is deleted, by itself or along with what it belongs to.
func (v *verifier) goes(id objectID) bool {
	if v.deleted[id] || v.objects[id] == nil {
		return v.deleted[id]
	}
	return slices.ContainsFunc(resource.AllRefs(v.objects[id].Spec), func(at resource.RefAt) bool {
		return at.Field.Dies && v.goes(v.id(resource.Scope{Cloud: id.Cloud, Kind: at.Field.Ref}, at.Ref.ID))
	})
}

// unlistedFor returns a kind whose listing failed and that a delete rests on: one that may use the object, one that OpenStack
// may delete with it, and for a replacement one that the new object is made of or that may have what it claims.
func (v *verifier) unlistedFor(op *Op) string {
	for _, kind := range v.Kinds {
		if v.failedInSameCloud(op.Key.Cloud, kind.Name) && canReferTo(kind.Spec, op.Key.Kind) {
			return kind.Name
		}
		listing := v.Snapshot.Listings[resource.Scope{Cloud: op.Key.Cloud, Kind: kind.Name}]
		if listing.Err == nil || listing.Unsupported {
			continue
		}
		if canReferTo(kind.Spec, op.Key.Kind) || v.takesUnlisted(op) {
			return kind.Name
		}
		if op.Step.Action != Replace {
			continue
		}
		claims := resource.OfType(op.Kind.Links(op.Spec, resource.NewIndex(v.Kinds, nil)), resource.LinkHolds)
		if slices.ContainsFunc(claims, func(claim resource.Link) bool { return claim.Rival == kind.Name }) {
			return kind.Name
		}
		for _, at := range op.Kind.Refs(op.Spec) {
			// One that has only an ID was read from another object, as a port's network is from its subnet.
			named := !at.Ref.Key.IsZero() || at.Ref.Existing != nil
			if named && at.Field.Ref == kind.Name {
				return kind.Name
			}
		}
	}
	return ""
}

// failedInSameCloud reports whether any entry that leads to the same cloud could not list a kind.
func (v *verifier) failedInSameCloud(cloud, kind string) bool {
	for other, login := range v.Snapshot.Projects {
		listing := v.Snapshot.Listings[resource.Scope{Cloud: other, Kind: kind}]
		if listing.Err != nil && !listing.Unsupported && login.SameCloud(v.Snapshot.Projects[cloud]) {
			return true
		}
	}
	return false
}

func (v *verifier) takesUnlisted(op *Op) bool {
	return slices.ContainsFunc(resource.Subjects(op.Object.Links, resource.LinkDeletes), func(id string) bool {
		return !slices.ContainsFunc(v.Kinds, func(kind *resource.Kind) bool {
			return v.objects[v.id(resource.Scope{Cloud: op.Key.Cloud, Kind: kind.Name}, id)] != nil
		})
	})
}

func canReferTo(spec reflect.Type, kind string) bool {
	for _, f := range resource.FieldsOf(spec) {
		inner := resource.Elem(f.Type)
		if !f.Parts && (f.Ref == kind || f.Ref == "" && inner.Kind() == reflect.Struct && canReferTo(inner, kind)) {
			return true
		}
	}
	return false
}

// flagsOf returns the policy in force for a deleted object: its manifest's word, else history's, else the record's and the marker's.
func (v *verifier) flagsOf(op *Op, record *resource.Record) resource.Flags {
	var flags resource.Flags
	if op.Object.Marker != nil {
		flags = op.Object.Marker.Flags
	}
	if record != nil {
		// A record can lift only a flag that it saw on the marker. Otherwise the record may be the older of the two.
		flags.Protect = record.Policy.Protect || flags.Protect && !record.Marker.Protect
		flags.Approve = record.Policy.Approve || flags.Approve && !record.Marker.Approve
		flags.ApproveLoss = record.Policy.ApproveLoss || flags.ApproveLoss && !record.Marker.ApproveLoss
	}
	origin := resource.Origin(op.Step.Key, op.Step.Path)
	policy, stated := v.Guards.Former[origin]
	if manifest := v.wanted[origin]; manifest != nil {
		if op.Kind.IsAccessory() {
			return resource.Flags{}
		}
		policy, stated = manifest.Policy, true
	}
	if flags.Temporary {
		return flags
	}
	if stated {
		flags.Approve = policy.OnDelete == resource.Approve
		disposable := flags.Disposable || op.Object.Marker == nil && record != nil && record.Marker.Disposable
		flags.ApproveLoss = policy.OnDelete == resource.ApproveLosses && op.Kind.Loss.IsDataOrAddress() && !disposable
	}
	if policy.Protect != nil {
		flags.Protect = *policy.Protect
	}
	return flags
}

// needsApproval says why a delete needs approval, or returns "".
func (v *verifier) needsApproval(op *Op, record *resource.Record, flags resource.Flags) string {
	r, precious := v.wanted[op.Step.Key], op.Kind.Loss.Any()
	switch {
	case v.Guards.HoldDeletes != "" || v.Guards.HoldLosses != "" && precious:
		return "the host holds such steps"
	case r != nil && op.Step.Action == Replace:
		if replacementWaits(op.Kind, r) && !v.isRequested(op, r) {
			return "it is replaced"
		}
	case record != nil && record.Superseded: // its replacement was approved, and is complete
	case v.isIncompleteSuccessor(op), v.isUnusedRenewal(op):
	case flags.Approve || flags.ApproveLoss:
		return "its policy says so"
	case r != nil && precious && r.Policy.Replace != resource.ReplaceAllow:
		return "Git still has it"
	case op.Key != op.Step.Key: // a duplicate
	case record == nil && v.Records[op.Key] == nil:
		return "the state has no record of it"
	case record != nil && record.Held != "":
		return "its record holds it"
	case op.Kind.Loss.Data && !flags.Disposable && !v.isRemoval(op):
		return "it holds data, and its manifest remains"
	case v.isRemoval(op) && v.removals > v.Guards.MaxDeletes:
		return "more than --max-deletes resources go"
	case len(v.Desired) == 0:
		return "everything goes"
	}
	return ""
}

// isIncompleteSuccessor reports whether a delete is of the new object of a replacement that never got past its create.
func (v *verifier) isIncompleteSuccessor(op *Op) bool {
	record := v.Records[op.Step.Key]
	return record != nil && record.Successor != nil && record.Successor.ID == op.Object.ID && record.ID != op.Object.ID
}

// isUnusedRenewal reports whether a delete is of the new disposable object of a renewal, while the old one stays and is still in use.
func (v *verifier) isUnusedRenewal(op *Op) bool {
	if op.Object.Marker == nil || !op.Object.Marker.Disposable {
		return false
	}
	for id, old := range v.records {
		renewed := old.Superseded && old.Renewal != "" && old.Marker.Key == op.Object.Marker.Key
		if renewed && id.Scope == v.id(op.Key.Scope(), "").Scope && !v.deleted[id] && len(v.users[id]) > 0 {
			return true
		}
	}
	return false
}

func replacementWaits(kind *resource.Kind, r *resource.Resource) bool {
	return r.Policy.Replace == resource.ReplaceApprove || kind.Loss.Any() && r.Policy.Replace != resource.ReplaceAllow
}

// remakesUnasked reports whether a create stands in for an object that vanished, and lacks the approval for that.
func (v *verifier) remakesUnasked(op *Op) bool {
	r, record := v.wanted[op.Key], v.Records[op.Key]
	if r == nil || record == nil || op.Kind.Ownership == resource.Part || v.deleted[v.id(op.Key.Scope(), record.ID)] {
		return false
	}
	vanished := record.ID != "" && !record.Borrowed && record.Intent != resource.Deleting && op.Step.Action == Create
	return vanished && replacementWaits(op.Kind, r) && !v.isApproved(op, record.ID)
}

// isApproved reports whether a person has released the operation's step for the object with this ID.
func (v *verifier) isApproved(op *Op, id string) bool {
	return v.Guards.ApproveAll || v.approved[fingerprint(v.Snapshot, op.Step.Key, op.Step.Action, id+pickedIDs(op.Spec), op.Resource)]
}

// openReference finds a reference that has no ID, and that no create before the operation will give one.
func openReference(op *Op) string {
	for _, at := range op.Kind.Refs(op.Spec) {
		if at.Ref.ID != "" || op.Verb == OpUpdate && slices.Contains(op.Compare.Skip, at.Top.Name) {
			continue
		}
		if !slices.ContainsFunc(op.After, func(first *Op) bool { return first.Verb == OpCreate && first.Key == at.Ref.Key }) {
			return fmt.Sprintf("with its reference %s left open", at.Path)
		}
	}
	return ""
}
