// Package page serves the status as a read-only web page that loads nothing from elsewhere.
package page

import (
	"time"

	"github.com/osgitops/osgitops/internal/report"
)

// Pass is one that has ended.
type Pass struct {
	Started  time.Time
	Duration time.Duration
	Revision string
	State    report.State
	// Summary is what it did, as report.Tally says it. It is empty if it did nothing.
	Summary string
}
