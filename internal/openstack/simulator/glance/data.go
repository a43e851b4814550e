package glance

import (
	"github.com/google/uuid"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

// dataRoutes adds the two ways in which an image gets its data: an upload, or staging and then an import.
func (s *Service) dataRoutes() {
	s.On("PUT /images/*/file", s.uploadData)
	s.On("PUT /images/*/stage", s.stageData)
	s.On("POST /images/*/import", s.importData)
	s.On("GET /images/*/tasks", func(q *core.Call) (int, any) {
		return 200, object{"tasks": append([]any{}, attr.List(s.image(q).Hidden["tasks"])...)}
	})
}

func (s *Service) uploadData(q *core.Call) (int, any) {
	needsContentType(q, "application/octet-stream")
	r := s.writableImage(q)
	if s.Has(ForbidsUpload) && !q.IsAdmin() {
		core.Reject(403, "You are not authorized to complete upload_image action.")
	}
	s.checkTakesData(r, "saving")
	if r.Fields["disk_format"] == nil || r.Fields["container_format"] == nil {
		core.Reject(400, "Properties disk_format, container_format must be set prior to saving data.")
	}
	if r.Hidden["refused data"] == true { // it is still in the store
		core.Reject(500, "The server has either erred or is incapable of performing the requested operation.")
	}
	if s.refusesData(r, q.Body) {
		r.Hidden["refused data"] = true
		core.Reject(415, "The request media type application/octet-stream is not supported by this server.")
	}
	storeImage(r, q.Body)
	return 204, nil
}

func (s *Service) checkTakesData(r *core.Record, next string) {
	if r.Fields["status"] != "queued" {
		core.Reject(409, "Image status transition from %s to %s is not allowed", r.Str("status"), next)
	}
	if s.Has(StoreIsFull) {
		core.Reject(413, "Image storage media is full: There is not enough disk space on the image storage media.")
	}
}

func (s *Service) stageData(q *core.Call) (int, any) {
	if s.Has(LacksDirectImport) {
		core.Reject(404, "'glance-direct' method is not available at this site.")
	}
	needsContentType(q, "application/octet-stream")
	r := s.writableImage(q)
	s.checkTakesData(r, "uploading")
	r.Hidden["staged"] = string(q.Body)
	r.Set(object{"status": "uploading", "size": len(q.Body)})
	return 204, nil
}

// importData runs the import's task at once. One that fails leaves the image as importing, and tells only the task.
func (s *Service) importData(q *core.Call) (int, any) {
	if method := attr.Obj(q.JSON()["method"])["name"]; method != "glance-direct" || s.Has(LacksDirectImport) {
		core.Reject(400, "Unknown import method name '%v'.", method)
	}
	r := s.writableImage(q)
	if r.Fields["status"] != "uploading" {
		core.Reject(409, "Image needs to be staged before 'glance-direct' method can be used")
	}
	data := []byte(attr.Str(r.Hidden["staged"]))
	delete(r.Hidden, "staged")
	r.Set(object{"status": "importing", "os_glance_importing_to_stores": "", "os_glance_failed_import": ""})
	task := object{"id": uuid.NewString(), "status": "failure", "message": "Task failed due to Internal Error"}
	if !s.refusesData(r, data) {
		task["status"], task["message"] = "success", ""
		storeImage(r, data)
	}
	r.Hidden["tasks"] = []any{task}
	return 202, nil
}
