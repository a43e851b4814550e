package resource

import (
	"net/netip"
	"reflect"
	"strings"
)

// Link is a dependency that no reference expresses. The order of creates and the order of deletes both follow from it.
//
// For example, a router interface Offers("interface", router) and a route Needs("interface", router). The route is then made after
// the interface, and the interface is not deleted while the route is there.
type Link struct {
	Type LinkType
	// Name and Of say together what the link is about. With no name, it is about the one object in Of.
	Name string
	Of   []Ref
	// Range narrows the link to some addresses: two links that both have one match only if those overlap. It does not narrow
	// the order of creates, since not every range is known then.
	Range netip.Prefix

	// Field and Entry are where the spec asks for what it holds: "subports" and 2. If that is an entry of a list which can change,
	// two objects can swap what they hold, because one of them drops the entry first. If the field stands for parts, it is
	// those that hold it in the cloud, and the link serves only to check the manifests.
	Field string
	Entry int
	// Label, if it is set, makes it an error for two manifests of a kind to hold the same thing. It names the thing in that error.
	Label string
	// Rival is another kind whose objects can hold the same thing.
	Rival string
	// Renewed says that what OpenStack deletes along with the object is also made along with it, as the root volume that a server
	// gets from its image. Its loss belongs to a replacement, and does not stand in the way of one.
	Renewed bool
	// Separable says that the driver's Delete can keep OpenStack from deleting it, when it is among Object.Spared.
	Separable bool
}

// LinkType is how a spec relates to what a link names.
type LinkType int

const (
	// LinkOffers says that the object provides it.
	LinkOffers LinkType = iota
	// LinkNeeds puts the object after whatever offers it, and keeps that from being deleted while the object exists.
	LinkNeeds
	// LinkFollows only orders: the object is made after whatever offers it and, if both go, is deleted before.
	LinkFollows
	// LinkHolds is a claim: only one object can have it at a time.
	LinkHolds
	// LinkDeletes says that OpenStack deletes it along with the object.
	LinkDeletes
	// LinkServes says that the object answers under a name. One that has left Git stays while a resource that is to answer under
	// the same name cannot be made.
	LinkServes
	// LinkFills says that the object is the content of another, or of whatever offers it. While the deletion of that is held, so is its own.
	LinkFills
)

// Offers returns a link of the type LinkOffers.
func Offers(name string, of ...Ref) Link { return Link{Type: LinkOffers, Name: name, Of: of} }

// Needs returns a link of the type LinkNeeds.
func Needs(name string, of ...Ref) Link { return Link{Type: LinkNeeds, Name: name, Of: of} }

// Follows returns a link of the type LinkFollows.
func Follows(name string, of ...Ref) Link { return Link{Type: LinkFollows, Name: name, Of: of} }

// Holds returns a link of the type LinkHolds.
func Holds(name string, of ...Ref) Link { return Link{Type: LinkHolds, Name: name, Of: of} }

// Deletes returns a link of the type LinkDeletes to the object with an ID.
func Deletes(id string) Link { return Link{Type: LinkDeletes, Of: []Ref{Literal(id)}} }

// Serves returns a link of the type LinkServes.
func Serves(name string, of ...Ref) Link { return Link{Type: LinkServes, Name: name, Of: of} }

// Fills returns a link of the type LinkFills.
func Fills(name string, of ...Ref) Link { return Link{Type: LinkFills, Name: name, Of: of} }

// Literal lets a plain value, such as an address or an ID, stand in a link's Of. An empty one counts as not known yet.
func Literal(value string) Ref { return Ref{ID: value} }

// Within returns the link with its Range set.
func (l Link) Within(addresses netip.Prefix) Link {
	l.Range = addresses
	return l
}

// At returns the link with its Field and Entry set. The entry of a field that is no list is 0.
func (l Link) At(field string, entry int) Link {
	l.Field, l.Entry = field, entry
	return l
}

// Unique returns the link with its Label set.
func (l Link) Unique(label string) Link {
	l.Label = label
	return l
}

// Against returns the link with its Rival set.
func (l Link) Against(kind string) Link {
	l.Rival = kind
	return l
}

// Subject identifies what the link is about among the objects of a cloud. It is empty while one of the IDs is not known.
func (l Link) Subject() string {
	return l.SubjectBy(func(ref Ref) string { return ref.ID })
}

// SubjectBy is Subject with another way to identify a reference.
func (l Link) SubjectBy(identify func(Ref) string) string {
	subject := l.Name
	for _, ref := range l.Of {
		identity := identify(ref)
		if identity == "" {
			return ""
		}
		subject += " " + identity
	}
	return strings.TrimPrefix(subject, " ")
}

// Overlaps reports whether two links about the same subject have addresses in common.
func (l Link) Overlaps(other Link) bool {
	return !l.Range.IsValid() || !other.Range.IsValid() || l.Range.Overlaps(other.Range)
}

// OfType returns the links of one type whose subject is known.
func OfType(links []Link, t LinkType) (found []Link) {
	for _, link := range links {
		if link.Type == t && link.Subject() != "" {
			found = append(found, link)
		}
	}
	return found
}

// Subjects returns the subjects of the links of one type.
func Subjects(links []Link, t LinkType) (subjects []string) {
	for _, link := range OfType(links, t) {
		subjects = append(subjects, link.Subject())
	}
	return subjects
}

// PathOf returns where a spec of the kind asks for what a link holds, such as "subports[2]".
func (k *Kind) PathOf(l Link) string {
	if f := k.Field(l.Field); f != nil && f.Type.Kind() == reflect.Slice {
		return EntryPath(l.Field, l.Entry)
	}
	return l.Field
}
