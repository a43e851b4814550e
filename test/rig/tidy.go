package rig

import (
	"context"
	"net/http"

	"github.com/osgitops/osgitops/internal/openstack/client"
)

// TidyUp deletes something that a test made by hand, in a cleanup. It asks nothing of the outcome, as it may be gone already.
func (p *Project) TidyUp(service client.Service, path string) {
	_ = p.hand.Do(context.Background(), client.Request{Service: service, Method: http.MethodDelete, Path: path}, nil)
}
