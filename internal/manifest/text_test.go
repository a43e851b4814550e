package manifest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/manifest"
)

func TestACharacterThatCloudsCannotStoreIsAWarningWithItsPlace(t *testing.T) {
	repository := files{
		"a.yaml": "apiVersion: osgitops/v1\nkind: Machine\nmetadata: {name: a}\nspec:\n  flavor: 🚀\n  userData: 🚀\n  metadata:\n    note: up 🚀\n",
		"b.yaml": native("Secret", "b", "{stringData: {value: 🚀}}"),
	}
	_, problems := repository.loadWith(".", manifest.Options{})
	assert.Equal(t, `a.yaml:8:11: warning: Machine/a: the value of "note" in metadata has the character "🚀" (U+1F680), `+
		"which most clouds cannot store; take it out", problems.Error())
}
