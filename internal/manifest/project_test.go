package manifest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/resource"
)

func inProject(project, kind, name, spec string) string {
	return strings.Replace(native(kind, name, spec), "\nspec:", "\nproject: "+project+"\nspec:", 1)
}

func TestAProjectIsReadBesideTheSpecAndWrittenThere(t *testing.T) {
	f := files{"a.yaml": native("Project", "shop", "{}"), "b.yaml": inProject("shop", "Network", "a", "{mtu: 1400}"), "c.yaml": inProject("{existing: ops}", "Router", "b", "{}")}
	resources := f.expanded(t, ".")
	assert.Equal(t, "Project/shop", resource.ProjectOf(resources["Network/a"].Spec).Key.String())
	assert.Equal(t, "ops", resource.ProjectOf(resources["Router/b"].Spec).Existing.NameOrID)

	written := render(t, f.load(t, "."))
	assert.Contains(t, written, "\nproject: shop\nspec:\n  mtu: 1400\n")
	assert.Contains(t, written, "\nproject: {existing: ops}\n")
	assert.Equal(t, written, render(t, files{"a.yaml": written}.load(t, ".")))
}

func TestAMisplacedOrEmptyProjectIsAnError(t *testing.T) {
	for text, message := range map[string]string{
		native("Network", "a", "{project: shop}"):           "it belongs beside spec",
		inProject("shop", "Volume", "a", "{size: 1}"):       "a Volume cannot be made for another project; remove project, which only these kinds have: Network, ",
		inProject("", "Network", "a", "{}"):                 "name the project; for that of the credentials, leave the key out",
		inProject("shop", "FloatingIP", "a", "{pool: ips}"): "remove pool, or project",
	} {
		assert.Contains(t, files{"a.yaml": text}.errors("."), message)
	}
}

func TestAProjectThatIsNotDefinedIsAnErrorAtItsLine(t *testing.T) {
	text := inProject("shpo", "Network", "a", "{}")
	_, problems := compose.Expand(files{"a.yaml": text, "b.yaml": native("Project", "shop", "{}")}.load(t, "."), compose.Clouds{})
	assert.Contains(t, problems.Error(), `project "shpo" is not defined; did you mean "shop"?`)
	above, _, _ := strings.Cut(text, "project:")
	assert.Equal(t, strings.Count(above, "\n")+1, problems[0].Position.Line)
}

func TestASubnetThatLeavesOutItsNetworksProjectGetsAWarning(t *testing.T) {
	f := files{"a.yaml": inProject("{existing: shop}", "Network", "a", "{}"), "b.yaml": native("Subnet", "a", "{network: a, cidr: 10.0.0.0/24}")}
	resources, problems := compose.Expand(f.load(t, "."), compose.Clouds{})
	assert.Len(t, resources, 2)
	assert.Contains(t, problems.Error(), "its network is in the project shop")
}
