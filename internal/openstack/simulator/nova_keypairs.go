package simulator

import (
	"crypto/md5" //nolint:gosec // Nova's fingerprints are MD5
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"strings"
)

func (c *Cloud) keypair(q *call, name string) *record {
	return c.first("keypairs", "user and name", q.caller.userID+" "+name)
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
		reject(400, "Keypair data is invalid: failed to generate fingerprint")
	}
	return strings.ReplaceAll(fmt.Sprintf("% x", md5.Sum(blob)), " ", ":") //nolint:gosec // as above
}

func (c *Cloud) keypairRoutes(s *service) {
	c.newTable("keypairs").derive = func(r *record) []indexKey {
		return []indexKey{{"user and name", r.str("user_id") + " " + r.str("name")}}
	}
	view := func(q *call, r *record, more ...string) object {
		if q.minor >= 2 {
			more = append(more, "type")
		}
		return object{"keypair": pick(r.f, append(more, "name", "public_key", "fingerprint")...)}
	}
	named := func(q *call) *record {
		r := c.keypair(q, q.args[0])
		if r == nil {
			reject(404, "Keypair %s not found for user %s", q.args[0], q.caller.userID)
		}
		return r
	}
	s.on("GET /os-keypairs", func(q *call) (int, any) {
		records := c.where("keypairs", "project", q.caller.id)
		item := func(r *record) object { return view(q, r) }
		if q.minor < 35 {
			return 200, object{"keypairs": each(records, item)}
		}
		byName := func(a, b *record) int { return strings.Compare(a.str("name"), b.str("name")) }
		return c.listing(q, "keypairs", afterMarker(q, records, c.keypair(q, q.Query.Get("marker")), byName, 400), item)
	})
	s.on("GET /os-keypairs/*", func(q *call) (int, any) { return 200, view(q, named(q), "user_id", "created_at") })
	s.on("POST /os-keypairs", func(q *call) (int, any) {
		name := matches(`^[A-Za-z0-9 _-]{1,255}$`)
		if q.minor >= 92 {
			name = matches(`^[A-Za-z0-9 _@.-]{1,255}$`)
		}
		fields := schema{"name": {required, name, nil}, "public_key": {required, text(0, 65535), nil}, "type": {post, oneOf("ssh", "x509"), "ssh"}}
		in := merged(object{"type": "ssh"}, q.body("keypair", fields, post, map[string]int{"type": 2}))
		if c.exceeds(q.caller.id, "key_pairs", c.count("keypairs", "project", q.caller.id)+1) {
			reject(403, "Quota exceeded, too many key pairs.")
		}
		in["fingerprint"], in["user_id"], in["created_at"] = fingerprint(str(in["type"]), str(in["public_key"])), q.caller.userID, now(bareMicros)
		if c.keypair(q, str(in["name"])) != nil {
			reject(409, "Key pair '%s' already exists.", in["name"])
		}
		return map[bool]int{false: 200, true: 201}[q.minor >= 2], view(q, c.draft("keypairs", q.caller.id, in).save(), "user_id")
	})
	s.on("DELETE /os-keypairs/*", func(q *call) (int, any) {
		named(q).remove()
		return map[bool]int{false: 202, true: 204}[q.minor >= 2], nil
	})
}
