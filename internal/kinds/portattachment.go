package kinds

import (
	"reflect"
	"time"

	"github.com/osgitops/osgitops/internal/cloud"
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
		Name: "PortAttachment", Spec: reflect.TypeFor[PortAttachment](), Service: string(cloud.Compute), Duration: 3 * time.Second,
		Ownership: resource.Part, Internal: true, PartOf: "ports",
		Doc: "An entry of a server's ports.",
	}, portAttachmentDriver{}}
}

// Lock implements resource.Locker.
func (a *PortAttachment) Lock() string { return "server:" + a.Server.ID }

// Claims implements resource.Claimer.
func (a *PortAttachment) Claims() []string { return portClaim(a.Port) }

// Summary implements resource.Summarizer.
func (a *PortAttachment) Summary() string { return "port " + a.Port.String() }

// Follows implements resource.Follower.
func (a *PortAttachment) Follows(_ *resource.Resource, all *resource.Index) []resource.Key {
	return trunksOn(a.Port, all)
}

func portClaim(port resource.Ref) []string {
	if port.ID == "" {
		return nil
	}
	return []string{"port " + port.ID}
}

func trunksOn(port resource.Ref, all *resource.Index) (keys []resource.Key) {
	for _, trunk := range all.Referrers(port.Key, "Trunk") {
		keys = append(keys, trunk.Key)
	}
	return keys
}
