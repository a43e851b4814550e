package glance

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/google/uuid"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// ImageAcceptance is the spec of this project's answer to another that has shared an image with it.
type ImageAcceptance struct {
	Image resource.Ref `json:"image" ref:"Image,parent,dies" spec:"required,immutable" doc:"The image, as {existing: ID}. A name will not do, since any project can share an image under any name."`
}

// ImageAcceptanceKind defines ImageAcceptance.
func ImageAcceptanceKind() rest.Kind {
	return rest.Define(client.Image, resource.Def[*ImageAcceptance]{
		Doc: "Accepts an image that another project has shared with this one, so that it is listed and its name finds it. " +
			"Without the manifest the image is pending again, and only its ID finds it.",
		Ownership: resource.Part, OnDemand: true, Contained: true,
		Duration:  time.Second / 2,
		Links:     (*ImageAcceptance).links,
		Preflight: (*ImageAcceptance).preflight,
		Summary:   func(a *ImageAcceptance) string { return "acceptance of image " + a.Image.String() },
		Export:    (*ImageAcceptance).export,
	}, rest.ByParent(rest.Driver{ListUnder: listAcceptances, Create: accept, Delete: withdrawAcceptance}, acceptedImages))
}

var _ resource.Validator = (*ImageAcceptance)(nil)

// Validate implements resource.Validator.
func (a *ImageAcceptance) Validate(errs *resource.FieldErrors) {
	if uuid.Validate(rest.GivenID(a.Image)) != nil {
		errs.Add("image", "any project can share an image under any name, so give the ID of the one to accept, as in {existing: ID}")
	}
}

func (a *ImageAcceptance) links(*resource.Index) []resource.Link {
	return []resource.Link{resource.Holds("acceptance", a.Image).At("image", 0).Unique("the acceptance of image " + a.Image.String())}
}

func (a *ImageAcceptance) preflight(_ resource.Change[*ImageAcceptance], _ resource.View) error {
	image := resource.SpecOf[Image](&a.Image)
	switch {
	case image == nil:
	case !a.Image.Object.Foreign && a.Image.Object.Project == "":
		return errors.New("the image is this project's own, so there is nothing to accept; remove the manifest")
	case image.Visibility != sharedVisibility:
		return fmt.Errorf("the image is %s, and only a shared one is accepted; remove the manifest", image.Visibility)
	}
	return nil
}

func (a *ImageAcceptance) export(d resource.Drafts, o *resource.Object) error {
	if !d.Portable() { // it is not shared with the project that takes the export
		d.Add(o, "ImageAcceptance", "", &ImageAcceptance{Image: resource.Ref{Existing: &resource.Filter{NameOrID: a.Image.ID}}})
	}
	return nil
}

// acceptedImages returns the other projects' shared images that Glance lists, which it does once they are accepted.
func acceptedImages(ctx context.Context, s *rest.Session) (ids []string, err error) {
	listed, err := listImages(ctx, s)
	for _, o := range listed {
		if o.Foreign && o.Spec.(*Image).Visibility == sharedVisibility {
			ids = append(ids, o.ID)
		}
	}
	return ids, err
}

func acceptanceOf(image string) *resource.Object {
	return &resource.Object{ID: resource.PartID(image, "accepted"), Spec: &ImageAcceptance{Image: resource.Ref{ID: image}}}
}

func listAcceptances(ctx context.Context, s *rest.Session, parents []string) ([]*resource.Object, error) {
	return rest.ForEachParent(parents, func(image string) ([]*resource.Object, error) {
		var member rest.Attributes
		err := s.Do(ctx, imageMember(http.MethodGet, image, s.ProjectID, nil), &member)
		switch {
		case hasNoMembers(err):
			return nil, nil
		case err != nil:
			return nil, err
		case member.Text("status") == "":
			return nil, resource.Errorf(resource.Transient, "Glance did not say whether the image %s is accepted", image)
		case member.Text("status") != "accepted":
			return nil, nil
		}
		return []*resource.Object{acceptanceOf(image)}, nil
	})
}

func answer(ctx context.Context, s *rest.Session, image, status string) error {
	return s.Do(ctx, imageMember(http.MethodPut, image, s.ProjectID, map[string]string{"status": status}), nil)
}

func accept(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	image := w.Spec.(*ImageAcceptance).Image.ID
	err := answer(ctx, s, image, "accepted")
	switch {
	case client.IsNotFound(err): // an admin sees every image
		return nil, resource.Errorf(resource.Waiting, "the image is not shared with the project %s; ask its owner to do that", s.ProjectID)
	case err != nil:
		return nil, err
	}
	return acceptanceOf(image), nil
}

func withdrawAcceptance(ctx context.Context, s *rest.Session, o *resource.Object) error {
	return answer(ctx, s, o.Spec.(*ImageAcceptance).Image.ID, "pending")
}
