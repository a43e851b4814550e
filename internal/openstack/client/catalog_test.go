package client

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCallsGoToTheVersionedRootOfTheChosenEndpoint(t *testing.T) {
	for _, tc := range []struct {
		service       Service
		setting, want string
		catalog       []string
	}{
		{Compute, "", "/v2.1", []string{"compute URL"}},
		{Compute, "", "/c/v2.1/p1", []string{"compute URL/c/v2/p1/"}},
		{Network, "", "/v2.0", []string{"network URL/v2.0/"}},
		{Image, "", "/v1/glance/v2", []string{"image URL/v1/glance/v2"}},
		{LoadBalancer, "", "/lb/v2", []string{"load-balancer URL/lb/"}},
		{Volume, "", "/v3", []string{"block-storage URL/v3"}},
		{Volume, "", "/volume/v3/p1", []string{"block-storage URL/volume"}},
		{Volume, "", "/new/v3/p1", []string{"volume URL/old/v1/p1", "volumev3 URL/new/v3/p1"}},
		{Network, "region_name: two", "/b/v2.0", []string{"network URL/a one public", "network URL/b two public"}},
		{Network, "endpoint_type: internalURL", "/b/v2.0", []string{"network URL/a", "network URL/b RegionOne internal"}},
		{Network, "network_interface: admin", "/b/v2.0", []string{"network URL/a", "network URL/b RegionOne admin"}},
		{Volume, "block_storage_endpoint_override: URL/own/v3/%(project_id)s", "/own/v3/p1", []string{"volumev3 URL/v3"}},
	} {
		f := newFake(t, ok)
		f.catalog = catalogOf(tc.catalog...)
		f.write(password, strings.Replace(tc.setting, " URL", " "+f.URL, 1))
		require.NoError(t, f.client().Do(t.Context(), Request{Service: tc.service, Path: "x"}, nil), tc)
		assert.Equal(t, []string{"GET " + tc.want + "/x"}, f.seen())
	}
}

func TestAMissingServiceIsToldApartFromAWrongSetting(t *testing.T) {
	f := newFake(t, ok)
	f.catalog = catalogOf("network URL/a one public", "network URL/b two public", "compute URL one internal")
	c := f.loggedIn()
	has, err := c.Has(t.Context(), Volume)
	require.NoError(t, err)
	assert.False(t, has)
	require.ErrorIs(t, c.Do(t.Context(), Request{Service: Volume, Path: "volumes"}, nil), ErrNoService)

	_, err = c.Has(t.Context(), Network)
	require.ErrorContains(t, err, "Neutron is in several regions; set region_name to one of: one, two")
	_, err = c.Has(t.Context(), Compute)
	require.ErrorContains(t, err, "Nova has no public endpoint; set interface to one of: internal")

	f.write(password, "region_name: One")
	_, err = c.Login(t.Context())
	require.ErrorContains(t, err, `no services in region "One"; set region_name to one of: one, two`)
}

func TestRegionsThatShareOneURLNeedNoChoice(t *testing.T) {
	f := newFake(t, ok)
	f.catalog = catalogOf("network URL/a two public", "network URL/a one public", "object-store URL/swift another public")
	session, err := f.client().Login(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "one", session.Region)
}
