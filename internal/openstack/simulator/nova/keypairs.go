package nova

import (
	"crypto/md5" //nolint:gosec // the API's checksum is MD5
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/novastyle"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

func (s *Service) keypair(q *core.Call, name string) *core.Record {
	return s.First("keypairs", "user and name", q.Caller.UserID+" "+name)
}

// fingerprint refuses what is not a public key of that type.
func fingerprint(kind, key string) string {
	var blob []byte
	if block, _ := pem.Decode([]byte(key)); kind == "x509" && block != nil {
		blob = block.Bytes
	} else if words := strings.Fields(key); kind == "ssh" && len(words) >= 2 {
		// The blob starts with the length and the name of its algorithm.
		if raw, err := base64.StdEncoding.DecodeString(words[1]); err == nil && len(raw) >= 40 && strings.HasPrefix(string(raw[4:]), words[0]) {
			blob = raw
		}
	}
	if blob == nil {
		core.Reject(400, "Keypair data is invalid: failed to generate fingerprint")
	}
	return strings.ReplaceAll(fmt.Sprintf("% x", md5.Sum(blob)), " ", ":") //nolint:gosec // as above
}

func (s *Service) keypairRoutes() {
	t := s.NewTable("keypairs", core.Census{Path: "os-keypairs", Key: "keypairs", Name: func(listed object) (string, bool) {
		return attr.Str(attr.Obj(listed["keypair"])["name"]), true
	}})
	t.MarkerField = "name"
	t.Keys = func(r *core.Record) []core.Key {
		return []core.Key{{Name: "user and name", Value: r.Str("user_id") + " " + r.Str("name")}}
	}
	view := func(q *core.Call, r *core.Record, more ...string) object {
		if q.Minor >= 2 {
			more = append(more, "type")
		}
		return object{"keypair": attr.Pick(r.Fields, append(more, "name", "public_key", "fingerprint")...)}
	}
	named := func(q *core.Call) *core.Record {
		r := s.keypair(q, q.Args[0])
		if r == nil {
			core.Reject(404, "Keypair %s not found for user %s", q.Args[0], q.Caller.UserID)
		}
		return r
	}
	s.On("GET /os-keypairs", func(q *core.Call) (int, any) {
		records := s.Where("keypairs", "project", q.Caller.ID)
		item := func(r *core.Record) object { return view(q, r) }
		if q.Minor < 35 {
			return 200, object{"keypairs": attr.Each(records, item)}
		}
		byName := func(a, b *core.Record) int { return strings.Compare(a.Str("name"), b.Str("name")) }
		return 200, s.Listing(q, "keypairs", core.AfterMarker(q, records, s.keypair(q, q.Query.Get("marker")), byName, 400), item)
	})
	s.On("GET /os-keypairs/*", func(q *core.Call) (int, any) { return 200, view(q, named(q), "user_id", "created_at") })
	s.On("POST /os-keypairs", func(q *core.Call) (int, any) {
		name := schema.Matches(`^[A-Za-z0-9 _-]{1,255}$`)
		if q.Minor >= 92 {
			name = schema.Matches(`^[A-Za-z0-9 _@.-]{1,255}$`)
		}
		fields := schema.Fields{"name": schema.Required(name), "public_key": schema.Required(schema.Text(0, 65535)), "type": schema.CreateOnly(schema.OneOf("ssh", "x509"), "ssh")}
		in := attr.Merged(object{"type": "ssh"}, novastyle.Body(q, "keypair", fields, schema.Post, map[string]int{"type": 2}))
		if s.AtQuota(q.Caller.ID, "key_pairs", "keypairs") {
			core.Reject(403, "Quota exceeded, too many key pairs.")
		}
		in["fingerprint"], in["user_id"], in["created_at"] = fingerprint(attr.Str(in["type"]), attr.Str(in["public_key"])), q.Caller.UserID, attr.Now(attr.BareMicros)
		if s.keypair(q, attr.Str(in["name"])) != nil {
			core.Reject(409, "Key pair '%s' already exists.", in["name"])
		}
		return map[bool]int{false: 200, true: 201}[q.Minor >= 2], view(q, s.Draft("keypairs", q.Caller.ID, in).Save(), "user_id")
	})
	s.On("DELETE /os-keypairs/*", func(q *core.Call) (int, any) {
		named(q).Remove()
		return map[bool]int{false: 202, true: 204}[q.Minor >= 2], nil
	})
}
