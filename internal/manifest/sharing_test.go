package manifest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAListOfProjectsOrASegmentThatCannotBeMeantIsAnError(t *testing.T) {
	const private = "vcpus: 1, ram: 1, isPublic: false, "
	for _, c := range []struct{ kind, spec, want string }{
		{"Flavor", "vcpus: 1, ram: 1, projects: []", "add isPublic: false"},
		{"VolumeType", "isPublic: true, projects: [{existing: a}]", "add isPublic: false"},
		{"Flavor", private + "projects: ", "projects" + widens},
		{"Flavor", private + `projects: [{existing: "*"}]`, "* is none"},
		{"Flavor", private + `projects: [{existing: {id: "a/b"}}]`, "is not a project's ID"},
		{"Image", "visibility: community, sharedWith: []", "every project may use a community image"},
		{"Image", "visibility: private, sharedWith: [{project: {existing: a}}]", "a private image cannot be shared"},
		{"Image", "sharedWith: ", "sharedWith" + widens},
		{"ImageAcceptance", "image: {existing: debian-12}", "give the ID of the one to accept"},
		{"SecurityGroup", "sharedWith: ", "sharedWith" + widens},
		{"SecurityGroup", "sharedWith: [{}]", "project is required"},
		{"SecurityGroup", `sharedWith: [{project: {existing: {id: "*"}}}]`, "* is none"},
		{"Network", `sharedWith: [{project: {existing: "*"}}]`, "* is none"},
		{"Network", "sharedWith: [{project: {existing: a}, access: }]", "access" + widens},
		{"Network", "external: false, sharedWith: [{project: {existing: a}, access: external}]", "remove external: false"},
		{"Network", "provider: ", "provider" + widens},
		{"Network", "provider: {}", "type is required"},
		{"Network", "provider: {type: vlan, segmentationID: 7}", "needs physicalNetwork"},
		{"Network", "provider: {type: geneve, physicalNetwork: a}", "remove physicalNetwork"},
		{"Network", "provider: {type: flat, physicalNetwork: a, segmentationID: 7}", "remove segmentationID"},
		{"Network", "provider: {type: vlan, physicalNetwork: a, segmentationID: 4095}", "at most 4094"},
		{"Network", "segments: [{type: vlan, physicalNetwork: a}]", "needs its segmentationID"},
		{"Network", "provider: {type: flat, physicalNetwork: a}, segments: [{type: vlan, physicalNetwork: a, segmentationID: 7}]", "only one there"},
	} {
		assert.Contains(t, files{"a.yaml": native(c.kind, "it", "{"+c.spec+"}")}.errors("."), c.want, c.spec)
	}
}

func TestAnEmptyListOfProjectsIsRenderedAsOne(t *testing.T) {
	repository := files{"a.yaml": native("Network", "it", "{sharedWith: []}")}
	require.Empty(t, repository.errors("."))
	assert.Contains(t, render(t, repository.load(t, ".")), "sharedWith: []")
}
