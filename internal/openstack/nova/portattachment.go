package nova

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// PortAttachment is the spec of a port's place in a server.
type PortAttachment struct {
	Server resource.Ref `json:"server" spec:"required,immutable" ref:"Server,parent,dies" doc:"The server."`
	Port   resource.Ref `json:"port" spec:"required,immutable" ref:"Port,parent" doc:"The port."`
	Tag    string       `json:"tag" spec:"local" format:"tag" doc:"The device tag."`
}

// PortAttachmentKind defines PortAttachment. It is read from Neutron's ports, as Nova's own view of them is a cache that lags.
func PortAttachmentKind() rest.Kind {
	return rest.Define(client.Compute, resource.Def[*PortAttachment]{
		Doc:       "An entry of a server's ports.",
		Ownership: resource.Part, Internal: true, PartOf: "ports",
		Duration: 3 * time.Second,
		Links: func(a *PortAttachment, _ *resource.Index) []resource.Link {
			return []resource.Link{neutron.HoldsPort(a.Port), neutron.FollowsTrunk(a.Port)}
		},
		Lock:    func(a *PortAttachment) string { return a.Server.ID },
		Summary: func(a *PortAttachment) string { return "port " + a.Port.String() },
	}, rest.Driver{List: listPortAttachments, Get: getPortAttachment, Poll: pollPortAttachments, Create: attachPort, Delete: detachPort})
}

// serverOfPort returns the ID of the server that a port is bound to, if there is one. Kuryr's are containers.
func serverOfPort(port rest.Attributes) string {
	if owner := port.Text("device_owner"); strings.HasPrefix(owner, "compute:") && owner != "compute:kuryr" {
		return cmp.Or(port.Text("device_id"), formerBindingOf(port).server)
	}
	return ""
}

// madeByNova reports whether Nova may have made the port for the server, and so would delete it rather than unbind it.
// No API says so; where in doubt, it did.
func madeByNova(port, server rest.Attributes) bool {
	_, marker := resource.Unmark(port.Text("description"))
	if marker != nil && !marker.Adopted {
		return false
	}
	made, booted := port.Time("created_at"), server.Time("created")
	if m := serverMarker(server); m != nil && !m.Adopted {
		// It was started with ports that existed, so Nova made only those that were attached by hand, and gave them no name.
		return (made.IsZero() || made.After(booted)) && (marker != nil || port.Text("name") == "")
	}
	return made.IsZero() || !made.Before(booted)
}

func portAttachmentObject(server, port string) *resource.Object {
	return &resource.Object{ID: server + "/" + port, Spec: &PortAttachment{Server: resource.Ref{ID: server}, Port: resource.Ref{ID: port}}}
}

func listPortAttachments(ctx context.Context, s *rest.Session) (objects []*resource.Object, err error) {
	servers, ports, err := listServers(ctx, s)
	for _, server := range servers {
		for _, port := range ports[server.Text("id")] {
			o := portAttachmentObject(server.Text("id"), port.Text("id"))
			if madeByNova(port, server) {
				o.Links = []resource.Link{resource.Deletes(port.Text("id"))}
			}
			objects = append(objects, o)
		}
	}
	return objects, err
}

func getPortAttachment(ctx context.Context, s *rest.Session, id string) (*resource.Object, error) {
	server, port, _ := strings.Cut(id, "/")
	a, err := neutron.Ports().Entry(ctx, s, port)
	if err != nil || serverOfPort(a) != server {
		return nil, err
	}
	return portAttachmentObject(server, port), nil
}

func pollPortAttachments(ctx context.Context, s *rest.Session, ids []string) (objects []*resource.Object, err error) {
	ports, err := portsByServer(ctx, s, rest.ParentIDs(ids))
	for server, bound := range ports {
		for _, port := range bound {
			objects = append(objects, portAttachmentObject(server, port.Text("id")))
		}
	}
	return objects, err
}

func attachPort(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	a := w.Spec.(*PortAttachment)
	attachment := map[string]any{"port_id": a.Port.ID}
	r := request(http.MethodPost, serverPath(a.Server.ID)+"/os-interface", map[string]any{"interfaceAttachment": attachment})
	if a.Tag != "" {
		attachment["tag"], r.Version = a.Tag, "2.49"
	}
	return portAttachmentObject(a.Server.ID, a.Port.ID), s.Do(ctx, r, nil)
}

func detachPort(ctx context.Context, s *rest.Session, o *resource.Object) error {
	server, port, _ := strings.Cut(o.ID, "/")
	return s.Do(ctx, request(http.MethodDelete, serverPath(server)+"/os-interface/"+url.PathEscape(port), nil), nil)
}
