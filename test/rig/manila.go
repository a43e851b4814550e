package rig

import (
	"encoding/json"
	"net/url"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
)

// Manila is ByHand with a microversion that has access rules and the recycle bin. It returns nil for a reply with no body.
func (p *Project) Manila(method, path string, body any) (reply map[string]any) {
	p.T.Helper()
	request := client.Request{Service: client.Share, Method: method, Body: body, Version: "2.69"}
	path, query, _ := strings.Cut(path, "?")
	request.Path = path
	request.Query, _ = url.ParseQuery(query)
	decode := func(r client.Reply) error {
		if len(r.Body) == 0 {
			return nil
		}
		return json.Unmarshal(r.Body, &reply)
	}
	require.NoError(p.T, p.hand.Exchange(p.T.Context(), request, decode), "%s %s", method, path)
	return reply
}
