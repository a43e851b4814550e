package core

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
)

func isFourBytes(r rune) bool { return r > 0xFFFF }

// HoldsFourBytes reports whether a value has such a character in a key or a text that a database would store as it is.
func HoldsFourBytes(v any) bool {
	for key, value := range attr.Obj(v) {
		if strings.HasSuffix(key, ":scheduler_hints") || key == "binding:profile" { // both are stored as escaped JSON
			continue
		}
		if HoldsFourBytes(key) || HoldsFourBytes(value) {
			return true
		}
	}
	return strings.ContainsFunc(attr.Str(v), isFourBytes) || slices.ContainsFunc(attr.List(v), HoldsFourBytes)
}

// Unstorable reports whether the call's body holds a character that the cloud's databases cannot store.
func (c *Cloud) Unstorable(q *Call) bool {
	if c.Options.FourByteText || q.Method == http.MethodGet {
		return false
	}
	var body any
	return json.Unmarshal(q.Body, &body) == nil && HoldsFourBytes(body)
}

// RefuseUnstorable answers 500 to such a body, as most services do.
func (c *Cloud) RefuseUnstorable(q *Call) {
	if c.Unstorable(q) {
		Refuse(500, "HTTPInternalServerError", "Request Failed: internal server error while processing your request.")
	}
}
