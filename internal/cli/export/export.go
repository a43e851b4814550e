// Package export turns what a project has into manifests that adopt it. It only reads.
//
// It does not trust its own output: it loads the manifests and plans them, and gives up whatever that plan would change,
// first a field and then the whole manifest. What it knows of single kinds it has from their Def.Export.
package export

import (
	"context"
	"fmt"

	"github.com/osgitops/osgitops/internal/reconcile/observer"
	"github.com/osgitops/osgitops/internal/resource"
)

// Options say what to export.
type Options struct {
	// Owner, if it is set, leaves out what other owners have. With AllProjects and no Owner, that is what any owner has.
	Owner string
	// Portable leaves out what ties the manifests to this project: adoption IDs and public addresses.
	Portable bool
	// Machines writes a server with its ports, volumes and floating IP as one Machine, where that keeps every ID and name.
	Machines bool
	// AllProjects exports what the cloud's operator manages, in place of one project's objects. It takes no Select.
	AllProjects bool
	// Select, if it is set, is shown the listings, may add to them, and says which objects to export.
	Select func(*resource.Snapshot) (*Selection, error)
}

// Result is an export that is yet to be saved.
type Result struct {
	Project resource.Project
	// Files holds the manifests by file name, and NotesFile if there are notes.
	Files     map[string][]byte
	Manifests int
	// Notes says what the manifests do not, or is empty.
	Notes string
	// Holders has the manifest of each object that has one, or is a part of one.
	Holders map[ObjectID]resource.Key
	// OwnerHasMore says that the owner has objects outside the selection.
	OwnerHasMore bool
}

// NotesFile keeps the notes beside the manifests.
const NotesFile = "not-exported.txt"

// nobody is a name that no owner can have.
const nobody = "(none)"

// Project exports the observer's default cloud.
func Project(ctx context.Context, from observer.Observer, o Options) (*Result, error) {
	from.Clouds = map[string]resource.Cloud{"": from.Clouds[""]}
	snapshot, selection, err := observeAndSelect(ctx, from, o)
	if err != nil {
		return nil, err
	}
	if o.AllProjects && o.Owner == "" {
		o.Owner = nobody
	}
	p := newProject(from.Kinds, snapshot, o.Owner, selection)
	d, err := p.converge(ctx)
	if err != nil {
		return nil, err
	}
	if o.Machines {
		d, err = p.draftMachines(ctx, o.Portable)
		if err != nil {
			return nil, err
		}
	} else if o.Portable {
		d = p.draft(true)
	}
	files, err := d.files()
	if err != nil {
		return nil, err
	}
	if _, problems := p.load(ctx, files); len(problems) > 0 {
		return nil, fmt.Errorf("nothing was written, as the manifests would not be valid:\n%s", problems.Error())
	}
	result := &Result{Project: snapshot.Projects[""], Files: files, Manifests: len(d.manifests), Notes: d.report(), Holders: d.holders()}
	result.OwnerHasMore = p.ownerHasMore
	if result.Notes != "" {
		files[NotesFile] = []byte(result.Notes)
	}
	return result, nil
}
