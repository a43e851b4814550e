package kinds

import (
	"context"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// PortAttachment is the spec of a port's place in a server.
type PortAttachment struct {
	Server resource.Ref `json:"server" spec:"required,immutable" ref:"Server,parent,dies" doc:"The server."`
	Port   resource.Ref `json:"port" spec:"required,immutable" ref:"Port,parent" doc:"The port."`
	Tag    string       `json:"tag" spec:"local" format:"tag" doc:"The device tag."`
}

func portAttachmentKind() kind {
	return kind{resource.Kind{
		Name: "PortAttachment", Spec: reflect.TypeFor[PortAttachment](), Service: string(client.Compute), Duration: 3 * time.Second,
		Ownership: resource.Part, Internal: true, PartOf: "ports",
		Doc: "An entry of a server's ports.",
	}, portAttachmentDriver{}}
}

// Lock implements resource.Locker.
func (a *PortAttachment) Lock() string { return a.Server.ID }

// Claims implements resource.Claimer.
func (a *PortAttachment) Claims() []string { return portClaim(a.Port) }

// Summary implements resource.Summarizer.
func (a *PortAttachment) Summary() string { return "port " + a.Port.String() }

// Follows implements resource.Follower.
func (a *PortAttachment) Follows(_ *resource.Resource, all *resource.Index) []resource.Key {
	return trunksOn(a.Port, all)
}

// portClaim is the same for servers and trunks, which tells the planner that a trunk may have to wait for a server to go.
func portClaim(port resource.Ref) []string { return claimOn("port", port.ID) }

func trunksOn(port resource.Ref, all *resource.Index) (keys []resource.Key) {
	for _, trunk := range all.Referrers(port.Key, "Trunk") {
		keys = append(keys, trunk.Key)
	}
	return keys
}

// portAttachmentDriver reads attachments from Neutron's ports, as Nova's own view of them is a cache that lags.
type portAttachmentDriver struct{ neverUpdated }

// serverOfPort returns the ID of the server that a port is bound to, if there is one. Kuryr's are containers.
func serverOfPort(port attributes) string {
	if owner := port.text("device_owner"); strings.HasPrefix(owner, "compute:") && owner != "compute:kuryr" {
		return port.text("device_id")
	}
	return ""
}

// madeByNova reports whether Nova may have made the port for the server, and so would delete it rather than unbind it.
// No API says so; where in doubt, it did.
func madeByNova(port, server attributes) bool {
	_, marker := resource.Unmark(port.text("description"))
	if marker != nil && !marker.Adopted {
		return false
	}
	made, booted := port.time("created_at"), server.time("created")
	if m := serverMarker(server); m != nil && !m.Adopted {
		// It was started with ports that existed, so Nova made only those that were attached by hand, and gave them no name.
		return (made.IsZero() || made.After(booted)) && (marker != nil || port.text("name") == "")
	}
	return made.IsZero() || !made.Before(booted)
}

func portAttachmentObject(server, port string) *resource.Object {
	return &resource.Object{
		ID: server + "/" + port, Spec: &PortAttachment{Server: resource.Ref{ID: server}, Port: resource.Ref{ID: port}},
		Precedes: []string{trunkOn(port)},
	}
}

func (portAttachmentDriver) list(ctx context.Context, s *session) (objects []*resource.Object, err error) {
	servers, ports, err := listServers(ctx, s)
	for _, server := range servers {
		for _, port := range ports[server.text("id")] {
			o := portAttachmentObject(server.text("id"), port.text("id"))
			if madeByNova(port, server) {
				o.Takes = []string{port.text("id")}
			}
			objects = append(objects, o)
		}
	}
	return objects, err
}

func (portAttachmentDriver) get(ctx context.Context, s *session, id string) (*resource.Object, error) {
	server, port, _ := strings.Cut(id, "/")
	a, err := single(ctx, s, client.Request{Service: client.Network, Method: http.MethodGet, Path: portDriver().at(port)}, "port")
	if err != nil || serverOfPort(a) != server {
		return nil, err
	}
	return portAttachmentObject(server, port), nil
}

func (portAttachmentDriver) poll(ctx context.Context, s *session, ids []string) (objects []*resource.Object, err error) {
	ports, err := portsByServer(ctx, s, serversOfAttachments(ids))
	for server, bound := range ports {
		for _, port := range bound {
			objects = append(objects, portAttachmentObject(server, port.text("id")))
		}
	}
	return objects, err
}

func (d portAttachmentDriver) create(ctx context.Context, s *session, w resource.Write) (*resource.Object, error) {
	a := w.Spec.(*PortAttachment)
	attachment := map[string]any{"port_id": a.Port.ID}
	r := novaRequest(http.MethodPost, serverPath(a.Server.ID)+"/os-interface", map[string]any{"interfaceAttachment": attachment})
	if a.Tag != "" {
		attachment["tag"], r.Version = a.Tag, "2.49"
	}
	return attach(ctx, s, d, r, portAttachmentObject(a.Server.ID, a.Port.ID))
}

// attach sends the request that makes an attachment. A refusal is no failure if that very attachment is there.
func attach(ctx context.Context, s *session, d driver, r client.Request, made *resource.Object) (*resource.Object, error) {
	err := s.Do(ctx, r, nil)
	if status := client.Status(err); status == http.StatusBadRequest || status == http.StatusConflict {
		if there, _ := d.get(ctx, s, made.ID); there != nil {
			return there, nil
		}
	}
	if err != nil {
		return nil, err
	}
	return made, nil
}

func (portAttachmentDriver) delete(ctx context.Context, s *session, o *resource.Object) error {
	server, port, _ := strings.Cut(o.ID, "/")
	return s.Do(ctx, novaRequest(http.MethodDelete, serverPath(server)+"/os-interface/"+url.PathEscape(port), nil), nil)
}
