package cli

import (
	"fmt"
	"sync"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/report"
)

// noteRetries returns a function that notes a repeated call on standard error. Any goroutine may call it.
func (a *App) noteRetries() func(client.Retry) {
	// On a terminal the cursor rests above the live lines of the progress. The note erases them, and the next frame draws them below it.
	erase := ""
	if a.styled() && isTerminal(a.Err) {
		erase = "\r \x1b[J\r"
	}
	var mu sync.Mutex
	return func(retry client.Retry) {
		mu.Lock()
		defer mu.Unlock()
		_, _ = fmt.Fprintln(a.Err, erase+report.Line(report.RetryNote(retry)))
	}
}
