package manifest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnEmptiedLimitIsAnError(t *testing.T) {
	for spec, path := range map[string]string{
		"quota: VALUE":                                            "quota",
		"quota: {compute: VALUE}":                                 "quota.compute",
		"quota: {compute: {cores: VALUE, ram: 1}}":                "quota.compute.cores",
		"quota: {network: {floatingIPs: VALUE}}":                  "quota.network.floatingIPs",
		"quota: {volume: {types: VALUE}}":                         "quota.volume.types",
		"quota: {volume: {types: [{name: a, gigabytes: VALUE}]}}": "quota.volume.types[0].gigabytes",
		"quota: {loadBalancer: {pools: VALUE}}":                   "quota.loadBalancer.pools",
		"quota: {dns: {zones: VALUE}}":                            "quota.dns.zones",
		"quota: {share: {shares: VALUE}}":                         "quota.share.shares",
		"quota: {unified: VALUE}":                                 "quota.unified",
	} {
		for _, blank := range []string{"", "null", `""`} {
			text := native("Project", "it", "{"+strings.Replace(spec, "VALUE", blank, 1)+"}")
			assert.Contains(t, files{"a.yaml": text}.errors("."), path+widens, text)
		}
	}
}

func TestAQuotaThatCannotBeMeantIsAnError(t *testing.T) {
	for quota, message := range map[string]string{
		"compute: {cores: -2}":              "-2 is less than the minimum of -1",
		"loadBalancer: {pools: 2000000001}": "more than the maximum",
		"compute: {ram: 128G}":              "ram",
		"compute: {core: 1}":                `did you mean "cores"`,
		"volume: {types: [{name: ssd}]}":    `the volume type "ssd" has no limit`,
		"volume: {types: [{name: a, volumes: 1}, {name: a, volumes: 2}]}":                     `the volume type "a" is listed twice`,
		"unified: [{service: compute, resource: servers, limit: }]":                           "limit is required",
		"unified: [{service: a, resource: b, limit: 1}, {service: a, resource: b, limit: 0}]": `the limit "b" of a is listed twice`,
	} {
		assert.Contains(t, files{"a.yaml": native("Project", "it", "{quota: {"+quota+"}}")}.errors("."), message, quota)
	}
}

func TestAnAggregateThatNovaWouldRefuseIsAnError(t *testing.T) {
	for spec, message := range map[string]string{
		"availabilityZone: 'a:b'":          "has a colon",
		"hosts: ['a b']":                   "is not a host's name",
		"hosts: ":                          "hosts" + widens,
		"metadata: {availability_zone: a}": "is reserved",
	} {
		assert.Contains(t, files{"a.yaml": native("HostAggregate", "it", "{"+spec+"}")}.errors("."), message, spec)
	}
}
