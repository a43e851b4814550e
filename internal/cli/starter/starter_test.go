package starter_test

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli/newfiles"
	"github.com/osgitops/osgitops/internal/cli/starter"
	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

func written(t *testing.T) (dir string, files map[string][]byte) {
	files, err := starter.Files(compose.Catalog())
	require.NoError(t, err)
	dir = t.TempDir()
	require.NoError(t, newfiles.Write(dir, files, false))
	return dir, files
}

func TestTheWholeRepositoryIsValidAndLooksNothingUp(t *testing.T) {
	dir, _ := written(t)
	desired, err := reconcile.Load(t.Context(), os.DirFS(dir), ".", manifest.Options{Kinds: compose.Catalog()}, compose.Clouds{})
	require.NoError(t, err)
	require.Empty(t, desired.Warnings)
	require.Len(t, desired.Manifests, 3)
	for _, r := range desired.Resources {
		for _, at := range resource.AllRefs(r.Spec) {
			require.Nil(t, at.Ref.Existing, "%s depends on what a cloud offers", r.Key)
		}
	}
}

func TestItAppliesAsItIsAndWithTheServerFilledIn(t *testing.T) {
	_, files := written(t)
	p, text := rig.Simulated(t), string(files["manifests/network.yaml"])
	p.Apply(text)
	require.Equal(t, []string{"networks starter", "security_groups starter", "subnets starter"}, p.Census())

	names := strings.NewReplacer("EXTERNAL_NETWORK", "public", "FLAVOR", "m1.tiny", "IMAGE", "debian-12", "KEY_PAIR", "mine")
	p.Make("compute", "os-keypairs", "keypair", map[string]any{
		"name": "mine", "public_key": "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIG9l1Bg/gaV8slpr3a1Tt6+hrbkmZRty2mhW8XF9K+op",
	})
	text += "---\n" + names.Replace(string(files["manifests/server.yaml.example"]))
	p.Apply(text)
	require.Contains(t, p.Census(), "servers starter")
}

func TestEachManifestFileNamesTheSchema(t *testing.T) {
	_, files := written(t)
	for _, name := range []string{"manifests/network.yaml", "manifests/server.yaml.example"} {
		first, _, _ := strings.Cut(string(files[name]), "\n")
		schema, ok := strings.CutPrefix(first, "# yaml-language-server: $schema=")
		require.True(t, ok, name)
		require.Contains(t, string(files[path.Join("manifests", schema)]), `"$schema"`)
	}
}

func TestTheCIScriptRunsValidateOrSaysWhatItLacks(t *testing.T) {
	dir, _ := written(t)
	bin := t.TempDir()
	run := func() (string, error) {
		script := exec.Command("sh", ".ci/validate")
		script.Dir, script.Env = dir, []string{"PATH=" + bin}
		out, err := script.CombinedOutput()
		return string(out), err
	}
	out, err := run()
	require.Error(t, err)
	require.Contains(t, out, "OSGITOPS_URL")

	require.NoError(t, os.WriteFile(filepath.Join(bin, "osgitops"), []byte("#!/bin/sh\necho \"$@\"\nexit 1\n"), 0o755))
	out, err = run()
	require.EqualError(t, err, "exit status 1")
	require.Equal(t, "validate manifests\n", out)
}
