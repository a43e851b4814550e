package client

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/resource"
)

// routes answers each path with its body, and others with a proxy's 404.
func routes(bodies map[string]string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if body, ok := bodies[r.URL.Path]; ok {
			answer(200, body)(w, r)
		} else {
			http.NotFound(w, r)
		}
	}
}

func TestAMicroversionIsSentHopefullyAndLoweredOnceRefused(t *testing.T) {
	f := newFake(t, func(w http.ResponseWriter, r *http.Request) {
		asked, _ := parseVersion(strings.TrimPrefix(r.Header.Get("OpenStack-API-Version"), "compute "))
		switch {
		case r.URL.Path == "/nova/":
			answer(200, `{"versions":[{"id":"v2.0","version":""},{"id":"v2.1","version":"2.60"}]}`)(w, r)
		case asked > 2*minors+60:
			w.WriteHeader(http.StatusNotAcceptable)
		default:
			answer(200, fmt.Sprintf(`{"got":%q}`, asked))(w, r)
		}
	})
	c := f.client()
	for _, step := range []struct {
		need, prefer, sent string
		requests           int
	}{{"", "2.9", "2.9", 1}, {"2.42", "2.79", "2.60", 4}, {"", "2.100", "2.60", 5}, {"2.42", "2.9", "2.42", 6}} {
		var out struct{ Got string }
		require.NoError(t, c.Do(t.Context(), Request{Service: Compute, Method: "POST", Path: "servers", Version: step.need, Prefer: step.prefer}, &out))
		assert.Equal(t, step.sent, out.Got)
		assert.Len(t, f.seen(), step.requests)
	}
	for _, c := range []*Client{c, f.client()} {
		err := c.Do(t.Context(), Request{Service: Compute, Path: "servers", Version: "2.64"}, nil)
		require.EqualError(t, err, "this needs version 2.64 of Nova's API, and the cloud has only 2.60")
		assert.Equal(t, resource.Terminal, resource.ClassOf(err))
	}
}

func TestCapabilitiesAreFetchedOnceAndAFailureIsNotANo(t *testing.T) {
	f := newFake(t, inTurn(answer(403, ""), routes(map[string]string{
		"/neutron/v2.0/extensions": `{"extensions":[{"alias":"trunk"}]}`,
		"/octavia/":                `{"versions":[{"id":"v2.9"},{"id":"v2.12"},{"id":"v2.0"}]}`,
		"/cinder/v3/":              `{"versions":[{"id":"v3.0","version":"3.70"}]}`,
	})))
	c := f.loggedIn()
	_, err := c.HasExtension(t.Context(), "trunk")
	require.Error(t, err)
	is := func(yes bool, err error) bool { assert.NoError(t, err); return yes }
	together(10, func() {
		assert.True(t, is(c.HasExtension(t.Context(), "trunk")))
		assert.False(t, is(c.HasExtension(t.Context(), "dns")))
		assert.True(t, is(c.Supports(t.Context(), LoadBalancer, "2.12")))
		assert.False(t, is(c.Supports(t.Context(), LoadBalancer, "2.13")))
		assert.True(t, is(c.Supports(t.Context(), Volume, "3.8")))
	})
	assert.Len(t, f.seen(), 5)
	require.ErrorContains(t, c.Do(t.Context(), Request{Service: LoadBalancer, Path: "x", Version: "2.20"}, nil), "has only 2.12")
}

func TestQuotasComeFromEachServiceThatWillSay(t *testing.T) {
	quotas, err := newFake(t, routes(map[string]string{
		"/nova/v2.1/limits":               `{"limits":{"absolute":{"maxTotalCores":64,"totalCoresUsed":60,"maxTotalRAMSize":1}}}`,
		"/neutron/v2.0/quotas/p1/details": `{"quota":{"port":{"limit":-1,"used":3,"reserved":1}}}`,
		"/octavia/v2/lbaas/quotas/p1":     `{"quota":{"load_balancer":5}}`,
		"/octavia/v2/lbaas/loadbalancers": `{"loadbalancers":[{"id":"a"}]}`,
	})).client().Quotas(t.Context())
	require.NoError(t, err)
	assert.Equal(t, map[string]resource.Quota{"cores": {Limit: 64, Used: 60}, "port": {Limit: -1, Used: 4}, "loadbalancer": {Limit: 5, Used: 1}}, quotas)
}
