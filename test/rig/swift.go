package rig

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
)

// Swift is ByHand for the object store, which speaks in headers. The path is below the account, and escaped.
func (p *Project) Swift(method, path string, header map[string]string) client.Reply {
	p.T.Helper()
	request := client.Request{Service: client.ObjectStore, Method: method, Header: header}
	path, query, _ := strings.Cut(path, "?")
	request.Path, request.AtRoot = path, path == ""
	request.Query, _ = url.ParseQuery(query)
	var reply client.Reply
	keep := func(r client.Reply) error {
		reply = r
		return nil
	}
	require.NoError(p.T, p.hand.Exchange(p.T.Context(), request, keep), "%s %s", method, path)
	return reply
}

// accountEntries lists the project's containers.
func (p *Project) accountEntries() (entries []any) {
	p.T.Helper()
	require.NoError(p.T, json.Unmarshal(p.Swift(http.MethodGet, "?format=json", nil).Body, &entries))
	return entries
}
