// Package compose turns manifests into the primitives that should exist. It checks them against each other, binds
// their references, and expands composites and parts. It is pure, and may assume that each manifest's spec has the
// type of its kind.
package compose

import (
	"slices"

	"github.com/osgitops/osgitops/internal/openstack"
	"github.com/osgitops/osgitops/internal/resource"
)

// MaxResources is the most that a revision may expand to.
const MaxResources = 50_000

// Catalog returns every kind. Those that are not Internal can be written as manifests.
func Catalog() resource.Catalog {
	catalog := append(openstack.Catalog(), machineKind(), machineGroupKind(), clusterKind(), secretKind(), outputKind())
	// The composites' floating IPs must be complete before addresses are shared out among all.
	addresses := catalog.Kind("FloatingIP")
	addresses.Prepare = slices.Insert(addresses.Prepare, 0, prepareAddresses)
	return catalog
}

// LeastResources returns how many resources a manifest of a kind stands for, at the least.
func LeastResources(kind string) int {
	if kind == "Machine" {
		return 4 // a machine, its server, a port and the port's attachment
	}
	return 1
}

// Clouds are the entries of clouds.yaml that manifests may name.
type Clouds struct {
	Default string
	// Aliases are further names of the default cloud.
	Aliases []string
	Extra   []string
	// Any allows every name, for when there is no host to ask.
	Any bool
}

// Key returns a manifest's key as its resources have it, with no name for the default cloud. Secrets are in no cloud, so that every
// cloud can use them, and nor are outputs.
func (c Clouds) Key(key resource.Key) resource.Key {
	if key.Cloud == c.Default || slices.Contains(c.Aliases, key.Cloud) || key.Kind == secretKindName || key.Kind == "Output" {
		key.Cloud = ""
	}
	return key
}

// Expand returns the resources that the manifests stand for, each after those that it is a part of, and all that is
// wrong with them. If any problem is an error, there are no resources. It does not change the manifests.
func Expand(manifests []*resource.Manifest, clouds Clouds) ([]*resource.Resource, resource.Problems) {
	x := newExpansion(clouds, len(manifests))
	for _, m := range manifests {
		x.addManifest(m)
	}
	x.expandComposites()
	x.checkRestores()
	for _, r := range x.resources {
		x.checkAndBind(r)
	}
	x.bindJumps()
	x.bindFormulas()
	x.addParts()
	if !x.full {
		x.checkTakeovers()
		x.checkSeeds()
		x.checkForwardings()
		x.checkPortNames()
		x.warnOfStraySubnets()
		links := x.links()
		x.checkExclusive(links)
		x.checkMarkerSize()
		x.addDependencies(links)
		x.checkTemporaryUsers()
		x.checkCycles()
	}
	errs, warnings := x.problems.Split()
	if len(errs) > 0 {
		return nil, slices.Concat(errs, warnings)
	}
	return x.resources, warnings
}
