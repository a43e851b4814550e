package manifest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestABadApplicationCredentialSaysWhereAndWhatToDo(t *testing.T) {
	for spec, message := range map[string]string{
		"":                                  "roles is required",
		"roles: []":                         "name a role",
		"roles: [a], accessRules: []":       "accessRules is empty, which can widen access",
		"roles: [a], expiresAt: ":           "expiresAt is empty, which can widen access",
		"roles: [a], expiresAt: 31.01.2030": "write it as 2030-01-31",
		"roles: [a], secret: mine":          `"secret"`,
		"roles: [a], accessRules: [{service: image, method: GET, path: v2}]": "must start with a slash",
	} {
		errs := files{"a.yaml": native("ApplicationCredential", "it", "{"+spec+"}")}.errors(".")
		assert.Regexp(t, `^a\.yaml:\d+:\d+: ApplicationCredential/it: `, errs, spec)
		assert.Contains(t, errs, message, spec)
	}
}
