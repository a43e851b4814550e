package barbican

import (
	"encoding/base64"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

// maxPayload is the default limit of a payload as it is sent.
const maxPayload = 20000

func (s *Service) secrets() collection {
	return collection{s, "secrets", "secrets", "secret_ref", "Secret"}
}

func (s *Service) addSecrets() {
	s.secrets().serve("name", "secret_type")
	s.On("POST /secrets", s.createSecret)
	s.On("GET /secrets/*/metadata", func(q *core.Call) (int, any) {
		return 200, object{"metadata": s.secrets().find(q, q.Args[0]).Hidden["metadata"]}
	})
	s.On("POST /secrets/*/metadata", func(q *core.Call) (int, any) { return 201, s.setEntry(q, false) })
	s.On("PUT /secrets/*/metadata/*", func(q *core.Call) (int, any) { return 200, s.setEntry(q, true) })
}

// createSecret drops the attributes that it does not know, metadata among them.
func (s *Service) createSecret(q *core.Call) (int, any) {
	in := attr.Merged(object{"name": nil, "mode": nil, "algorithm": nil, "expiration": nil, "secret_type": "opaque"}, q.JSON())
	for _, name := range []string{"name", "mode", "algorithm"} {
		if reason := schema.Nullable(schema.ShortText)(in[name]); reason != "" {
			core.Reject(400, "Provided object does not match schema 'Secret': %s. Invalid property: '%s'", reason, name)
		}
	}
	payload := attr.Str(in["payload"])
	if len(payload) > maxPayload {
		core.Reject(413, "Secret creation issue seen - Provided information too large to process")
	}
	if in["payload_content_type"] == "application/octet-stream" {
		if _, err := base64.StdEncoding.DecodeString(payload); err != nil || in["payload_content_encoding"] != "base64" {
			core.Reject(400, "Provided object does not match schema 'Secret': Invalid payload for payload_content_encoding. Invalid property: 'payload'")
		}
	} else {
		payload = base64.StdEncoding.EncodeToString([]byte(payload))
	}
	if limit := s.Quota(q.Caller.ID, "secrets"); limit >= 0 && s.Count("secrets", "project", q.Caller.ID) >= limit {
		core.Reject(403, "Quota reached for project %s. Only %d secrets are allowed.", q.Caller.ID, limit)
	}
	return s.secrets().store(q, attr.Pick(in, "name", "mode", "algorithm", "expiration", "secret_type"), object{"payload": payload, "metadata": object{}})
}

// setEntry adds an entry of metadata, or changes one.
func (s *Service) setEntry(q *core.Call, mustExist bool) object {
	r, in := s.secrets().find(q, q.Args[0]), q.JSON()
	key, metadata := attr.Str(in["key"]), attr.Obj(r.Hidden["metadata"])
	switch exists := attr.Has(metadata, key); {
	case schema.ShortText(in["key"]) != "" || schema.ShortText(in["value"]) != "":
		core.Reject(400, "Provided object does not match schema 'SecretMetadatum'")
	case mustExist && !exists:
		core.Reject(404, "Secret metadata not found.")
	case !mustExist && exists:
		core.Reject(409, "Conflict. Key in request is already in the secret metadata")
	}
	r.Hidden["metadata"] = attr.Merged(metadata, object{key: in["value"]})
	return attr.Pick(in, "key", "value")
}

// Payload returns the content of the secret that a URL names, as another service reads it. It is nil if the project has no such secret.
func (s *Service) Payload(project, url string) []byte {
	r := s.secrets().named(project, url)
	if r == nil {
		return nil
	}
	payload, _ := base64.StdEncoding.DecodeString(attr.Str(r.Hidden["payload"])) // its create has checked it
	return payload
}
