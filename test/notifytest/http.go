// Package notifytest gives tests an HTTP server and a mail server on loopback that keep the notifications they get.
package notifytest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Secret is a webhook's secret, as the file of URLs has it.
const Secret = "whsec_c2VjcmV0L29mK3RoZS10ZXN0cz8+Pj4/Pz8h"

// Request is one that a Hook got.
type Request struct {
	Method, URI string
	Header      http.Header
	Body        []byte
}

// Field returns a field of the JSON body, or nil.
func (r Request) Field(name string) any {
	var body map[string]any
	_ = json.Unmarshal(r.Body, &body) // any other body has no fields
	return body[name]
}

// Hook is an HTTP server that takes every request, unless it is told otherwise.
type Hook struct {
	// URL has the scheme, the address and the port.
	URL string

	mu     sync.Mutex
	answer func(http.ResponseWriter, Request) (taken bool)
	tries  int
	taken  []Request
}

// NewHook starts a server that ends with the test.
func NewHook(t *testing.T) *Hook {
	h := &Hook{}
	server := httptest.NewServer(http.HandlerFunc(h.serve))
	t.Cleanup(server.Close)
	h.URL = server.URL
	return h
}

// Webhook is the line that has signed events sent to the server.
func (h *Hook) Webhook() string { return "webhook+" + h.URL + "/hidden-path#secret=" + Secret }

// Answer has a function answer each request, and say whether it counts as taken. With nil, all are taken again.
func (h *Hook) Answer(answer func(http.ResponseWriter, Request) (taken bool)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.answer = answer
}

// Refuse has the server answer with a status code, and repeat the request's path as many servers do.
func (h *Hook) Refuse(code int) {
	h.Answer(func(w http.ResponseWriter, r Request) bool {
		http.Error(w, "cannot serve "+r.URI, code)
		return false
	})
}

func (h *Hook) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	request := Request{Method: r.Method, URI: r.RequestURI, Header: r.Header, Body: body}
	h.mu.Lock()
	h.tries++
	answer := h.answer
	h.mu.Unlock()
	if answer == nil || answer(w, request) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.taken = append(h.taken, request)
	}
}

// Tries counts all requests, taken or not.
func (h *Hook) Tries() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.tries
}

// Taken returns the requests that were taken, in their order.
func (h *Hook) Taken() []Request {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.taken)
}

// Fields returns one field of each request that was taken.
func (h *Hook) Fields(name string) (values []any) {
	for _, request := range h.Taken() {
		values = append(values, request.Field(name))
	}
	return values
}
