package client

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/osgitops/osgitops/internal/resource"
)

const maxMessage = 600

// Error is a call that failed.
type Error struct {
	Service      Service
	Method, Path string
	Status       int // 0 if there was no reply
	RequestID    string
	Type         string // the service's name for the error, such as Neutron's "PortInUse"
	Message      string

	class resource.Class // if empty, it follows from the fields above
	own   bool           // the service answered, and not something in front of it
}

func (e *Error) Error() string {
	status := fmt.Sprint(e.Status)
	if e.RequestID != "" {
		status += ", " + e.RequestID
	}
	name := e.Service.Title()
	switch {
	case e.Status == 0:
		return fmt.Sprintf("%s did not answer %s %s: %s", name, e.Method, e.Path, e.Message)
	case e.Status < http.StatusBadRequest:
		return fmt.Sprintf("%s gave no usable answer to %s %s (%s): %s", name, e.Method, e.Path, status, e.Message)
	case e.Status >= http.StatusInternalServerError && e.Status != http.StatusNotImplemented:
		return fmt.Sprintf("%s failed (%s): %s", name, status, e.Message)
	}
	return fmt.Sprintf("%s refused it (%s): %s", name, status, e.Message)
}

// Class says what to do about the error.
func (e *Error) Class() resource.Class {
	if e.class != "" {
		return e.class
	}
	says := func(phrases ...string) bool {
		text := strings.ToLower(e.Type + " " + e.Message)
		return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(text, p) })
	}
	switch status := e.Status; {
	case status == http.StatusNotImplemented:
		return resource.Terminal
	case status < http.StatusMultipleChoices, status >= http.StatusInternalServerError:
		if isRead(e.Method) {
			return resource.Transient
		}
		return resource.Uncertain
	case status == http.StatusTooManyRequests, status == http.StatusRequestTimeout, status == http.StatusNotFound && !e.own:
		return resource.Transient
	case status == http.StatusRequestEntityTooLarge && e.own && e.Service != KeyManager,
		status == http.StatusForbidden && says("quota exceeded", "quota has been met", "exceeds quota", "is over a limit", "maximum number of"),
		status == http.StatusForbidden && says("quota reached"),
		status == http.StatusConflict && says("overquota", "quota exceeded"):
		return resource.Waiting
	case status == http.StatusConflict && e.Service == LoadBalancer && says("immutable", "pending_"),
		status == http.StatusConflict && e.Service == Compute && says("task_state", "vm_state building", "vm_state resized", "is not ready"),
		status == http.StatusConflict && says("securitygroupdefaultalreadyexists"):
		return resource.Transient
	case status == http.StatusConflict && says("inuse", "in use", "alreadyallocated", "alreadyassociated", "generationfailure", "is locked"),
		// Cinder, and Nova for it, say "in use" with a 400.
		status == http.StatusBadRequest && (e.Service == Volume || e.Service == Compute) &&
			says("status must be", "already attached", "still in use", "dependent snapshots"),
		status == http.StatusBadRequest && says("externalipaddressexhausted"):
		return resource.Waiting
	}
	return resource.Terminal
}

// IsNotFound reports whether the service itself said that the object does not exist. A proxy's 404 does not count.
func IsNotFound(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Status == http.StatusNotFound && e.own
}

// Status is the HTTP status of a failed call, or 0.
func Status(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Status
	}
	return 0
}

func isRead(method string) bool { return method == http.MethodGet || method == http.MethodHead }

func (r reply) succeeded() bool { return r.err == nil && r.status/100 == 2 }

func (r reply) requestID() string {
	return cmp.Or(r.header.Get("X-Openstack-Request-Id"), r.header.Get("X-Compute-Request-Id"))
}

// newError describes a reply that is no success, without the secrets that the request carried.
func newError(service Service, method, path string, r reply, secrets []string) *Error {
	e := &Error{Service: service, Method: method, Path: path, Status: r.status, RequestID: r.requestID()}
	switch {
	case r.err != nil:
		e.Message = r.err.Error()
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](r.err)
		if untrusted || errors.Is(r.err, http.ErrSchemeMismatch) {
			e.class = resource.Terminal
		} else if !r.connected {
			e.class = resource.Transient
		}
	case r.status/100 == 3:
		e.Message = "a redirect that is not followed; correct the service's address"
		if to, err := url.Parse(r.header.Get("Location")); err == nil && to.Host != "" {
			e.Message = fmt.Sprintf("a redirect to %s://%s that is not followed; correct the service's address", to.Scheme, to.Host)
		}
	default:
		e.Type, e.Message, e.own = parseFault(service, r.body)
		e.own = e.own || e.RequestID != ""
		e.Message = cmp.Or(strings.TrimSpace(e.Message), http.StatusText(r.status))
		if !e.own && r.status == http.StatusNotFound {
			e.Message = fmt.Sprintf("a proxy answered %s %s in its place: %s", method, path, e.Message)
		}
	}
	e.Type, e.Message, e.RequestID = printable(e.Type, secrets), printable(e.Message, secrets), printable(e.RequestID, secrets)
	e.class = e.Class()
	return e
}

var markup = regexp.MustCompile(`(?is)<head>.*?</head>|<(?:script|style)\b.*?</(?:script|style)>|</?[a-z!][^>]*>`)

// parseFault reads an error's body, and reports whether it has the shape that this service gives its errors.
func parseFault(service Service, body []byte) (kind, message string, own bool) {
	type fault struct{ Type, Message, Title, Faultstring, Description string }
	var flat fault
	var fields map[string]json.RawMessage
	if json.Unmarshal(body, &fields) != nil {
		return "", plainText(string(body)), false
	}
	_ = json.Unmarshal(body, &flat) // A field of another type is left empty.
	switch {
	case flat.Faultstring != "":
		return "", flat.Faultstring, service == LoadBalancer
	case flat.Description != "" && service == KeyManager:
		return "", flat.Description, flat.Title != ""
	case service == DNS && fields["errors"] != nil: // Designate lists what its schema refuses, and has no message of its own then
		var reasons []string
		for _, reason := range gjson.GetBytes(body, "errors.errors.#.message").Array() {
			reasons = append(reasons, reason.String())
		}
		return flat.Type, strings.Join(reasons, "; "), flat.Type != ""
	case flat.Message != "":
		return "", plainText(flat.Message), service == Image && flat.Title != ""
	}
	for name, raw := range fields {
		var f fault
		if json.Unmarshal(raw, &f.Message) == nil && name == "NeutronError" {
			return "", f.Message, service == Network
		}
		f = (fault{})
		if json.Unmarshal(raw, &f) != nil || f.Message == "" {
			continue
		}
		switch name {
		case "NeutronError":
			return f.Type, f.Message, service == Network
		case "error":
			return "", f.Message, service == Identity && f.Title != ""
		}
		return name, f.Message, (service == Compute || service == Volume) && (name == "itemNotFound" || name == "overLimit")
	}
	return "", "", false
}

func plainText(page string) string { return html.UnescapeString(markup.ReplaceAllString(page, " ")) }

// printable makes a server's text one short line, with no secrets and nothing that steers a terminal.
func printable(text string, secrets []string) string {
	for _, secret := range secrets {
		text = strings.NewReplacer(secret, "[hidden]", url.QueryEscape(secret), "[hidden]").Replace(text)
	}
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	if len(text) > maxMessage {
		text = text[:maxMessage] + "…"
	}
	return strings.ToValidUTF8(text, "")
}
