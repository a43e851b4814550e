package daemon

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/executor"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
)

func newLogger(o Options, s *config.Settings) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(s.LogLevel)) // the settings allow only its names
	options := &slog.HandlerOptions{Level: level}
	if s.LogFormat == "json" {
		// JSON leaves some characters as they are that a terminal acts on.
		options.ReplaceAttr = func(_ []string, a slog.Attr) slog.Attr {
			if _, isError := a.Value.Any().(error); isError || a.Value.Kind() == slog.KindString {
				return slog.String(a.Key, report.Line(a.Value.String()))
			}
			return a
		}
		return slog.New(slog.NewJSONHandler(o.Log, options))
	}
	return slog.New(slog.NewTextHandler(o.Log, options))
}

// observe logs each write that a pass makes.
func (s *session) observe(ctx context.Context, e executor.Event) {
	s.heartbeat.beat()
	if e.Phase == executor.Retrying || e.Phase == executor.Searching {
		s.logDelay(e)
		return
	}
	if e.Op.Step == nil || e.Phase == executor.Started {
		return
	}
	step := e.Op.Step
	attrs := []any{"resource", step.Key.String()}
	if step.Reason != "" {
		attrs = append(attrs, "reason", step.Reason)
	}
	verb := map[planner.Verb]string{planner.OpCreate: "create", planner.OpDelete: "delete"}[e.Op.Verb]
	if verb == "" && (step.Action == planner.Adopt || step.Action == planner.Release || step.Action == planner.Rebuild) {
		verb = string(step.Action)
	}
	verb = cmp.Or(verb, "update")
	switch {
	case e.Phase != executor.Failed:
		s.log.Info(verb, attrs...)
	case ctx.Err() != nil: // a new revision, a sync or a stop has cut the pass short, which is no trouble
		s.log.Info(verb+" is left to the next pass", append(attrs, "cause", e.Err)...)
	default:
		s.log.Warn(verb+" did not finish", append(attrs, "error", e.Err)...)
	}
}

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
	attrs := []any{"resource", e.Op.Name().String()}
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

// logPass logs what a pass found, if that is news.
func (s *session) logPass(status *report.Status) {
	level := slog.LevelInfo
	if status.Same(s.passState.logged) {
		level = slog.LevelDebug
	} else {
		for _, message := range status.Errors {
			s.log.Error(message)
		}
		for _, message := range status.Warnings {
			s.log.Warn(message)
		}
		for _, r := range status.Troubled() {
			s.log.Warn(string(r.State), "resource", r.Key(), "message", r.Message)
		}
		for _, r := range status.Drifting() {
			s.log.Warn("drift", "resource", r.Key())
		}
		for _, step := range report.ExcerptOf(status.Held, len(status.Held)).Steps {
			s.log.Warn("held", "action", step.Action, "resource", step.Key(), "message", step.Held)
		}
	}
	s.passState.logged = status
	attrs := []any{"state", status.State, "attempted", report.Short(status.Revision.Attempted), "applied", report.Short(status.Revision.Applied), "resources", status.StateCounts()}
	if status.Approval != "" {
		attrs = append(attrs, "approval", status.Approval)
	}
	losses := status.Losses()
	if losses.Held != nil {
		attrs = append(attrs, "approving", losses.Held.Summary)
	}
	if losses.Pending != nil {
		attrs = append(attrs, "pending", losses.Pending.Summary)
	}
	if status.Waiting != "" {
		attrs = append(attrs, "waiting", status.Waiting)
	}
	s.log.Log(context.Background(), level, "pass", attrs...)
}
