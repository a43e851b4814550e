package manifest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestABadUserGroupOrRoleSaysWhereAndWhatToDo(t *testing.T) {
	const ann = "role: member, user: {existing: ann}"
	for _, c := range []struct{ kind, spec, message string }{
		{"User", "password: horse", "password must come from a Secret"},
		{"User", "enabled: ", "enabled" + widens},
		{"User", `name: " ann"`, "begins or ends with a space"},
		{"Group", "members: ", "members" + widens},
		{"Project", "roles: ", "roles" + widens},
		{"Project", "roles: [{role: member}]", "give either user or group"},
		{"RoleAssignment", ann + ", group: {existing: staff}, system: true", "give either user or group"},
		{"RoleAssignment", ann, "give one of project, domain and system"},
		{"RoleAssignment", ann + ", project: {existing: shop}, system: true", "give one of project, domain and system"},
		{"RoleAssignment", ann + ", system: true, inherited: true", "no project inherits from the system"},
		{"ApplicationCredential", "roles: [member], allRoles: true", "give only one of roles, roleRefs and allRoles"},
		{"ApplicationCredential", "allRoles: true, secretFrom: horse", "secretFrom must come from a Secret"},
		{"ApplicationCredential", "allRoles: true, accessRules: [{method: GET, path: /}]", "give either service or serviceRef"},
	} {
		errs := files{"a.yaml": native(c.kind, "it", "{"+c.spec+"}")}.errors(".")
		assert.Regexp(t, `^a\.yaml:\d+:\d+: `+c.kind+"/it: ", errs, c.spec)
		assert.Contains(t, errs, c.message, c.spec)
		assert.NotContains(t, errs, "horse")
	}
}
