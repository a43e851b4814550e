package doctor

import (
	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/rules"
)

// rulesFile checks the host's rules. It returns the settings without them, so that a bad file does not stop the other checks.
func (e *checker) rulesFile() *config.Settings {
	if e.Rules == "" {
		return e.Settings
	}
	set, err := rules.Read(e.Rules, compose.Catalog())
	switch {
	case err != nil:
		e.fail("rules", err, "correct the file or --rules; nothing is planned or applied until then")
	case len(set) == 1:
		e.pass("rules", "%s has 1 rule", e.Rules)
	default:
		e.pass("rules", "%s has %d rules", e.Rules, len(set))
	}
	without := *e.Settings
	without.Rules = ""
	return &without
}
