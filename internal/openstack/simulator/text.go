package simulator

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

func isFourBytes(r rune) bool { return r > 0xFFFF }

// holdsFourBytes reports whether a value has such a character in a key or a text that a database would store as it is.
func holdsFourBytes(v any) bool {
	for key, value := range obj(v) {
		if strings.HasSuffix(key, ":scheduler_hints") || key == "binding:profile" { // both are stored as escaped JSON
			continue
		}
		if holdsFourBytes(key) || holdsFourBytes(value) {
			return true
		}
	}
	return strings.ContainsFunc(str(v), isFourBytes) || slices.ContainsFunc(list(v), holdsFourBytes)
}

// unstorable reports whether the call's body holds a character that the cloud's databases cannot store.
func (c *Cloud) unstorable(q *call) bool {
	if c.options.FourByteText || q.Method == http.MethodGet {
		return false
	}
	var body any
	return json.Unmarshal(q.Body, &body) == nil && holdsFourBytes(body)
}

// checkStorable refuses a character of four bytes in the way of each service.
func (c *Cloud) checkStorable(q *call) {
	body := object{}
	if q.Service == Compute || q.Service == Volume {
		_ = json.Unmarshal(q.Body, &body) // the handler refuses what does not parse
	}
	for _, key := range []string{"server", "flavor", "server_group"} {
		if holdsFourBytes(pick(obj(body[key]), "name", "description")) {
			reject(400, "Invalid input for field/attribute name or description. It must be printable characters.")
		}
	}
	if holdsFourBytes(obj(body["volume_type"])["description"]) {
		reject(400, "Invalid input for field/attribute description. It must be printable characters.")
	}
	switch {
	case q.Service == Identity || !c.unstorable(q):
	case q.Service == Image:
		reject(400, "Param values can't contain 4 byte Unicode.")
	case q.Method == http.MethodPost && has(body, "server"): // accepted, and never built
	default:
		refuse(500, "HTTPInternalServerError", "Request Failed: internal server error while processing your request.")
	}
}
