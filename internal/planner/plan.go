package planner

import (
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// Input is all that a plan follows from. Compute changes none of it.
type Input struct {
	Kinds    resource.Catalog
	Owner    string
	Desired  []*resource.Resource
	Snapshot *resource.Snapshot
	Records  resource.Records
	Health   []resource.HealthRecord
	Guards   Guards
	Now      time.Time
}

// Guards limit what a plan may do.
type Guards struct {
	// Drift is the default for resources whose policy has none.
	Drift      resource.Drift
	MaxDeletes int
	// Codes are the approval codes that people have given, and Approved the steps that earlier codes released.
	Codes, Approved []string
	// Replace holds the requests that people have made, the oldest first.
	Replace []Request
	// ApproveAll releases every step that a code could.
	ApproveAll bool
	// Former holds the last policy of each removed manifest, where Git's history shows it.
	Former map[resource.Key]resource.Policy
	// HoldLosses, if set, says why every step that loses data or an address needs approval, as after a force-push.
	HoldLosses string
	// HoldDeletes, if set, says why every deletion and replacement needs approval, as when policies may have gone unread.
	HoldDeletes string
	// Source identifies the repository and the folder that the manifests come from. It is empty if that is not known.
	Source string
	// Retry ends every back-off that began before Started. What has failed since then is not tried again.
	Retry   bool
	Started time.Time
	// Only, if it is not nil, holds the manifests that may be acted on.
	Only map[resource.Key]bool
	// OnlyRepairs, if it is not nil, holds the resources that may be repaired.
	OnlyRepairs map[resource.Key]bool
	// Rules is nil if the host has none.
	Rules Rules
}

// Plan is what to do, and how everything stands.
type Plan struct {
	// Steps can be carried out now, Later ones wait for something else, and Held ones wait for a person.
	Steps, Later, Held []*Step
	// Ops are the calls that carry out Steps, each after those it follows.
	Ops []*Op
	// Approval is the code that releases the held steps, if one can.
	Approval string
	// Approved is what Guards.Approved must be from now on. It is stored before the first write.
	Approved []string
	// Covered holds, for each code that released steps of this plan, the fingerprints that the code is made of.
	Covered map[string][]string
	// Requests are those of Guards.Replace, with what this plan has found of each. They are stored before the first write.
	Requests []Request
	// Statuses has every desired resource, and every other object of ours that is left.
	Statuses []*ResourceStatus
	// Outputs holds the value of each Output manifest, in the order of their names.
	Outputs []Output
	// Records are the changes to the state that need no write to the cloud. They are stored before the first write.
	Records resource.Records
	// Errors are the listings that could not be read.
	Errors []error
	// Unlisted has the kinds that those hide, each as a key with a cloud and no name.
	Unlisted []resource.Key
	// NeedsQuota lists the clouds whose quotas the snapshot should have had.
	NeedsQuota []string
	// NeedsChoices lists the choices that it should have had. A plan that needs either must be made again before it is executed.
	NeedsChoices []resource.ChoiceList
	// NeedsContents lists the objects whose contents it should have had. The plan does not delete those.
	NeedsContents []resource.ObjectID
	// Wake, if it is not zero, is when a roll may be able to go on.
	Wake time.Time
	// Repairs is what the plan found of the health of the sets that are repaired.
	Repairs Repairs
	// Rules holds what the host's rules say of the steps. A step that one denies is in no list of steps, and its resource has failed.
	Rules []RuleMatch
}

// Output is a value that the manifests publish. It is never secret.
type Output struct {
	Name, Description string
	// Value is a text, a number, a boolean, or a []any or map[string]any of those. It is nil while Waits is set.
	Value any
	// Waits says why the value is not known.
	Waits string
}

// Action is what a step does to its resource.
type Action string

// The actions.
const (
	Create  Action = "create"
	Adopt   Action = "adopt"
	Update  Action = "update"
	Rebuild Action = "rebuild"
	Replace Action = "replace"
	Delete  Action = "delete"
	Release Action = "release"
)

// NeverComplete is the reason of a step that takes back the new object of a failed replacement. The old object stays.
const NeverComplete = "it was to be the replacement, and was never complete"

// Step is one change, as people see it.
type Step struct {
	Action Action
	Key    resource.Key
	// Path is the chain of resources that this one is a part of, from the manifest down.
	Path []resource.Key
	// Part says that the resource has no life of its own, as a firewall rule has none.
	Part bool
	// Field is the one in its parent's spec that such a part comes from.
	Field           string
	ID              string
	Summary, Reason string
	Changes         []Change
	// KeptName is the name that a renamed resource's object keeps, because OpenStack cannot change it.
	KeptName string
	// PutsBack says that a create restores what was deleted for a replacement which failed.
	PutsBack bool
	// ComesBackAs is set on the delete of a part that is only taken out for a while. It is the key of the step that puts it back.
	ComesBackAs resource.Key
	// Drift says that the step only undoes what was done outside Git.
	Drift bool
	// Repair says that the step replaces an unhealthy member of a set, or finishes that.
	Repair bool
	// Held says why a held step is, and Waits what a later one waits for.
	Held, Waits string
	// Protected says that no code releases the step.
	Protected bool
	// Losses are the objects that the step destroys for good: its own, and those that OpenStack deletes along with it.
	Losses []Loss
}

// Loss is a destroyed object that held data or an address.
type Loss struct {
	Kind, ID string
	// Name is the resource's, or for an object that no manifest has, the one in OpenStack.
	Name string
	// GiB is the size of a volume, and Address the public address that is released.
	GiB     int
	Address string
	// Erased says that the object itself stays, as it is only rebuilt.
	Erased bool
}

// Change is one field's, with values as resource.Encode gives them.
type Change struct {
	Field string `json:"field"`
	From  any    `json:"from"`
	To    any    `json:"to"`
	// Inputs names the values of other resources whose change this one follows.
	Inputs []string `json:"inputs,omitempty"`
}

// State is how a resource stands.
type State string

// The states.
const (
	Ready   State = "ready"
	Drifted State = "drifted"
	Paused  State = "paused"
	Waiting State = "waiting"
	Held    State = "held"
	Failed  State = "failed"
)

// ResourceStatus is the state of one resource when the plan was made.
type ResourceStatus struct {
	Key  resource.Key
	Path []resource.Key
	Part bool
	// Field is the one in its parent's spec that a part comes from.
	Field string
	// Virtual resources have no object of their own, and Removed ones are no longer in Git.
	Virtual, Removed, Borrowed bool
	// Temporary ones belong to the extra member of a roll, which is none of its set's own.
	Temporary bool
	State     State
	// Reason is a word or two that programs can rely on, and Message a sentence.
	Reason, Message string
	Warning         string
	Summary         string
	Object          *resource.Object
	Outputs         resource.Values
	// Names has the names of what the object refers to, such as its flavor, by field.
	Names map[string]string
	// Drift is how the object differs from Git through no change in Git. One that is missing, or should not be there, has
	// the field "object".
	Drift []Change
	// Ignored names the fields in which the object differs from Git, and that policy.ignoreFields leaves so.
	Ignored []string
	// Needs lists the resources that this one refers to.
	Needs []resource.Key
	// NotRepaired is set on an unhealthy member of a set that is repaired, unless a step of this plan replaces it.
	NotRepaired NotRepaired
	// RoomComes says that it waits for quota which the steps of this plan will free.
	RoomComes bool
}

// The reasons in a ResourceStatus.
const (
	ReasonPending    = "Pending"    // a step of this plan will change it
	ReasonBusy       = "Busy"       // OpenStack is working on it
	ReasonNotReady   = "NotReady"   // it is in a state that it does not leave by itself
	ReasonError      = "Error"      // OpenStack has it in an error state
	ReasonDependency = "Dependency" // something that it needs is not ready
	ReasonNotFound   = "NotFound"   // a lookup found nothing
	ReasonUnknown    = "Unknown"    // a listing that it rests on failed
	ReasonInvalid    = "Invalid"    // the manifest asks for what cannot be done
	ReasonInUse      = "InUse"      // something else has it, or has what it needs
	ReasonQuota      = "Quota"
	ReasonRolling    = "Rolling"
	ReasonRefused    = "Refused" // a call failed
	ReasonApproval   = "Approval"
	ReasonProtected  = "Protected"
	ReasonDenied     = "Denied" // one of the host's rules forbids its step
	ReasonPaused     = "Paused"
	ReasonDrift      = "Drift"
	ReasonUnhealthy  = "Unhealthy" // it fails a health check, and its set is repaired
)

// Verb is what an operation asks of the cloud.
type Verb string

// The verbs. A replacement is a delete and a create; adoption and release are updates of the marker.
const (
	OpCreate Verb = "create"
	OpUpdate Verb = "update"
	OpDelete Verb = "delete"
	OpWait   Verb = "wait"
)

// Op is one node of the graph that the executor runs.
type Op struct {
	Verb Verb
	Kind *resource.Kind
	// Key is that of the resource's record.
	Key resource.Key
	// Step is what the operation is part of. It is nil for a wait, and for writing a held object's protection to its marker.
	Step  *Step
	After []*Op

	// Resource is what Git asks for, as the kinds have adjusted it to the cloud. It is nil for what Git no longer has.
	Resource *resource.Resource
	// Object is what is there. It is nil for a create.
	Object *resource.Object
	// Spec is the resolved spec. References to what is yet to be made have a Key and no ID.
	Spec any
	// Compare says which fields an update may change, and Ignore which are never recorded.
	Compare resource.Comparison
	Ignore  []string
	// WriteOnly names the changed fields that no read shows. The update that writes the marker carries them.
	WriteOnly []string
	// Rebuilds says that an update may change the fields that erase the object.
	Rebuilds bool
	// Spares holds, for a delete, the IDs of the objects that OpenStack would take along, and that the new object needs.
	Spares []string
	// Deferred names the fields that an update leaves for later, as their values are not known. Their record stays as it is.
	Deferred []string
	// Marker is the one to apply, less the digests that rest on IDs yet to be known. It is nil for a release.
	Marker *resource.Marker
	// Interim operations leave the resource unfinished, so its record is not completed or removed.
	Interim bool
	// Finishes says that an interim update does the work that the object names as unfinished. Any other update does so too.
	Finishes bool
	// PreparesFor is set on an interim update. It is the attempt of the real one, which is what has failed if this is refused.
	PreparesFor string
	// Supersedes is set on the create of a replacement that creates first. It is the delete of the old object, whose record
	// moves to that operation's Key once the new one is complete.
	Supersedes *Op
	// OwnParts holds, in a replacement, the keys of the old object's parts that came from Git and that are listed by their parent.
	// A carryover has what others added, so it leaves out its entries with those keys.
	OwnParts []string
	// Restores says that a create puts an old object back. Its Spec is then an observed one, from which nothing is derived.
	Restores bool
	// Completes names the new objects that are of no use without this create. If it is refused, they are given up.
	Completes []resource.Key
	// HasFallback says that if the operation fails, the next plan may have something else to do in its place.
	HasFallback bool

	// subjects are the steps that it is a part of, as the host's rules see them.
	subjects []ticketed
}

// Name is the key by which people know what the operation is about. Key differs from it where two objects have one name.
func (op *Op) Name() resource.Key {
	if op.Step != nil {
		return op.Step.Key
	}
	return op.Key
}
