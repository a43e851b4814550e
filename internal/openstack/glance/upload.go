package glance

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/glance/download"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// The statuses of an image that is stalled on its way to active. Glance has no words of its own for the last two.
const (
	statusQueued       = "queued"
	statusStaged       = "uploading, with its data staged"
	statusImportFailed = "left by an import that failed"
)

// unfinishedWork says what is still to do for an image of ours that has no data, or is "".
func unfinishedWork(o *resource.Object) string {
	if o.Marker == nil {
		return ""
	}
	return map[string]string{
		statusQueued:       "upload the image's data",
		statusStaged:       "import the image's data",
		statusImportFailed: "remove the image, as its import failed",
	}[o.Status]
}

func awaitsData(o *resource.Object) bool { return unfinishedWork(o) != "" }

// readProgress corrects the state of an image on its way through the import API, which its status alone does not tell.
// A failed import, for example, leaves it as queued or as importing, depending on the step that failed.
func readProgress(a rest.Attributes, o *resource.Object) {
	if o.Status != statusQueued && o.Status != "uploading" && o.Status != "importing" {
		return
	}
	_, importBegan := a["os_glance_importing_to_stores"]
	switch {
	case a.Text("os_glance_import_task") != "":
		o.State = resource.Busy
	case o.Status == "uploading" && rest.Get[int64](a, "size") > 0:
		o.State, o.Status = resource.Stalled, statusStaged
	case o.Status != "uploading" && importBegan:
		o.State, o.Status = resource.Stalled, statusImportFailed
	}
}

// fill takes an image that awaits its data one step further. If that fails for good, no empty image is left.
func fill(ctx context.Context, s *rest.Session, w resource.Write) error {
	content := w.Spec.(*Image).Content
	if content == nil || content.Download == nil {
		return errors.New("the image has no data yet; give content.download")
	}
	var err error
	switch w.Object.Status {
	case statusImportFailed:
		err = importFailure(ctx, s, w.Object.ID, content)
	case statusStaged:
		err = startImport(ctx, s, w.Object.ID)
	default:
		err = upload(ctx, s, w.Object.ID, content.Download)
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	return takeBack(ctx, s, w, explain(err, content))
}

// upload sends the data in chunks, and the last chunk only if the hash is right. Glance puts an image whose upload breaks off
// back in the queue. Where uploads are forbidden, the same stream goes to the staging area of the import API.
func upload(ctx context.Context, s *rest.Session, id string, from *ImageDownload) error {
	refusal := sendData(ctx, s, id, "file", from)
	if status := client.Status(refusal); status != http.StatusForbidden && status != http.StatusMethodNotAllowed {
		return refusal
	}
	err := sendData(ctx, s, id, "stage", from)
	if client.Status(err) == http.StatusForbidden || client.IsNotFound(err) {
		return resource.Errorf(resource.Terminal, "this cloud takes the data neither as an upload (%s) nor as an import (%s); "+
			"ask its operator to allow upload_image or the import method glance-direct, or add the image by hand and adopt it", refusal.Error(), err.Error())
	}
	return err
}

func sendData(ctx context.Context, s *rest.Session, id, target string, from *ImageDownload) error {
	source := download.Source{URL: from.URL, Decompress: from.Decompress}
	if from.Hash != nil {
		source.Algorithm, source.Hash = from.Hash.Algorithm, from.Hash.Value
	}
	r := imageRequest(http.MethodPut, id, nil)
	r.Path += "/" + target
	r.Stream = source.Open
	return s.Do(ctx, r, nil)
}

func startImport(ctx context.Context, s *rest.Session, id string) error {
	r := imageRequest(http.MethodPost, id, map[string]any{"method": map[string]string{"name": "glance-direct"}})
	r.Path += "/import"
	return s.Do(ctx, r, nil)
}

// importFailure gives Glance's reason, if it has one. Its task often says no more than "Internal Error".
func importFailure(ctx context.Context, s *rest.Session, id string, content *ImageContent) error {
	r := imageRequest(http.MethodGet, id, nil)
	r.Path += "/tasks"
	tasks, err := s.FreshEntries(ctx, r, "tasks")
	reason := ""
	if err != nil {
		reason = fmt.Sprintf(" (its task cannot be read: %s)", err.Error())
	}
	for _, task := range tasks {
		if task.Text("status") == "failure" {
			reason = fmt.Sprintf(" (task %.40q: %.300q)", task.Text("id"), task.Text("message"))
		}
	}
	return resource.Errorf(resource.Terminal, "Glance could not import the data%s; check that %s is in the format %s, "+
		"and that the project has room for it; the cloud's operator finds the cause in Glance's log", reason, content.Download.URL, content.DiskFormat)
}

// explain says what a refusal means, and what to do. A lack of room is terminal here, and no wait as other quotas are,
// since each try downloads the file again.
func explain(err error, content *ImageContent) error {
	status, url := client.Status(err), content.Download.URL
	switch {
	case errors.Is(err, download.ErrUnusable):
		return resource.Errorf(resource.Terminal, "%w", err)
	case status == http.StatusUnsupportedMediaType:
		return resource.Errorf(resource.Terminal, "the data at %s is not of the format %s, or fails Glance's safety checks; "+
			"set content.diskFormat to what `qemu-img info` says of it, set content.download.decompress if it is compressed, "+
			"or run `qemu-img convert` if it refers to another file: %w", url, content.DiskFormat, withoutMediaType(err))
	case status == http.StatusRequestEntityTooLarge:
		return resource.Errorf(resource.Terminal, "the cloud has no room for the data at %s; delete other images, use a smaller one, "+
			"or ask the cloud's operator about the quota, the store and the largest size: %w", url, err)
	}
	return err
}

// withoutMediaType takes a misleading sentence out of a 415. Glance's reason never reaches its reply, which has only
// its web framework's words about the request's Content-Type.
func withoutMediaType(err error) error {
	refusal, ok := errors.AsType[*client.Error](err)
	if !ok || !strings.HasPrefix(refusal.Message, "The request media type") {
		return err
	}
	plain := *refusal
	plain.Message = "it gives no reason"
	return &plain
}

// takeBack deletes an image that could not be given its data, and returns the failure. It leaves one that the executor will
// try again, one that Glance may yet complete, and one that someone else made.
func takeBack(ctx context.Context, s *rest.Session, w resource.Write, failure error) error {
	class := resource.ClassOf(failure)
	passing := class == resource.Transient || class == resource.Uncertain
	if w.Marker.Adopted || passing && !w.LastTry {
		return failure
	}
	now, err := images().Get(ctx, s, w.Object.ID)
	// After a lost reply or a conflict, the data may have arrived all the same.
	mayHaveArrived := class == resource.Uncertain || client.Status(failure) == http.StatusConflict
	switch {
	case err != nil || now == nil:
	case now.State == resource.Ready:
		return nil
	case mayHaveArrived && (now.State == resource.Busy || now.Status != w.Object.Status):
		return nil
	default:
		err = deleteImage(ctx, s, now)
	}
	if err != nil && !client.IsNotFound(err) {
		return fmt.Errorf("%w; the empty image %s could not be deleted: %s", resource.AsClause(failure), w.Object.ID, err.Error())
	}
	return resource.TakenBack(failure)
}
