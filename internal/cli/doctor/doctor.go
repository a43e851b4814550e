// Package doctor checks that an installation has all that it needs, and says what to do where it has not.
//
// It changes nothing in a cloud or a remote, and takes no lock, so it works beside the daemon. It assumes that the errors of
// the packages that it calls hold no secret.
package doctor

import (
	"context"
	"fmt"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/config/host"
)

// Verdict is how a check ended.
type Verdict string

// The verdicts. Only Failed keeps the installation from working.
const (
	Passed  Verdict = "ok"
	Skipped Verdict = "skip"
	Warning Verdict = "warn"
	Failed  Verdict = "FAIL"
)

// Finding is the outcome of one check. Advice says what to do about a failure or a warning.
type Finding struct {
	Verdict                 Verdict
	Subject, Detail, Advice string
}

type examination struct {
	*config.Settings
	tell func(Finding)
	// host is nil if the credentials cannot be read.
	host *host.Host
}

// Examine runs every check, and tells each finding as soon as it has it. One failure does not stop the other checks.
func Examine(ctx context.Context, s *config.Settings, o host.Options, tell func(Finding)) {
	e := &examination{Settings: s, tell: tell}
	loggedIn := e.clouds(ctx, o)
	e.keyFiles()
	e.source(ctx)
	e.state(ctx, loggedIn)
}

func (e *examination) pass(subject, format string, args ...any) {
	e.tell(Finding{Verdict: Passed, Subject: subject, Detail: fmt.Sprintf(format, args...)})
}

func (e *examination) skip(subject, why string) {
	e.tell(Finding{Verdict: Skipped, Subject: subject, Detail: why})
}

func (e *examination) warn(subject, detail, advice string) {
	e.tell(Finding{Warning, subject, detail, advice})
}

func (e *examination) fail(subject string, err error, advice string) {
	e.tell(Finding{Failed, subject, err.Error(), advice})
}
