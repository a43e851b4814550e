// Package packaging_test holds the packaged settings file to the program and to the unit.
package packaging_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/config"
)

func TestEachLineOfTheSettingsFileIsValidAndNamesAFileThatTheUnitLoads(t *testing.T) {
	sample, err := os.ReadFile("settings.yaml")
	require.NoError(t, err)
	unit, err := os.ReadFile("../systemd/osgitops@.service")
	require.NoError(t, err)
	file, credentials := filepath.Join(t.TempDir(), "prod.yaml"), t.TempDir()
	require.NoError(t, os.WriteFile(file, regexp.MustCompile(`(?m)^#(\w)`).ReplaceAll(sample, []byte("$1")), 0o600))
	for _, line := range regexp.MustCompile(`(?m)^LoadCredential=(.+):`).FindAllSubmatch(unit, -1) {
		require.NoError(t, os.WriteFile(filepath.Join(credentials, string(line[1])), nil, 0o600))
	}

	environment := map[string]string{"OSGITOPS_CONFIG": file, "CREDENTIALS_DIRECTORY": credentials}
	s, err := config.NewLoader(func(name string) string { return environment[name] }).Load()
	require.NoError(t, err)
	for _, path := range []string{
		s.SSHKeyFile, s.KnownHostsFile, s.GitTokenFile, s.GitCAFile, s.AllowedSigners, s.Approvers, s.AgeKeyFile, s.SecretKeyFile,
		s.Rules, s.WebhookSecretFile, s.NotifyFile, s.ForgeTokenFile,
	} {
		assert.Equal(t, credentials, filepath.Dir(path), "the unit does not load %s", filepath.Base(path))
	}
}
