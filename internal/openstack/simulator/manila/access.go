package manila

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

func (s *Service) accessRoutes() {
	s.On("GET /share-access-rules", func(q *core.Call) (int, any) {
		q.NeedsMicroversion(45)
		share := s.Find(q, "shares", q.Query.Get("share_id"), 400, "Share %v not found.")
		return 200, object{"access_list": attr.Each(s.Where("share_access_rules", "share_id", share.ID), fieldsOf)}
	})
}

// addressRange reads the client of an ip rule, for which one address is a range too.
func addressRange(to any) netip.Prefix {
	if ip := attr.Addr(to); ip.IsValid() {
		return netip.PrefixFrom(ip, ip.BitLen())
	}
	return attr.Prefix(to)
}

func (s *Service) allow(share *core.Record, in object) *core.Record {
	kind, to, level := attr.Str(in["access_type"]), attr.Str(in["access_to"]), cmp.Or(attr.Str(in["access_level"]), "rw")
	addresses := addressRange(to)
	exists := func(r *core.Record) bool {
		return r.Str("access_type") == kind && (r.Str("access_to") == to || kind == "ip" && addressRange(r.Str("access_to")) == addresses)
	}
	switch {
	case !slices.Contains([]string{"ip", "user", "cert", "cephx"}, kind):
		core.Reject(400, "Only 'ip', 'user', 'cert' or 'cephx' access types are supported.")
	case level != "rw" && level != "ro":
		core.Reject(400, "Invalid access rule: Invalid share access level: %s.", level)
	case kind == "ip" && (!addresses.IsValid() || addresses != addresses.Masked()), to == "", kind == "user" && len(to) < 4:
		core.Reject(400, "'%s' is not valid for the access type %s.", to, kind)
	case slices.ContainsFunc(s.Where("share_access_rules", "share_id", share.ID), exists):
		core.Reject(400, "Share access %s:%s exists.", kind, to)
	}
	rule := s.Draft("share_access_rules", share.Project, object{
		"share_id": share.ID, "access_type": kind, "access_to": to, "access_level": level, "access_key": nil, "state": "queued_to_apply",
		"metadata": attr.Merged(attr.Obj(in["metadata"])),
	}).Save()
	s.After(s.Options.ChangeTime, rule, func() {
		// It is the back end that knows which type goes with a protocol.
		switch map[string]string{"NFS": "ip", "CIFS": "user", "CEPHFS": "cephx"}[share.Str("share_proto")] {
		case kind:
			rule.Set(object{"state": "active"})
		default:
			rule.Set(object{"state": "error"})
		}
		if kind == "cephx" && rule.Str("state") == "active" {
			rule.Set(object{"access_key": "AQ" + attr.NewHexID() + "=="})
		}
	})
	return rule
}

func (s *Service) deny(q *core.Call, share *core.Record, id any) {
	const notFound = "Share access rule %v could not be found."
	rule := s.Find(q, "share_access_rules", id, 404, notFound)
	if rule.Str("share_id") != share.ID {
		core.Reject(404, notFound, id)
	}
	rule.Set(object{"state": "queued_to_deny"})
	s.After(s.Options.ChangeTime, rule, rule.Remove)
}
