// Package doctor checks that an installation has all that it needs, and says what to do where it has not.
//
// It changes nothing in a cloud, a remote or a forge, and takes no lock, so it works beside the daemon. It assumes that the errors of
// the packages that it calls hold no secret.
package doctor

import (
	"context"
	"fmt"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/config/host"
	"github.com/osgitops/osgitops/internal/resource"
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

type checker struct {
	*config.Settings
	emit func(Finding)
	// host is nil if the credentials cannot be read.
	host *host.Host
	// unavailable holds what the clouds lack or withhold. That is a failure only if the manifests or the state need it.
	unavailable map[resource.Scope]bool
}

// Run runs every check, and emits each finding as soon as it has it. One failure does not stop the other checks.
func Run(ctx context.Context, s *config.Settings, o host.Options, emit func(Finding)) {
	e := &checker{Settings: s, emit: emit, unavailable: map[resource.Scope]bool{}}
	loggedIn := e.clouds(ctx, o)
	e.keyFiles()
	e.notifications()
	e.source(ctx)
	e.forge(ctx, o.Version)
	e.state(ctx, loggedIn)
}

func (e *checker) pass(subject, format string, args ...any) {
	e.emit(Finding{Verdict: Passed, Subject: subject, Detail: fmt.Sprintf(format, args...)})
}

func (e *checker) skip(subject, why string) {
	e.emit(Finding{Verdict: Skipped, Subject: subject, Detail: why})
}

func (e *checker) warn(subject, detail, advice string) {
	e.emit(Finding{Warning, subject, detail, advice})
}

func (e *checker) fail(subject string, err error, advice string) {
	e.emit(Finding{Failed, subject, err.Error(), advice})
}
