// Package unmanaged finds the objects of a project that no owner has. It is pure: it reads a snapshot, and asks the cloud nothing.
package unmanaged

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// Input is what is known of the clouds.
type Input struct {
	Kinds    resource.Catalog
	Snapshot *resource.Snapshot
	// Records say which objects that carry no marker are this installation's. They may be nil.
	Records resource.Records
}

// Object is one that no owner has.
type Object struct {
	Cloud   string    `json:"cloud,omitempty"`
	Kind    string    `json:"kind"`
	Name    string    `json:"name"`
	ID      string    `json:"id"`
	Created time.Time `json:"created,omitzero"`
	// Status is OpenStack's own word for its state, and Summary says in a few words what it is.
	Status  string `json:"status,omitempty"`
	Summary string `json:"summary,omitempty"`
	SizeGiB int    `json:"sizeGiB,omitempty"`
	// Idle is "unattached" for a volume or a port, "idle" for a floating IP and "stopped" for a server, if it serves nothing.
	Idle string `json:"idle,omitempty"`
	// UsedBy names what refers to it: the manifests of objects that have an owner, and the other objects.
	UsedBy []string `json:"usedBy,omitempty"`
	// NoMarker says that its kind carries none, so that the state of another installation may have it.
	NoMarker bool `json:"noMarker,omitempty"`
}

// Gap is a kind of which it is not known what it has.
type Gap struct {
	Cloud   string `json:"cloud,omitempty"`
	Kind    string `json:"kind"`
	Message string `json:"message"`
	// Withheld says that the credentials or the settings keep the listing back, so that another try will not help.
	Withheld bool `json:"withheld,omitempty"`
}

// Covers reports whether a kind has objects that belong to a project, and that a manifest could own. A key pair is its user's.
func Covers(k *resource.Kind) bool {
	ownable := k.Ownership == resource.Marked || k.Ownership == resource.Recorded
	return ownable && !k.Internal && !k.AdminOnly && !k.CloudWide && k.Name != "KeyPair"
}

// List returns the objects, by kind and oldest first, and the kinds that it cannot tell of.
func List(in Input) (objects []Object, gaps []Gap) {
	for _, p := range projects(in) {
		users := p.users()
		for _, k := range p.listedKinds() {
			if gap := p.gap(k); gap != nil {
				gaps = append(gaps, *gap)
				continue
			}
			for _, o := range p.unmanaged(k) {
				objects = append(objects, p.describe(k, o, users[o]))
			}
		}
	}
	return objects, gaps
}

// Count returns how many objects each kind in the snapshot has. A kind that cannot be told of, in any of the clouds, has no entry.
func Count(in Input) map[string]int {
	counts := map[string]int{}
	var unknown []string
	for _, p := range projects(in) {
		for _, k := range p.listedKinds() {
			if p.gap(k) != nil {
				unknown = append(unknown, k.Name)
			} else {
				counts[k.Name] += len(p.unmanaged(k))
			}
		}
	}
	for _, kind := range unknown {
		delete(counts, kind)
	}
	return counts
}

// projects returns each project once, although several entries of clouds.yaml may lead to it.
func projects(in Input) (all []*project) {
	type place struct{ id, site string }
	names := map[place][]string{}
	var order []place
	for _, cloud := range slices.Sorted(maps.Keys(in.Snapshot.Projects)) {
		login := in.Snapshot.Projects[cloud]
		at := place{cmp.Or(login.ID, "unknown "+cloud), login.Site}
		if names[at] == nil {
			order = append(order, at)
		}
		names[at] = append(names[at], cloud)
	}
	for _, at := range order {
		all = append(all, newProject(in, names[at]))
	}
	return all
}

// listedKinds returns the covered kinds that the snapshot has, and that the cloud does not simply lack.
func (p *project) listedKinds() (kinds []*resource.Kind) {
	for _, k := range p.Kinds {
		listing, read := p.Snapshot.Listings[resource.Scope{Cloud: p.cloud, Kind: k.Name}]
		if read && Covers(k) && (!listing.Unsupported || listing.Withheld) {
			kinds = append(kinds, k)
		}
	}
	return kinds
}

// holderKinds returns the kinds whose listings show that an object of a kind belongs to something else.
func holderKinds(kind string) []string {
	return map[string][]string{
		"Port":         {"Server", "Router", "RouterInterface"},
		"Volume":       {"Server"},
		"ServerGroup":  {"Server"},
		"AddressScope": {"SubnetPool"},
		"DNSRecord":    {"DNSZone"},
	}[kind]
}

// gap says why the objects of a kind cannot be told, or is nil.
func (p *project) gap(k *resource.Kind) *Gap {
	for _, kind := range append([]string{k.Name}, holderKinds(k.Name)...) {
		listing := p.listing(kind)
		if listing.Err == nil || listing.Unsupported && !listing.Withheld {
			continue
		}
		gap := &Gap{Cloud: p.cloud, Kind: k.Name, Message: listing.Err.Error(), Withheld: listing.Unsupported}
		if kind != k.Name {
			gap.Message = fmt.Sprintf("without the %s listing, those that belong to a managed object cannot be told from the rest: %v",
				resource.Lower(kind), listing.Err)
		}
		return gap
	}
	return nil
}
