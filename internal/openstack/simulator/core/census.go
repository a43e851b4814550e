package core

import (
	"fmt"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
)

// Census says how the leak check of the tests finds a project's objects of one collection, over plain HTTP, on the
// simulator and on a real cloud alike. It has either a Path and a Key, or an Exemption.
type Census struct {
	Service, Collection string // filled in by NewTable

	Path string // below the API's version, as in "ports?project_id={project}"
	Key  string // of the list in the reply
	// Name reads the field "name" by default. It gives false for an object that every project has.
	Name func(listed map[string]any) (name string, counted bool)

	// Exemption says why no object can leak unseen, as in "a rule is deleted with its group".
	Exemption string
}

// complete checks the census, and fills in its default.
func (c *Census) complete() {
	listed := c.Path != "" && c.Key != ""
	if listed == (c.Exemption != "") {
		panic(fmt.Sprintf("simulator: the census of %s needs either a Path and a Key, or an Exemption", c.Collection))
	}
	if c.Name == nil {
		c.Name = func(listed object) (string, bool) { return attr.Str(listed["name"]), true }
	}
}

// Census is what the collection was registered with.
func (t *Table) Census() Census { return t.census }
