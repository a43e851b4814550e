package rig

import (
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
)

// HasService reports whether the cloud's catalog has a service.
func (p *Project) HasService(service client.Service) bool {
	p.T.Helper()
	has, err := p.hand.Has(p.T.Context(), service)
	require.NoError(p.T, err)
	return has
}

// NeedsService skips the test on the Zed lab if that lacks the service. Anywhere else, the lack fails the test.
func (p *Project) NeedsService(service client.Service) {
	p.T.Helper()
	p.needs(service.Title(), p.HasService(service))
}

// NeedsExtension is NeedsService for an extension of Neutron.
func (p *Project) NeedsExtension(alias string) {
	p.T.Helper()
	has, err := p.hand.HasExtension(p.T.Context(), alias)
	require.NoError(p.T, err)
	p.needs("Neutron's extension "+alias, has)
}

func (p *Project) needs(what string, has bool) {
	p.T.Helper()
	if !has && OnZed() && p.Sim == nil {
		p.T.Skipf("the Zed lab lacks %s", what)
	}
	require.True(p.T, has, "the cloud lacks %s", what)
}
