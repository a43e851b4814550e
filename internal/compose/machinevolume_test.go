package compose_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/compose"
)

func TestAMistakeAboutVolumesGetsOneErrorThatSaysWhatToWrite(t *testing.T) {
	machine := func(entries string) string {
		return "Machine db spec: {flavor: f, image: i, network: {existing: n}, volumes: [" + entries + "]}"
	}
	server := func(fields string) string { return "Server db spec: {flavor: f, image: i, " + fields + "}" }
	const snapshot, data = "VolumeSnapshot old spec: {volume: db-data}", "Volume db-data spec: {size: 5}"
	for want, docs := range map[string][]string{
		"write attached: false in place of this line, and add the entry {name: restored, size: 5, snapshot: old}": {
			machine("{name: data, size: 5, snapshot: old}"), snapshot,
		},
		"add the entry {name: restored-2,":          {machine("{name: data, size: 5, snapshot: old}, {name: restored, size: 5}"), snapshot},
		"move this line to a new Volume":            {"Volume db-data spec: {size: 5, snapshot: old}", snapshot},
		"remove both from Git or neither":           {machine("{name: restored, size: 5, snapshot: old}"), snapshot},
		"remove this line; that keeps its data":     {machine("{name: restored, size: 5, snapshot: old}")},
		"keep only one of image, snapshot":          {"Volume a spec: {size: 5, image: i, backup: b}"},
		"a volume is filled from one source":        {machine("{name: data, size: 5, backup: b, sourceVolume: {existing: v}}")},
		"these wait for each other":                 {"Volume a spec: {size: 5, sourceVolume: a}"},
		"so it takes no size":                       {machine("{volume: db-data, size: 5}"), data},
		"name is required, unless the entry":        {machine("{size: 5}")},
		"size is required":                          {machine("{name: data}")},
		`volume "other" is not defined`:             {machine("{volume: other}")},
		"the server has volume db-data twice":       {machine("{name: data, size: 5}, {volume: db-data}")},
		"write one such as /dev/vdc":                {machine("{name: data, size: 5, device: vdc}")},
		"two volumes ask for the device /dev/vdc":   {machine("{name: a, size: 5, device: /dev/vdc}, {name: b, size: 5, device: /dev/vdc}")},
		"is not among the server's volumes":         {server("volumeDevices: [{volume: db-data, device: /dev/vdc}]"), data},
		"bootVolumeTag needs a volume to boot from": {server("bootVolumeTag: system")},
	} {
		manifests, problems := load(t, docs...)
		if len(problems) == 0 {
			_, problems = compose.Expand(manifests, hostClouds())
		}
		assert.Len(t, problems, 1, want)
		assert.Contains(t, problems.Error(), want)
	}
}
