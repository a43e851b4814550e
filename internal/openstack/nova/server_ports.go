package nova

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Nova deletes a port that it made when the port is detached, and when its server is deleted. No call to Nova changes that. But it
// finds a deleted server's ports by their device_id, so a port is detached by emptying that in Neutron just before. The port stays
// plugged in until the server goes, and keeps its ID, its addresses and all that refers to it.
//
// Meanwhile its device_owner says whose it was, as in "compute:nova:leaves:<server ID>:<DNS name>". It thus still counts as that
// server's after a kill, with or without the state, and can be given back. Nova overwrites it when the next server takes the port.

const leavesInfix = ":leaves:"

// formerBinding is what a port that was detached had before.
type formerBinding struct{ owner, server, dnsName string }

func (b formerBinding) String() string { return b.owner + leavesInfix + b.server + ":" + b.dnsName }

// formerBindingOf is empty for a port that has not been detached.
func formerBindingOf(port rest.Attributes) formerBinding {
	owner, more, found := strings.Cut(port.Text("device_owner"), leavesInfix)
	if !found || port.Text("device_id") != "" {
		return formerBinding{}
	}
	server, dnsName, _ := strings.Cut(more, ":")
	return formerBinding{owner, server, dnsName}
}

// letPortsGo keeps Nova from deleting the ports along with the server. It takes off the DNS name, as Nova does when it unbinds a
// port, since a server with another name could not have it.
func letPortsGo(ctx context.Context, s *rest.Session, server string, ports []string) error {
	for _, id := range ports {
		port, err := neutron.Ports().Entry(ctx, s, id)
		if err == nil && port.Text("device_id") == server {
			former := formerBinding{port.Text("device_owner"), server, port.Text("dns_name")}
			err = bindPort(ctx, s, id, former.String(), "", former.dnsName != "", "")
		}
		if err != nil {
			// The cause is not wrapped, as a 404 here must not pass for a server that is gone.
			return resource.Errorf(resource.ClassOf(err), "it was not deleted, as its port %s could not be kept from going with it: %s", id, err.Error())
		}
	}
	return nil
}

// takePortsBack undoes letPortsGo for a server that stays after all.
func takePortsBack(ctx context.Context, s *rest.Session, server string, ports []string) error {
	for _, id := range ports {
		port, err := neutron.Ports().Entry(ctx, s, id)
		if former := formerBindingOf(port); err == nil && former.server == server {
			err = bindPort(ctx, s, id, former.owner, server, former.dnsName != "", former.dnsName)
		}
		if err != nil && !client.IsNotFound(err) {
			return fmt.Errorf("port %s could not be given back to it: %w", id, err)
		}
	}
	return nil
}

func bindPort(ctx context.Context, s *rest.Session, id, owner, device string, setsName bool, dnsName string) error {
	port := map[string]any{"device_owner": owner, "device_id": device}
	if setsName {
		port["dns_name"] = dnsName
	}
	ports := neutron.Ports()
	return ports.Send(ctx, s, http.MethodPut, ports.At(id), map[string]any{"port": port})
}

// deleteServerSparingPorts gives the ports back only after a plain refusal. After any other error the server may be going.
func deleteServerSparingPorts(ctx context.Context, s *rest.Session, o *resource.Object) error {
	if err := letPortsGo(ctx, s, o.ID, o.Spared); err != nil {
		return err
	}
	err := deleteServer(ctx, s, o)
	refused := client.Status(err) == http.StatusConflict || client.Status(err) == http.StatusForbidden
	if refused && !o.SoftDeleted && o.State != resource.Busy && len(o.Spared) > 0 {
		return errors.Join(err, takePortsBack(ctx, s, o.ID, o.Spared))
	}
	return err
}

func (s *Server) portIDs() (ids []string) {
	for _, p := range s.Ports {
		ids = append(ids, p.Port.ID)
	}
	return ids
}
