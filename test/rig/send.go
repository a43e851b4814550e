package rig

import (
	"net/http"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
)

// Send is ByHand for a request that needs a header, a microversion or another token. Only a GET has a reply.
func (p *Project) Send(r client.Request) (reply map[string]any) {
	p.T.Helper()
	var out any
	if r.Method == http.MethodGet {
		out = &reply
	}
	require.NoError(p.T, p.hand.Do(p.T.Context(), r, out), "%s %s", r.Method, r.Path)
	return reply
}
