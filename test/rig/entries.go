package rig

import (
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack"
	"github.com/osgitops/osgitops/internal/openstack/client"
)

// AddCloud lets manifests say `cloud: name`, as --extra-cloud does, and leads that to an entry of a clouds.yaml.
// The empty name is the default cloud's.
func (p *Project) AddCloud(name, cloudsFile, entry string) {
	p.T.Helper()
	options := client.Options{Name: entry, File: cloudsFile, Getenv: func(string) string { return "" }}
	options.Observe = func(service client.Service, method string, _ int, _ time.Duration) {
		p.requests.Add(1)
		if isWrite(service, method) {
			p.writes.Add(1)
		}
	}
	if p.Sim != nil {
		options.RetryDelay = time.Millisecond
	}
	api, err := client.New(options)
	require.NoError(p.T, err)
	p.Clouds[name] = openstack.Connect(api)
}

// InCloud returns manifests that Doc wrote, each with `cloud: name`.
func InCloud(name string, docs ...string) string {
	return strings.ReplaceAll(strings.Join(docs, ""), "\nmetadata: ", "\ncloud: "+name+"\nmetadata: ")
}
