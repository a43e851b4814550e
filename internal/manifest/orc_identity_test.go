package manifest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/resource"
)

func TestORCsKeystoneKindsMeanWhatTheirNativeTwinsDo(t *testing.T) {
	for _, c := range []struct{ kind, theirs, ours string }{
		{"Domain", "{name: Shops, description: text, enabled: false}", "{name: Shops, description: text, enabled: false}"},
		{"Project", "{name: Shop, description: text, domainRef: d, enabled: false, tags: [a]}", "{name: Shop, description: text, domain: d, enabled: false, tags: [a]}"},
		{
			"User", "{name: Ada, description: text, domainRef: d, defaultProjectRef: p, enabled: false, passwordRef: s}",
			"{name: Ada, description: text, domain: d, defaultProject: p, enabled: false, password: {secret: s, key: password}}",
		},
		{"Group", "{name: Staff, description: text, domainRef: d}", "{name: Staff, description: text, domain: d}"},
		{"Role", "{name: Auditor, description: text, domainRef: d}", "{name: Auditor, description: text, domain: d}"},
		{"RoleAssignment", "{roleRef: r, userRef: u, projectRef: p}", "{role: r, user: u, project: p}"},
		{"RoleAssignment", "{roleRef: r, groupRef: g, domainRef: d}", "{role: r, group: g, domain: d}"},
		{"Service", "{name: Bills, description: text, type: rating, enabled: false}", "{name: Bills, description: text, type: rating, enabled: false}"},
		{
			"Endpoint", "{serviceRef: s, description: text, interface: admin, url: 'https://bills.example.org', enabled: false}",
			"{service: s, description: text, interface: admin, url: 'https://bills.example.org', enabled: false}",
		},
	} {
		all := files{"a.yaml": orc(c.kind, "a", "resource: "+c.theirs), "b.yaml": native(c.kind, "b", c.ours)}.load(t, ".")
		assert.Equal(t, all[1].Spec, all[0].Spec, c.theirs)
	}
}

func TestAnORCApplicationCredentialHasAllRolesUnlessItNamesSome(t *testing.T) {
	const theirs, ours = "userRef: u, secretRef: s, ", "user: u, secretFrom: {secret: s, key: value}, "
	const same = "name: Backups, unrestricted: true, expiresAt: '2040-01-01T00:00:00Z', roleRefs: [r], accessRules: [{serviceRef: v, method: GET, path: /x}]"
	for fields, want := range map[string]string{"description: text": "description: text, allRoles: true", same: same} {
		all := files{
			"a.yaml": orc("ApplicationCredential", "a", "resource: {"+theirs+fields+"}"),
			"b.yaml": native("ApplicationCredential", "b", "{"+ours+want+"}"),
		}.load(t, ".")
		assert.Equal(t, all[1].Spec, all[0].Spec, fields)
	}
}

func TestAnORCApplicationCredentialIsNeverWidenedByAFieldThatWasEmptied(t *testing.T) {
	for _, emptied := range []string{"roleRefs: ", "roleRefs: []", "accessRules: ", "accessRules: []", "expiresAt: "} {
		got := files{"a.yaml": orc("ApplicationCredential", "a", "resource: {userRef: u, secretRef: s, "+emptied+"}")}.errors(".")
		field, _, _ := strings.Cut(emptied, ":")
		assert.Contains(t, got, "ApplicationCredential/a: "+field, emptied)
	}
	assert.Contains(t, files{"a.yaml": orc("ApplicationCredential", "a", "resource: {userRef: u}")}.errors("."), "needs secretRef")
}

func TestORCsKeystoneFiltersReferToOtherManifests(t *testing.T) {
	imported := func(kind, filter string) string {
		return orc(kind, "x", "managementPolicy: unmanaged\n  import: {filter: {"+filter+"}}") + "---\n"
	}
	all := files{"a.yaml": imported("Domain", "name: Shops, enabled: false") + imported("Project", "domainRef: x, notTags: [old]") +
		imported("User", "domainRef: x") + imported("Group", "domainRef: x") + imported("Role", "domainRef: x") +
		imported("RoleAssignment", "roleRef: x, userRef: x, groupRef: x, projectRef: x, domainRef: x") + imported("Service", "type: rating") +
		imported("Endpoint", "serviceRef: x, interface: public, url: 'https://bills.example.org'") + imported("ApplicationCredential", "userRef: x"),
	}.load(t, ".")
	_, problems := compose.Expand(all, compose.Clouds{Default: "openstack"})
	require.Empty(t, problems)

	references := 0
	for _, m := range all {
		for field, key := range m.Existing.Refs {
			assert.Equal(t, resource.Lower(key.Kind), field, m.Key)
			references++
		}
	}
	assert.Equal(t, 11, references)
	assert.Equal(t, map[string]string{"enabled": "false"}, all[0].Existing.Fields)
	assert.Equal(t, map[string]string{"interface": "public", "url": "https://bills.example.org"}, all[7].Existing.Fields)
}

func TestAnApplicationCredentialHasRoomForALongDescription(t *testing.T) {
	credential := func(length int) files {
		return files{"a.yaml": native("ApplicationCredential", "a", "{roles: [reader], description: "+strings.Repeat("x", length)+"}")}
	}
	assert.NotContains(t, credential(255).errors("."), "description")
	assert.Contains(t, credential(1020).errors("."), "shorten it")
}
