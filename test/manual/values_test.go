package manual

import (
	"path"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/reconcile"
)

const valuesPage = "docs/values.md"

func TestTheValuesPageIsValidAfterEachFile(t *testing.T) {
	blocks := regexp.MustCompile("(?s)(?:`([\\w./-]+)`)?:\n\n```yaml\n(.*?)```").FindAllStringSubmatch(read(t, valuesPage)[valuesPage], -1)
	require.Len(t, blocks, strings.Count(read(t, valuesPage)[valuesPage], "```yaml"))
	tree := fstest.MapFS{}
	for _, block := range blocks {
		name, text := block[1], block[2]
		if name == "" { // a template that is only shown is tried in place of the shop's
			name = "shop/web.cloud-config"
		}
		tree[name] = &fstest.MapFile{Data: []byte(text)}
		_, err := reconcile.Load(t.Context(), tree, path.Dir(name),
			manifest.Options{Kinds: compose.Catalog(), Keyless: true}, compose.Clouds{Default: "openstack", Any: true})
		require.NoError(t, err, "%s:\n%s", name, text)
	}
}

func TestEachFunctionOnTheValuesPageGivesItsResult(t *testing.T) {
	_, section, _ := strings.Cut(read(t, valuesPage)[valuesPage], "### Functions")
	section, _, _ = strings.Cut(section, "\n### ")
	rows := regexp.MustCompile("(?m)^\\| `(.*)` \\| `(.*)` \\|$").FindAllStringSubmatch(section, -1)
	require.NotEmpty(t, rows)
	for _, row := range rows {
		text := "apiVersion: osgitops/v2\nkind: Network\nmetadata: {name: n}\nspec:\n  description: " + strconv.Quote("${{ "+row[1]+" }}")
		kinds := compose.Catalog()
		manifests, problems := manifest.Load(t.Context(), fstest.MapFS{"n.yaml": {Data: []byte(text)}}, ".", manifest.Options{Kinds: kinds})
		require.Empty(t, problems, row[1])
		assert.Equal(t, []string{strings.ReplaceAll(row[2], `\n`, "\n")}, kinds.Kind("Network").Texts(manifests[0].Spec, "description"), row[1])
	}
}
