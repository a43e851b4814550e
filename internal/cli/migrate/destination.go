package migrate

import (
	"cmp"
	"fmt"

	"github.com/osgitops/osgitops/internal/cli/export"
)

// wholeFolder stands in the steps for a folder that only the user knows.
const wholeFolder = "ALL_MANIFESTS"

// destination is where an export goes, and what the steps must say of that.
type destination struct {
	dir, owner string
	// ownerHasMore says that applying dir alone would delete the owner's other objects.
	ownerHasMore bool
	hasServers   bool
}

func newDestination(dir, owner string, exported *export.Result) destination {
	to := destination{dir: dir, owner: owner, ownerHasMore: exported.OwnerHasMore}
	for id := range exported.Holders {
		to.hasServers = to.hasServers || id.Kind == "Server"
	}
	return to
}

// arguments are those of plan and apply.
func (to destination) arguments() string {
	folder := shellQuote(to.dir)
	if to.ownerHasMore {
		folder = wholeFolder
	}
	return "--owner " + shellQuote(cmp.Or(to.owner, "NAME")) + " " + folder
}

// cautions come before the steps.
func (to destination) cautions() string {
	text := "Apply takes the folder that it is given as all that the owner has, and deletes the owner's other objects.\n"
	if to.ownerHasMore {
		text += fmt.Sprintf("The owner %q has objects outside this export, so do not apply this export by itself.\n"+
			"For %s below, give the folder that holds all of the owner's manifests, with these among them.\n", to.owner, wholeFolder)
	} else {
		text += "If the owner has other manifests, plan and apply the folder that holds them all.\n"
	}
	if to.hasServers {
		text += "No server's user data is exported. Add it to the manifests before the first apply, since adding it later replaces the server.\n"
	}
	return text + "\n"
}
