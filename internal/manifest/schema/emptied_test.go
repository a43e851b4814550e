package schema_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheSchemaRefusesAnEmptiedValueThatWidensAccess(t *testing.T) {
	compiled := compile(t)
	for text, valid := range map[string]bool{
		"kind: SecurityGroup\nspec: {rules: []}":                         true,
		"kind: SecurityGroup\nspec: {rules: [{remoteIPPrefix: '::/0'}]}": true,
		"kind: Port\nspec: {network: a, securityGroups: []}":             true,
		"kind: Cluster\nspec: {api: {floatingIP: false}}":                true,

		"kind: SecurityGroup\nspec: {rules: [{}]}":                             false,
		"kind: SecurityGroup\nspec: {rules: [{remoteIPPrefix: []}]}":           false,
		"kind: SecurityGroup\nspec: {rules: [{remoteIPPrefix: ['']}]}":         false,
		"kind: SecurityGroup\nspec: {rules: [{remoteIPPrefix: }]}":             false,
		"kind: SecurityGroup\nspec: {rules: [{ports: ''}]}":                    false,
		"kind: SecurityGroup\nspec: {rules: [{protocol: ''}]}":                 false,
		"kind: SecurityGroup\nspec: {rules: [{remoteGroup: ''}]}":              false,
		"kind: LoadBalancer\nspec: {listeners: [{port: 1, allowedCIDRs: []}]}": false,
		"kind: LoadBalancer\nspec: {floatingIP: ''}":                           false,
		"kind: Cluster\nspec: {api: }":                                         false,
		"kind: Port\nspec: {network: a, securityGroups: }":                     false,
	} {
		err := compiled.Validate(documents(t, []byte("apiVersion: osgitops/v1\nmetadata: {name: a}\n"+text))[0])
		assert.Equal(t, valid, err == nil, "%s: %v", text, err)
	}
}
