package doctor

import (
	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/rules"
)

// rulesFile checks the host's rules. It returns the settings without them, so that a bad file does not stop the other checks.
func (e *checker) rulesFile() *config.Settings {
	if e.Rules == "" {
		return e.Settings
	}
	set, err := rules.Read(e.Rules, compose.Catalog())
	if err != nil {
		e.fail("rules", err, "correct the file or --rules; nothing is planned or applied until then")
	} else {
		e.pass("rules", "%s has %s", e.Rules, resource.Count(len(set), "rule"))
	}
	without := *e.Settings
	without.Rules = ""
	return &without
}
