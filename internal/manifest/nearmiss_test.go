package manifest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/manifest"
)

func TestAManifestWhoseNameIsANearMissIsSkippedWithAWarning(t *testing.T) {
	utf16 := "\xff\xfe" + strings.Join(strings.Split(network("web"), ""), "\x00") + "\x00"
	all := files{
		"utf16.yaml.txt": utf16, "a.json.txt": `{"kind": "Network", "apiVersion": "osgitops/v2"}`, "Kustomization.yaml.txt": "resources: [a.yaml]",
		"secret.yaml.txt": "apiVersion: v1\nkind: Secret\n", "orc.txt": "# Ours\n---\napiVersion: openstack.k-orc.cloud/v1alpha1\n",
	}
	for _, name := range []string{
		"web.yaml.txt", "WEB.YML.TXT", "web.yaml.rtf", "web.txt", "web", "web_yaml", "web.yam", "web.ymal", "web.yamll", "web.jsno",
		"web.yaml ", "web.yaml.", "web.yaml (1)", "deep/web.yaml.txt",
	} {
		all[name] = network("web")
	}
	for name, content := range all {
		manifests, problems := files{"a.yaml": network("a"), name: content}.loadWith(".", manifest.Options{})
		assert.Equal(t, []string{"a"}, names(manifests))
		require.Len(t, problems, 1, name)
		assert.Contains(t, problems.Error(), name+": warning: skipped the file: it looks like a ")
	}
}

func TestFilesThatAreSkippedOnPurposeGetNoWarning(t *testing.T) {
	repository := files{
		"a.yaml": machine("a", "{file: init.yaml.txt}"), "alias.txt": "-> a.yaml", ".osgitopsignore": "drafts.*\n",
		"notes.txt": "Start each file with apiVersion: osgitops/v2.", "data.json.txt": "{}", "LICENSE": "\x00\xff",
		"large.txt": network("b") + strings.Repeat("#", 9<<20),
	}
	for _, name := range strings.Fields(`init.yaml.txt drafts.yaml.txt .web.yaml.txt web.yaml~ #web.yaml# web.yaml.bak web.yaml.orig web.yaml.swp
		web.yaml.save.1 web.yaml.~1~ server.yaml.example web.yaml.j2 web.yaml.tmpl web.yaml.disabled README.md make.sh`) {
		repository[name] = network("b")
	}
	assert.Equal(t, []string{"a"}, names(repository.load(t, ".")))
}
