package glance

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// ImageMember is the spec of one project's access to a shared image.
type ImageMember struct {
	Image resource.Ref `json:"image" ref:"Image,parent,dies" spec:"required,immutable" doc:"The image."`
	rest.Grant
}

// sharedVisibility is the only one with which an image has members.
const sharedVisibility = "shared"

// ImageMemberKind defines ImageMember.
func ImageMemberKind() rest.Kind {
	listMembers := func(id string) client.Request { return imageMembers(http.MethodGet, id, nil) }
	return rest.AccessList[ImageMember]{
		Service:    client.Image,
		Candidates: rest.OwnIDs(listImages, func(i *Image) bool { return i.Visibility == sharedVisibility }),
		Read:       rest.ReadAccess(listMembers, "members", "member_id", hasNoMembers),
		Add: func(ctx context.Context, s *rest.Session, a rest.Access) error {
			return s.Do(ctx, imageMembers(http.MethodPost, a.Parent, map[string]string{"member": a.Project.ID}), nil)
		},
		Remove: func(ctx context.Context, s *rest.Session, a rest.Access) error {
			return s.Do(ctx, imageMember(http.MethodDelete, a.Parent, a.Project.ID, nil), nil)
		},
	}.Define(resource.Def[*ImageMember]{
		Doc:       "One project's access to a shared image.",
		PartOf:    "sharedWith",
		Contained: true,
		// Glance hides the members of an image with another visibility, and brings them back if that changes again.
		RemovedBeforeUpdate: true,
		Export:              (*ImageMember).export,
	})
}

func (i *Image) parts(r *resource.Resource) []*resource.Resource {
	return rest.AccessParts[ImageMember](r, rest.GrantsOf(i.SharedWith, ""))
}

func (i *Image) validateSharing(errs *resource.FieldErrors) {
	switch {
	case i.SharedWith == nil || i.Visibility == "" || i.Visibility == sharedVisibility:
	case i.Visibility != "private":
		errs.Add("sharedWith", "every project may use a %s image, whatever sharedWith says; write visibility: shared, or remove sharedWith", i.Visibility)
	case len(i.SharedWith) > 0:
		errs.Add("sharedWith", "a private image cannot be shared; write visibility: shared, or remove sharedWith")
	}
}

// implies gives an image that lists its members the visibility with which only those may use it.
func (i *Image) implies(have *Image, ignored []string) *Image {
	closed := len(i.SharedWith) == 0 && have.Visibility == "private"
	if i.SharedWith == nil || i.Visibility != "" || closed || slices.Contains(ignored, "sharedWith") {
		return i
	}
	implied := *i
	implied.Visibility = sharedVisibility
	return &implied
}

func (m *ImageMember) export(d resource.Drafts, _ *resource.Object) error {
	if image := resource.DraftOf[Image](d, m.Image); image != nil {
		image.SharedWith = append(image.SharedWith, rest.Recipient{Project: m.Written(d)})
	}
	return nil
}

func imageMember(method, image, project string, body any) client.Request {
	r := imageMembers(method, image, body)
	r.Path += "/" + url.PathEscape(project)
	return r
}

// hasNoMembers tells the answers for an image that is gone, or has another visibility, from a refusal of the credentials.
func hasNoMembers(err error) bool {
	return client.IsNotFound(err) || client.Status(err) == http.StatusForbidden && strings.Contains(err.Error(), "Only shared images have members")
}
