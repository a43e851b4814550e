package neutron

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

// Neutron publishes a floating IP's own DNS name through Designate's API, as the address's project. It passes over every refusal.

// askDesignate gives the reply to a call, which is empty if the cloud has no Designate.
func (s *Service) askDesignate(address *core.Record, method, path string, query url.Values, body object) (reply object) {
	request := &core.Request{Service: "dns", Method: method, Path: "/v2/" + path, Query: query, Body: attr.Encode(body)}
	_ = json.Unmarshal(s.Answer(request, s.ProjectsByID[address.Project]).Body, &reply)
	return reply
}

// recordSetsPath is that of the zone of a floating IP's domain, or "" if there is none.
func (s *Service) recordSetsPath(address *core.Record) string {
	if address.Str("dns_domain") == "" {
		return ""
	}
	zones := attr.Objects(s.askDesignate(address, http.MethodGet, "zones", url.Values{"name": {address.Str("dns_domain")}}, nil)["zones"])
	if len(zones) == 0 {
		return ""
	}
	return "zones/" + attr.Str(zones[0]["id"]) + "/recordsets"
}

func publishedName(address *core.Record) string {
	return address.Str("dns_name") + "." + address.Str("dns_domain")
}

func (s *Service) publish(address *core.Record) {
	if path := s.recordSetsPath(address); path != "" {
		set := object{"name": publishedName(address), "type": "A", "records": []any{address.Str("floating_ip_address")}}
		s.askDesignate(address, http.MethodPost, path, nil, set)
	}
}

// unpublish deletes each record set of the name that has the address, whoever made it.
func (s *Service) unpublish(address *core.Record) {
	path := s.recordSetsPath(address)
	if path == "" {
		return
	}
	for _, set := range attr.Objects(s.askDesignate(address, http.MethodGet, path, url.Values{"name": {publishedName(address)}}, nil)["recordsets"]) {
		if slices.Contains(attr.List(set["records"]), address.Fields["floating_ip_address"]) {
			s.askDesignate(address, http.MethodDelete, path+"/"+attr.Str(set["id"]), nil, nil)
		}
	}
}
