package manifest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnEmptiedConditionOrListOfGroupsOfABalancerIsAnError(t *testing.T) {
	route := func(condition string) string {
		return "listeners: [{port: 80, protocol: HTTP, routes: [{host: a.test, members: [], " + condition + "}]}]"
	}
	for path, spec := range map[string]string{
		"listeners[0].routes[0].pathPrefix": route(`pathPrefix: ""`),
		"listeners[0].routes[0].path":       route("path: null"),
		"headers":                           route("headers: {}"),
		"listeners[0].routes[0].rules":      route("rules: []"),
		"securityGroups":                    "securityGroups: []",
	} {
		errs := files{"a.yaml": native("LoadBalancer", "it", "{subnet: {existing: a}, "+spec+"}")}.errors(".")
		assert.Contains(t, errs, "LoadBalancer/it: "+path+widens, spec)
	}
}
