package barbican

import (
	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

func (s *Service) containers() collection {
	return collection{s, "secret_containers", "containers", "container_ref", "Container"}
}

func (s *Service) addContainers() {
	s.containers().serve("name", "type")
	s.On("POST /containers", func(q *core.Call) (int, any) {
		in := q.JSON()
		for _, entry := range attr.Objects(in["secret_refs"]) {
			if s.secrets().named(q.Caller.ID, attr.Str(entry["secret_ref"])) == nil {
				core.Reject(404, "Secret provided for '%s' doesn't exist.", entry["name"])
			}
		}
		return s.containers().store(q, attr.Pick(in, "name", "type", "secret_refs"), object{})
	})
}

// IsCertificateContainer reports whether a URL names such a container of the project.
func (s *Service) IsCertificateContainer(project, url string) bool {
	r := s.containers().named(project, url)
	return r != nil && r.Fields["type"] == "certificate"
}
