package daemon

import (
	"time"

	"github.com/osgitops/osgitops/internal/executor"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/report"
)

// logRetry gives a call that is about to be repeated one line in the log.
func (s *session) logRetry(r client.Retry, more ...any) {
	attrs := []any{
		"service", r.Service, "method", r.Method, "path", r.Path, "status", r.Status, "try", r.Try, "delay", r.Delay.Round(time.Millisecond).String(),
	}
	if r.RequestID != "" {
		attrs = append(attrs, "request", r.RequestID)
	}
	s.log.Warn("retry", append(attrs, more...)...)
}

// logDelay logs an event that is Retrying or Searching.
func (s *session) logDelay(e executor.Event) {
	attrs := []any{"resource", e.Op.Key.String()}
	if e.Others > 0 {
		attrs = append(attrs, "others", e.Others)
	}
	if e.Phase == executor.Retrying {
		s.logRetry(report.RetryOf(e), attrs...)
		return
	}
	attrs = append(attrs, "service", e.Op.Kind.Service, "delay", e.Delay.Round(time.Millisecond).String())
	s.log.Warn("looking for what a create may have made", attrs...)
}
