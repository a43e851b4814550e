package nova

import (
	"context"
	"encoding/base64"
	"net/http"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Nova refuses some volumes and ports to a request with an older microversion than these. Since a port or a volume need not show
// that beforehand, every request that could need one of them prefers it.
const (
	multiattachVersion = "2.60"
	// portResourcesVersion is for ports with a guaranteed bandwidth or packet rate.
	portResourcesVersion = "2.72"
)

func createServer(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	spec := w.Spec.(*Server)
	server := map[string]any{
		"name": spec.Name, "flavorRef": spec.Flavor.ID, "imageRef": "", "networks": spec.networks(),
		"metadata": rest.DiffEntries(nil, spec.Metadata).Marked(w.Marker).Set,
	}
	set := func(name string, given bool, value any) {
		if given {
			server[name] = value
		}
	}
	if spec.Image != nil {
		server["imageRef"] = spec.Image.ID
	}
	if spec.KeyPair != nil {
		server["key_name"] = spec.KeyPair.ID
	}
	if spec.UserData != nil {
		set("user_data", spec.UserData.Text != "", base64.StdEncoding.EncodeToString([]byte(spec.UserData.Text)))
	}
	set("description", spec.Description != "", spec.Description)
	set("tags", len(spec.Tags) > 0, spec.Tags)
	set("config_drive", spec.ConfigDrive, true)
	set("availability_zone", spec.AvailabilityZone != "", spec.AvailabilityZone)
	set("block_device_mapping_v2", spec.BootVolume != nil || len(spec.LocalDisks) > 0, spec.blockDevices())
	body := map[string]any{"server": server}
	if hints := spec.hints(); len(hints) > 0 {
		body["os:scheduler_hints"] = hints
	}
	r := request(http.MethodPost, "servers", body)
	r.Version, r.Prefer = spec.createVersion(), portResourcesVersion
	a, err := s.One(ctx, r, "server")
	return rest.JustCreated(a, w, err)
}

// createVersion is the lowest microversion that has all that the spec asks for.
func (s *Server) createVersion() string {
	tagged := len(s.LocalDisks) > 0 || s.BootVolumeTag != ""
	for _, p := range s.Ports {
		tagged = tagged || p.Tag != ""
	}
	switch {
	case s.BootVolume != nil && isMultiattach(*s.BootVolume):
		return multiattachVersion
	case len(s.Tags) > 0:
		return "2.52"
	case tagged:
		return "2.42"
	case len(s.Ports) == 0:
		return "2.37"
	case s.Description != "":
		return "2.19"
	}
	return ""
}

// networks never lets Nova choose a network, since the port that it made would be nobody's.
func (s *Server) networks() any {
	if len(s.Ports) == 0 {
		return "none"
	}
	networks := make([]map[string]string, len(s.Ports))
	for i, p := range s.Ports {
		networks[i] = map[string]string{"port": p.Port.ID}
		if p.Tag != "" {
			networks[i]["tag"] = p.Tag
		}
	}
	return networks
}

func (s *Server) blockDevices() []map[string]any {
	root := map[string]any{"boot_index": 0, "delete_on_termination": s.BootVolume == nil}
	if s.BootVolume != nil {
		root["source_type"], root["destination_type"], root["uuid"] = "volume", "volume", s.BootVolume.ID
	} else {
		root["source_type"], root["destination_type"], root["uuid"] = "image", "local", s.Image.ID
	}
	if s.BootVolumeTag != "" {
		root["tag"] = s.BootVolumeTag
	}
	devices := []map[string]any{root}
	for _, disk := range s.LocalDisks {
		devices = append(devices, map[string]any{
			"source_type": "blank", "destination_type": "local", "boot_index": -1, "delete_on_termination": true,
			"volume_size": disk.Size, "tag": disk.Name,
		})
	}
	return devices
}

func (s *Server) hints() map[string]any {
	hints := map[string]any{}
	if s.ServerGroup != nil {
		hints["group"] = s.ServerGroup.ID
	}
	h := s.SchedulerHints
	if h == nil {
		return hints
	}
	for name, value := range h.AdditionalProperties {
		hints[name] = value
	}
	for name, servers := range map[string][]resource.Ref{"different_host": h.DifferentHostServers, "same_host": h.SameHostServers} {
		var ids []string
		for _, server := range servers {
			ids = append(ids, server.ID)
		}
		if len(ids) > 0 {
			hints[name] = ids
		}
	}
	if len(h.DifferentCell) > 0 {
		hints["different_cell"] = h.DifferentCell
	}
	near, length, ranged := strings.Cut(h.BuildNearHostIP, "/")
	if ranged {
		hints["cidr"] = "/" + length
	}
	for name, value := range map[string]string{"query": h.Query, "target_cell": h.TargetCell, "build_near_host_ip": near} {
		if value != "" {
			hints[name] = value
		}
	}
	return hints
}

// updateServer starts at most one task, and writes the marker only with a rebuild, or in a call that has no task left to start.
func updateServer(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	want, have, path := w.Spec.(*Server), w.Object.Spec.(*Server), serverPath(w.Object.ID)
	if have.portsDetached {
		if err := takePortsBack(ctx, s, w.Object.ID, have.portIDs()); err != nil {
			return nil, err
		}
	}
	if resizeUnconfirmed(w.Object) {
		return nil, confirmResize(ctx, s, w)
	}
	if w.Object.Outputs["state"] == awaitsConfirmation {
		return nil, resource.Errorf(resource.Waiting, "it cannot be changed while it is %s", w.Object.Status)
	}
	if rebuildsNow(w) {
		return nil, unlessStalled(w.Object, rebuildServer(ctx, s, w))
	}
	if err := relabelServer(ctx, s, w); err != nil {
		return nil, err
	}
	metadata, action := rest.DiffEntries(have.Metadata, want.Metadata), nextServerAction(w)
	if action == nil && w.WritesMarker() {
		metadata = metadata.Marked(keepingMark(w))
	}
	err := metadata.Send(ctx, s, client.Compute, path+"/metadata", "metadata")
	if err == nil && action != nil {
		err = s.Do(ctx, request(http.MethodPost, path+"/action", action), nil)
	}
	return nil, unlessStalled(w.Object, err)
}

// unlessStalled makes a wait of the refusal to change a server that is paused or shelved.
func unlessStalled(o *resource.Object, err error) error {
	if client.Status(err) == http.StatusConflict && o.State == resource.Stalled {
		return resource.Errorf(resource.Waiting, "it cannot be changed while it is %s: %s", o.Status, err.Error())
	}
	return err
}

func relabelServer(ctx context.Context, s *rest.Session, w resource.Write) error {
	want, path := w.Spec.(*Server), serverPath(w.Object.ID)
	if w.Changes("name", "description") {
		server := map[string]any{}
		r := request(http.MethodPut, path, map[string]any{"server": server})
		if w.Changes("name") {
			server["name"] = want.Name
		}
		if w.Changes("description") {
			server["description"], r.Version = want.Description, "2.19"
		}
		if err := s.Do(ctx, r, nil); err != nil {
			return err
		}
	}
	if !w.Changes("tags") {
		return nil
	}
	r := request(http.MethodPut, path+"/tags", map[string]any{"tags": append([]string{}, want.Tags...)})
	r.Version = "2.26"
	return s.Do(ctx, r, nil)
}

// nextServerAction stops before it resizes and starts after, so that the guest boots once at most.
func nextServerAction(w resource.Write) map[string]any {
	want := w.Spec.(*Server)
	switch {
	case w.Changes("powerState") && want.PowerState == powerStopped:
		return map[string]any{"os-stop": nil}
	case w.Changes("flavor"):
		return map[string]any{"resize": map[string]string{"flavorRef": want.Flavor.ID}}
	case w.Changes("powerState"):
		return map[string]any{"os-start": nil}
	}
	return nil
}

// deleteServer is called twice where Nova has soft delete. Like the first call, the second keeps the ports and volumes that
// outlive a server.
func deleteServer(ctx context.Context, s *rest.Session, o *resource.Object) error {
	if !o.SoftDeleted {
		return s.Do(ctx, request(http.MethodDelete, serverPath(o.ID), nil), nil)
	}
	err := s.Do(ctx, request(http.MethodPost, serverPath(o.ID)+"/action", map[string]any{"forceDelete": nil}), nil)
	if client.Status(err) == http.StatusForbidden {
		return resource.Errorf(resource.Waiting, "Nova keeps the deleted server, with its ports and volumes, until it reclaims it; "+
			"wait, or ask the cloud's operator to run `openstack server delete --force %s`: %s", o.ID, err.Error())
	}
	return err
}
