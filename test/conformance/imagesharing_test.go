package conformance

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

var _ = addRows(imageSharingRows)

func imageProjects(p *rig.Project, id string) []string {
	return sortedColumn(p, client.Image, "images/"+id+"/members", "members", "member_id")
}

func imageSharingRows() []row {
	return []row{{
		kind: "Image", title: "shared",
		spec:  fields{"content": diskContent("one"), "sharedWith": sharedWith(someProject, otherProject)},
		check: countOf(imageProjects, 2),
		changes: []change{
			{set: fields{"visibility": "private", "sharedWith": ""}},
			{set: fields{"visibility": "shared"}, check: countOf(imageProjects, 0)}, // no old member comes back
			{set: fields{"sharedWith": sharedWith(someProject)}, check: countOf(imageProjects, 1)},
		},
		drift: func(p *rig.Project, id string) {
			p.ByHand(client.Image, http.MethodDelete, "images/"+id+"/members/"+someProject, nil)
		},
	}}
}

func TestAnAcceptedImageIsFoundByItsNameUntilTheAcceptanceIsRemoved(t *testing.T) {
	owner := anyCloud(t)
	guest := rig.New(t, rig.Options{Neighbour: owner})
	guestID := guest.Session().ProjectID
	image := func(members ...string) string {
		return rig.Doc("Image/golden", "content: "+diskContent("one")+", sharedWith: "+sharedWith(members...))
	}
	id := owner.ID(owner.Apply(image()), "Image/golden")
	acceptance := rig.Doc("ImageAcceptance/golden", "image: {existing: "+id+"}")
	status := func() any {
		return owner.ByHand(client.Image, http.MethodGet, "images/"+id+"/members/"+guestID, nil)["status"]
	}
	guest.StaysUnwritten(acceptance, "ImageAcceptance/golden", planner.Waiting, "the cloud has no image")

	owner.Apply(image(guestID))
	guest.Apply(acceptance + rig.Doc("Volume/v", "size: 1, image: golden"))
	assert.Equal(t, "accepted", status())
	owner.Idle(image(guestID))

	guest.ByHand(client.Image, http.MethodPut, "images/"+id+"/members/"+guestID, attrs{"status": "rejected"})
	guest.Apply(acceptance + rig.Doc("Volume/v", "size: 1, image: golden"))
	assert.Equal(t, "accepted", status())

	guest.Destroy()
	assert.Equal(t, "pending", status())
}

func TestAMembersExportNamesOtherProjectsByTheirIDs(t *testing.T) {
	p := anyCloud(t)
	p.StopTranscript()
	publisher := rig.New(t, rig.Options{Neighbour: p})
	own, theirs := p.PublishImage("own", nil), publisher.PublishImage("theirs", nil)
	p.ByHand(client.Image, http.MethodPost, "images/"+own+"/members", attrs{"member": someProject})
	publisher.ByHand(client.Image, http.MethodPost, "images/"+theirs+"/members", attrs{"member": p.Session().ProjectID})
	p.ByHand(client.Image, http.MethodPut, "images/"+theirs+"/members/"+p.Session().ProjectID, attrs{"status": "accepted"})
	addPolicy(p, "network", p.Make(client.Network, "networks", "network", attrs{"name": "lan"}), "access_as_shared", otherProject)

	result, text := adoptsUnchanged(p)
	assert.NotContains(t, result.Notes, "sharedWith")
	for _, want := range []string{"existing: " + someProject, "existing: " + otherProject, "kind: ImageAcceptance", "existing: " + theirs} {
		assert.Contains(t, text, want)
	}
}
