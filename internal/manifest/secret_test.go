package manifest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/resource"
)

// The fixtures were written by sops 3.13.1, for this key.
const keyFile = "testdata/sops/key.txt"

func fixture(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/sops/" + name)
	require.NoError(t, err)
	return string(text)
}

func values(m *resource.Manifest) map[string]resource.Payload { return m.Spec.(*compose.Secret).Values }

func decrypt(t *testing.T, repository files, dir string) []*resource.Manifest {
	t.Helper()
	manifests, problems := repository.loadWith(dir, manifest.Options{AgeKeyFile: keyFile})
	require.Empty(t, problems.Error())
	return manifests
}

func TestSecretsAreReadInBothShapes(t *testing.T) {
	all := files{
		"a.yaml": native("Secret", "a", "{data: {bin: AAH/, both: YQ==}, stringData: {both: b, pin: 0123}}"),
		"b.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: b, namespace: x}\ntype: Opaque\ndata: {bin: AAH/, both: YQ==}\nstringData: {both: b, pin: 0123}",
	}.load(t, ".")
	require.Len(t, all, 2)
	for _, m := range all {
		for key, want := range map[string]string{"bin": "\x00\x01\xff", "both": "b", "pin": "0123"} {
			assert.Equal(t, want, string(values(m)[key].Text))
		}
	}
	assert.NotContains(t, render(t, all), "0123")
}

func TestNoErrorRepeatsASecret(t *testing.T) {
	for _, text := range []string{
		native("Secret", "a", "{data: {value: hunter2!}}"), native("Secret", "a", "{stringData: hunter2}"), native("Secret", "a", "hunter2"),
		native("Secret", "a", "{stringData: {value: *hunter2}}"), native("Secret", "a", "{stringData: {value: !hunter2 }}"),
		native("Secret", "a", "{stringData: {value: &hunter2 }}"), native("Secret", "a", "{stringData: {value: {hunter2}}}"),
		native("Secret", "a", "{stringData: {value: [hunter2]}}"), native("Secret", "a", "{stringData: {hunter2}}"),
		native("Secret", "a", "{stringData: {value: {hunter2: 1, hunter2: 2}}}"), native("Secret", "a", `{stringData: {value: "hunter2}}`),
		machine("a", "{hunter2: x}"), machine("a", "[hunter2]"), machine("a", "hunter2"+strings.Repeat("x", manifest.MaxPayload)),
	} {
		for _, repository := range []files{{"a.yaml": text}, {"a.yaml": text, "kustomization.yaml": "resources: [a.yaml]"}} {
			got := repository.errors(".")
			assert.Contains(t, got, "a.yaml:4", text)
			assert.NotContains(t, got, "hunter")
		}
	}
}

func TestWhatSOPSWroteIsDecrypted(t *testing.T) {
	for _, name := range []string{"whole.yaml", "values.yaml", "mac-only.yaml", "values.json"} {
		all := decrypt(t, files{name: strings.ReplaceAll(fixture(t, name), "\n", "\r\n")}, ".")
		assert.Equal(t, "hunter2 é\n", string(values(all[0])["value"].Text), name)
		assert.Equal(t, "42", string(values(all[0])["number"].Text), name)
		if name != "values.json" {
			assert.Equal(t, []string{"one", "two"}, names(all))
			assert.Equal(t, "true", string(values(all[0])["flag"].Text))
			assert.Equal(t, "hunter3", string(values(all[0])["note_unencrypted"].Text))
			assert.Equal(t, "\x00\x01\xff", string(values(all[1])["value"].Text))
		}
	}
	for _, name := range []string{"inline.yaml", "spec.yaml"} {
		all := decrypt(t, files{name: fixture(t, name) + "---\n" + network("plain") + "---\n" + fixture(t, "values.yaml")}, ".")
		assert.Equal(t, []string{"web", "plain", "one", "two"}, names(all))
		assert.Equal(t, "hunter2", string(userData(all[0]).Text))
		assert.Contains(t, render(t, all), "tags: [web]")
	}
}

func TestAFileThatWasChangedWithoutSOPSIsRefused(t *testing.T) {
	text := fixture(t, "values.yaml")
	first, _, _ := strings.Cut(text, "---\napiVersion")
	for changed, want := range map[string]string{
		strings.Replace(text, "name: two", "name: three", 1): "the SOPS MAC does not match",
		first: "the SOPS MAC does not match",
		strings.ReplaceAll(text, `lastmodified: "2`, `lastmodified: "3`): "the SOPS MAC does not match",
		strings.Replace(text, "number:", "digits:", 1):                   "a value cannot be decrypted",
		strings.Replace(text, ",iv:", "AAAA,iv:", 2):                     "a value cannot be decrypted",
	} {
		manifests, problems := files{"a.yaml": changed}.loadWith(".", manifest.Options{AgeKeyFile: keyFile})
		errs, _ := problems.Split()
		assert.Contains(t, errs.Error(), want)
		require.Len(t, manifests, 1)
		assert.Nil(t, manifests[0].Spec)
	}
	renamed := strings.Replace(fixture(t, "mac-only.yaml"), "name: two", "name: three", 1)
	assert.Equal(t, []string{"one", "three"}, names(decrypt(t, files{"a.yaml": renamed}, ".")))
}

func TestSourceIsTheSameWithAndWithoutTheKey(t *testing.T) {
	repository := files{"a.yaml": fixture(t, "values.yaml"), "b.yaml": fixture(t, "inline.yaml")}
	open := decrypt(t, repository, ".")
	known, unknown := values(open[0])["value"], values(open[1])["value"]
	assert.NotEqual(t, known.Digest, known.Source)

	keyless, problems := repository.loadWith(".", manifest.Options{Keyless: true, AgeKeyFile: keyFile, Known: map[string]string{known.Source: known.Digest}})
	require.Empty(t, problems)
	assert.Equal(t, resource.Payload{Digest: known.Digest, Source: known.Source}, values(keyless[0])["value"])
	assert.Equal(t, resource.Payload{Digest: unknown.Source, Source: unknown.Source}, values(keyless[1])["value"])
	assert.Equal(t, userData(open[2]).Source, userData(keyless[2]).Source)
}

func TestWithoutTheRightKeyOnlyWhatNeedsTheSecretWaits(t *testing.T) {
	other, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	write := func(content string) string {
		name := filepath.Join(t.TempDir(), "key")
		require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
		return name
	}
	repository := files{"a.yaml": fixture(t, "values.yaml"), "b.yaml": machine("web", "{secret: one}"), "c.yaml": network("free")}
	for key, want := range map[string]string{
		"": "pass --age-key-file", "missing": "cannot be read", write(other.String()): `it is encrypted for "age1`, write(other.String() + "X"): "is not an age key file",
	} {
		manifests, problems := repository.loadWith(".", manifest.Options{AgeKeyFile: key})
		errs, warnings := problems.Split()
		require.Empty(t, errs)
		assert.Contains(t, warnings.Error(), want)
		assert.NotContains(t, warnings.Error(), other.String()[20:40])

		resources, _ := compose.Expand(manifests, compose.Clouds{})
		blocked := map[string]bool{}
		for _, r := range resources {
			blocked[fmt.Sprint(r.Key)] = r.Blocked != ""
		}
		assert.Subset(t, blocked, map[string]bool{"Server/web": true, "Network/free": false})
	}
}

func TestWithoutTheKeyHiddenStructureIsAnError(t *testing.T) {
	for name, want := range map[string]string{"whole.yaml": "SOPS hides what this file defines", "spec.yaml": "flavor is encrypted"} {
		got := files{name: fixture(t, name)}.errors(".")
		assert.Contains(t, got, want)
		assert.Contains(t, got, "--encrypted-regex")
	}
	_, problems := files{"a.yaml": fixture(t, "inline.yaml")}.loadWith(".", manifest.Options{})
	assert.Contains(t, problems.Error(), "Machine/web: userData cannot be decrypted: no age key was given")
}
