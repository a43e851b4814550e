package daemon

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/report"
)

// Sync fetches and makes a pass now, tries again all that has failed, and returns the outcome. It needs Run.
func (d *Daemon) Sync(ctx context.Context) (*report.Status, error) {
	return d.fetchAndPass(ctx, passRequest{retry: true})
}

func await(ctx context.Context, reply <-chan *report.Status) (*report.Status, error) {
	select {
	case status := <-reply:
		return status, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// changeAndPass edits the persisted state, logs that as event once it holds, and returns the outcome of the next pass.
func (d *Daemon) changeAndPass(ctx context.Context, edit func(*persistedState), event string, attrs ...any) (*report.Status, error) {
	s := d.session.Load()
	err := s.persisted.update(edit)
	switch {
	case err == nil:
		s.log.Info(event, attrs...)
		return d.nextPass(ctx)
	case s.over() != nil: // the edit has ended with the term
		return nil, err
	}
	s.log.Warn(event+", but only until the daemon restarts", append(attrs, "error", err)...)
	s.queue.add(passRequest{})
	return nil, fmt.Errorf("that holds only until the daemon restarts: %w", err)
}

// nextPass asks for a pass, and returns its outcome.
func (d *Daemon) nextPass(ctx context.Context) (*report.Status, error) {
	reply := make(chan *report.Status, 1)
	d.session.Load().queue.add(passRequest{replies: []chan<- *report.Status{reply}})
	return await(ctx, reply)
}

// SetPaused stops or resumes all writes to the cloud, and returns the outcome of the next pass. Resuming also ends a standby.
// It needs Run.
func (d *Daemon) SetPaused(ctx context.Context, paused bool) (*report.Status, error) {
	event := "paused"
	if !paused {
		event = "resumed"
		d.session.Load().rejoin()
	}
	edit := func(m *persistedState) {
		m.Paused = paused
		if !paused {
			m.Mismatch = ""
		}
	}
	return d.changeAndPass(ctx, edit, event)
}

// Approve releases the held steps that have this code, and returns the outcome. It needs Run.
func (d *Daemon) Approve(ctx context.Context, code string) (*report.Status, error) {
	code = strings.ToLower(code)
	if code == "" {
		return nil, errors.New("the code is empty; `osgitops status` shows the held steps with theirs")
	}
	if s := d.session.Load(); s.standsBy() {
		return nil, errors.New(s.standbyReason() + "; approve there, or with a commit")
	}
	if d.Status().Approval != code { // it may be a preview's, for a merge that has not been fetched yet
		switch status, err := d.fetchAndPass(ctx, passRequest{patient: true}); {
		case err != nil:
			return nil, err
		case status.Approval == "":
			return nil, fmt.Errorf("the code %.64q matches nothing: no step waits for approval", code)
		case status.Approval != code:
			return nil, fmt.Errorf("the code %.64q matches nothing: other steps are held; `osgitops status` shows them with their code", code)
		}
	}
	return d.changeAndPass(ctx, func(m *persistedState) {
		if !slices.Contains(m.Codes, code) {
			m.Codes = append(m.Codes, code)
		}
	}, "approved on the control socket", "approval", code)
}

// controlHandler serves the control socket. Each call answers with a status, or with an error as text.
func (d *Daemon) controlHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /status", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(d.Status().JSON()) })
	handle := func(pattern string, do func(*http.Request) (*report.Status, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			command := func(ctx context.Context) (*report.Status, error) { return do(r.WithContext(ctx)) }
			if status, err := d.asLeader(r.Context(), command); err != nil {
				http.Error(w, err.Error(), http.StatusConflict)
			} else {
				_, _ = w.Write(status.JSON())
			}
		})
	}
	handle("POST /sync", func(r *http.Request) (*report.Status, error) { return d.Sync(r.Context()) })
	handle("POST /pause", func(r *http.Request) (*report.Status, error) { return d.SetPaused(r.Context(), true) })
	handle("POST /resume", func(r *http.Request) (*report.Status, error) { return d.SetPaused(r.Context(), false) })
	handle("POST /approve", func(r *http.Request) (*report.Status, error) { return d.Approve(r.Context(), r.FormValue("code")) })
	names := func(r *http.Request) []string { return r.URL.Query()["name"] }
	handle("POST /replace", func(r *http.Request) (*report.Status, error) { return d.Replace(r.Context(), names(r)) })
	handle("POST /replace/plan", func(r *http.Request) (*report.Status, error) { return d.PlanReplace(r.Context(), names(r)) })
	handle("POST /replace/withdraw", func(r *http.Request) (*report.Status, error) { return d.Withdraw(r.Context(), names(r)) })
	return mux
}
