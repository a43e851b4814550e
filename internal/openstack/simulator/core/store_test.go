package core

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestACollectionMustSayHowItIsCountedOrWhyItIsNot(t *testing.T) {
	for name, census := range map[string]Census{
		"nothing":             {},
		"no key":              {Path: "zones"},
		"no path":             {Key: "zones"},
		"both listed and not": {Path: "zones", Key: "zones", Exemption: "they belong to no project"},
	} {
		cloud := New(Options{})
		service := cloud.Register(&Service{Name: "dns"})
		const message = "simulator: the census of zones needs either a Path and a Key, or an Exemption"
		assert.PanicsWithValue(t, message, func() { service.NewTable("zones", census) }, name)
		assert.Empty(t, cloud.Tables(), name)
	}
}

func TestOneCollectionCannotHideAnotherOfTheSameName(t *testing.T) {
	cloud := New(Options{})
	census := Census{Path: "snapshots", Key: "snapshots"}
	cloud.Register(&Service{Name: "volume"}).NewTable("snapshots", census)
	assert.Panics(t, func() { cloud.Register(&Service{Name: "share"}).NewTable("snapshots", census) })
	assert.Equal(t, "volume", cloud.Tables()["snapshots"].Census().Service)
}
