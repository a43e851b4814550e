package resource

import (
	"os/exec"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAHookWithAWrongSignatureDoesNotCompile(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "go", "build", "./testdata/wronghook").CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(output), "cannot use (*desk).summary")
	require.Contains(t, string(output), "as func(spec *desk) string value")
	require.Contains(t, string(output), "wrong type for method Validate")
}

type miswritten struct{}

func (*miswritten) Validate() error { return nil }

func TestAMethodWithAWrongSignatureAndNoAssertionStopsTheProgram(t *testing.T) {
	require.Panics(t, func() { FieldsOf(reflect.TypeFor[miswritten]()) })
}
