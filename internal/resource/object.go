package resource

import (
	"context"
	"slices"
	"time"
)

// Object is something that the cloud has. Nothing changes one after a driver has returned it.
type Object struct {
	Kind string
	// ID is unique within the kind. A part with no ID of its own has one that its driver can read back, such as "server/volume".
	ID   string
	Name string
	// Spec points to the kind's spec struct, with what the API shows. Its description has no marker.
	Spec   any
	Marker *Marker
	// Foreign objects belong to another project or to the cloud. They can be looked up, and never owned.
	Foreign bool
	// Project is the ID of the project that it is in, if that is in the snapshot's reach. Such an object is not Foreign.
	Project string
	// Private objects are found only by the lookups of manifests in the same project, and by their IDs.
	Private bool
	// Publisher is the project that an object of a Published kind belongs to. Public says that the cloud's operator offers it to all.
	Publisher string
	Public    bool
	// Incidental objects were made by a service for itself, as DHCP ports are. They go when what they serve goes.
	Incidental bool
	// Serves may hold the subjects of the links for which an incidental object is there. If no listed object offers one of them,
	// nothing in this project will take it away. A port that a deleted load balancer left behind is such an object.
	Serves []string
	// Purpose explains such an object, which seldom has a name.
	Purpose Purpose
	// Unlisted objects are not in their service's usual listing, as a hidden image is not, so no name finds one. A lookup must
	// give its ID, or, if there is a field RevealedBy, state that or the owner.
	Unlisted   bool
	RevealedBy string
	Created    time.Time
	Build      Build

	State State
	// SoftDeleted objects were deleted, and are kept for a while with all that they held, as Nova can keep a server with its ports
	// and volumes. Deleting one again removes it for good. It is Stalled, or Busy while it goes.
	SoftDeleted bool
	// Restorable says where such an object is kept, and how to get it back.
	Restorable string
	// Status is OpenStack's own word for the state, with the fault if there is one.
	Status string

	// Links are those that only the API shows, such as the volumes that Nova deletes with a server. Def.Links gives the others.
	Links []Link
	// Spared is set only for Cloud.Delete. It holds the IDs of the objects in Separable links that must not go along with this one.
	Spared []string
	// UsedBy is the kind of an object that uses it, where it shows that itself, as a bound port does. It is not deleted while
	// that kind is withheld.
	UsedBy string
	// Occupied says what is in it or on it that no listing has, and that keeps it from being deleted or replaced, with what to do:
	// "it holds objects; delete them first". It is shown in the status, so it has no count that changes all the time.
	Occupied string
	// Encloses says that others are in it, as in a project. They are read when a plan would delete it, which it does only if it is empty.
	Encloses bool
	// ComesWithProject says that every project gets such an object unasked, and that it is deleted with its project.
	ComesWithProject bool

	// Rewritten names the fields that a service sets as it likes, as Ironic does a port's MAC address. A difference in one is no drift.
	Rewritten []string
	// Unsupported names the attributes that are set on it, and for which its spec has no field.
	Unsupported []string
	// Unusual lists the settings that stop or divert its traffic, and that a new object would not have.
	Unusual []Setting

	Addresses []Address
	// Outputs are the attributes that other kinds, filters and the status can use.
	Outputs Values
}

// Purpose is what messages say of an object that the cloud made for itself.
type Purpose struct {
	// Name says what it is: "OVN's metadata port".
	Name string
	// Advice is for a manifest that asks for something that the object holds: "choose another address".
	Advice string
}

// Setting is an attribute that is not at OpenStack's default. Unless the manifest states or ignores the field, it is reported
// as drift and left as it is. A balancer that someone disabled has {Field: "adminStateUp", Value: false, Default: true}.
type Setting struct {
	// Field is the spec's name for the attribute or, if the spec has no such field, a name in the same style.
	Field          string
	Value, Default any
}

// State says whether an object can be used.
type State int

const (
	// Ready objects can be used.
	Ready State = iota
	// Busy objects are changing, and leave that state by themselves.
	Busy
	// Stalled objects are neither usable nor changing, as a shelved server is.
	Stalled
	// Failed objects can only be deleted.
	Failed
)

// Address is an IP address that an object answers at. Network and Subnet are IDs, where they are known.
type Address struct {
	IP       string `json:"ip"`
	Floating bool   `json:"floating,omitempty"`
	Network  string `json:"-"`
	Subnet   string `json:"-"`
}

// Scope names one listing: a kind in a cloud.
type Scope struct {
	Cloud string `json:"cloud,omitempty"`
	Kind  string `json:"kind"`
}

// ObjectID names one object in a listing.
type ObjectID struct {
	Scope
	ID string
}

// Listing is all objects of one kind, or the reason why they are not known.
type Listing struct {
	Objects []*Object
	Err     error
	// Unsupported says that the listing is not to be had, and counts as empty: the cloud lacks the service or the extension, or
	// it is withheld and nothing names its kind.
	Unsupported bool
	// Withheld says that there may be objects, which these credentials or settings are not shown.
	Withheld bool
	// Parents, if it is set, holds the IDs of the only objects whose parts were read. See Def.ListedByParent.
	Parents map[string]bool
}

// Project is where a cloud's credentials lead.
type Project struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Site tells regions and installations apart.
	Site string `json:"site,omitempty"`
	// Admin and Service say that the credentials have the role of that name.
	Admin   bool `json:"-"`
	Service bool `json:"-"`
	// Restricted says that they are an application credential that may not make or delete others.
	Restricted bool `json:"-"`
	// AuthURL is where they log in.
	AuthURL string `json:"-"`
	// UserID is whose they are. DomainID is the project's domain, and UserDomainID the user's.
	UserID       string `json:"-"`
	DomainID     string `json:"-"`
	UserDomainID string `json:"-"`
}

// RestsOn reports whether the login would end with the project or the domain of that ID.
func (p Project) RestsOn(id string) bool {
	return id == p.ID || id == p.DomainID || id == p.UserDomainID
}

// Quota is one limit of a project. A negative Limit is no limit.
type Quota struct {
	Limit int `json:"limit"`
	Used  int `json:"used"`
	// Unread says that the service failed to answer, which is not the same as having no limit. Limit is then negative.
	Unread bool `json:"-"`
	// Doubtful says that the service shows this limit whether or not it enforces it. A step that deletes nothing may find out by trying.
	Doubtful bool `json:"-"`
}

// Snapshot is what one look at the clouds found. A kind that cannot matter has no listing.
type Snapshot struct {
	Projects map[string]Project
	// Reach holds, for each cloud, the sorted IDs of the projects that its listings cover besides that of the credentials.
	Reach    map[string][]string
	Listings map[Scope]Listing
	// Quotas are by cloud, then by name. They are read only when a plan needs some.
	Quotas map[string]map[string]Quota
	// Choices are read only when a replacement rests on them.
	Choices map[ChoiceList]Choices
	// Contents are read only for what a plan would delete.
	Contents map[ObjectID]Contents
	// ReuseFor, if it is not zero, is how old a listing may be that was only checked for changes. No write may follow from such a snapshot.
	ReuseFor time.Duration
}

// ChoiceList names a list of the values that a cloud takes for some field, such as "compute zone".
type ChoiceList struct{ Cloud, Name string }

// Choices are the values in a ChoiceList, or the reason why they are not known.
type Choices struct {
	// Open says of each value whether it takes new objects now.
	Open map[string]bool
	// Hidden says that the cloud does not show the list, so that any value may be right.
	Hidden bool
	Err    error
}

// Write is one create or update.
type Write struct {
	// Spec has every reference filled in. For an update, it is the object's spec with the changes made.
	Spec any
	// Marker is what the object must carry afterwards. It is nil for a release, and for kinds that carry none.
	Marker *Marker
	// Object and Fields are set for an update: what is there, and the fields to send.
	Object *Object
	Fields []string
	// Rebuild says that the object has yet to be rebuilt. Fields then has all that the spec states of those that erase.
	Rebuild bool
	// LastTry says that the update is not sent again in this pass, however it fails.
	LastTry bool
}

// Changes reports whether an update changes any of the fields.
func (w Write) Changes(fields ...string) bool {
	return slices.ContainsFunc(fields, func(name string) bool { return slices.Contains(w.Fields, name) })
}

// WritesMarker reports whether an update must write or remove the marker.
func (w Write) WritesMarker() bool { return w.Object == nil || !w.Marker.Same(w.Object.Marker) }

// Cloud is one project, as the observer and the executor see it.
type Cloud interface {
	// Login returns the project that the other methods work in.
	Login(ctx context.Context) (Project, error)
	// List reads the kinds side by side, sending no request twice.
	List(ctx context.Context, kinds []string) map[string]Listing
	// Get reads one object by its ID. It returns nil if the service itself says that there is none.
	Get(ctx context.Context, kind, id string) (*Object, error)
	// Poll reads several objects in as few requests as it can. Those that are gone are left out.
	Poll(ctx context.Context, kind string, ids []string) (map[string]*Object, error)
	// Create returns the objects in the order of the writes, of which there are several only for a kind with Def.Batch.
	// An object may have no more than its ID and the state Busy.
	Create(ctx context.Context, kind string, writes []Write) ([]*Object, error)
	// Update returns the changed object, or nil if it must be read again. It may do part of the work, and is then called again.
	Update(ctx context.Context, kind string, write Write) (*Object, error)
	// Delete starts the object's deletion. That it is already gone is no error.
	Delete(ctx context.Context, object *Object) error
	// Quotas returns the project's limits, under the names that Def.Quota uses. Given some names, it may leave out the others.
	Quotas(ctx context.Context, names ...string) (map[string]Quota, error)
	// Choices reads the ChoiceList of that name.
	Choices(ctx context.Context, list string) Choices
	// ReadCarryover returns the entries of an object that is about to be replaced. Most kinds have none, and send no request.
	// The write's Spec is the object's with the manifest's changes made. A failed read is an error, never an empty carryover.
	ReadCarryover(ctx context.Context, old Write) (map[string]string, error)
	// GrantCarryover gives the entries to the new object. It can be called again after it was cut off.
	GrantCarryover(ctx context.Context, replacement *Object, entries map[string]string) error
}

// Finder is a Cloud that has kinds with Def.PartlyListed.
type Finder interface {
	// Find returns the objects outside the kind's listing that the filters may select, and perhaps others.
	Find(ctx context.Context, kind string, filters []*Filter) ([]*Object, error)
}
