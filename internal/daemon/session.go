package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/config/host"
	notifications "github.com/osgitops/osgitops/internal/notify"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/report"
)

// session is the daemon in one term, under one reading of its settings.
type session struct {
	*Daemon
	*term
	*host.Host
	log           *slog.Logger
	webhookSecret []byte
	source        revisionSource
	// repository is the source, if that is Git.
	repository *repository
	sinks      sinks
	// forge is among the sinks, or nil.
	forge *forgeSink
	// outbox holds the events for all destinations of notifications. It is nil if there are none.
	outbox *notifications.Outbox

	election election
	// reportedWriters is what the last pass said of other daemons.
	reportedWriters atomic.Pointer[[]string]

	// targetMu is held while the target changes together with the backlog and the persisted state, so that a pass reads all
	// three for the same revision.
	targetMu    sync.Mutex
	target      atomic.Pointer[target]
	previewBase atomic.Pointer[previewBase]
	// cancelPreviews ends the previews that are being made. It is nil until the first ones start.
	cancelPreviews atomic.Pointer[context.CancelFunc]
	// Each of these is used by one loop only, and needs no lock.
	passState passState
	previewed map[string]*candidate
	omitted   int
	quotasAt  time.Time
	// reloadErr is why the last reload changed nothing, or nil.
	reloadErr atomic.Pointer[error]

	previews, quotas, writerChecks signal
}

// bareSession returns a session that has nothing yet of what is read from files.
func (d *Daemon) bareSession(set *config.Settings, t *term) *session {
	s := &session{Daemon: d, term: t, log: newLogger(d.options, set), previews: newSignal(), quotas: newSignal(), writerChecks: newSignal()}
	s.election.self = t.identity(set.State)
	s.target.Store(&target{})
	return s
}

func (d *Daemon) newSession(set *config.Settings, t *term) (s *session, err error) {
	if t.leaderRole == report.Observing {
		quiet := *set
		quiet.StatusBranch = config.None
		quiet.Previews = false
		set = &quiet
	}
	s = d.bareSession(set, t)
	s.Host, err = host.Connect(set, host.Options{
		Getenv: d.options.Getenv, Version: d.options.Version, Tick: d.options.Tick, Resolver: d.options.resolver, Lease: t.mandate,
		Retrying: func(retry client.Retry) { s.logRetry(retry) },
		Observe: func(service client.Service, method string, code int, took time.Duration) {
			d.heartbeat.beat()
			d.metrics.cloudRequest(service, method, code, took)
		},
	})
	if err != nil {
		return nil, err
	}
	s.webhookSecret, err = readWebhookSecret(set.WebhookSecretFile)
	if err != nil {
		return nil, err
	}
	if set.Dir != "" {
		s.source = newFolder(s.Host)
	} else {
		s.repository, err = newRepository(s.Host, d.metrics.gitOperation, s.observeWriterFile, t.mandate.Confirm)
		if err != nil {
			return nil, err
		}
		s.source = s.repository
	}
	s.sinks = sinks{newSinkWorker(statusBranchKind, statusBranchName, &publisher{s: s})}
	if err := s.addNotificationSinks(); err != nil {
		return nil, err
	}
	if err := s.addForge(); err != nil {
		return nil, err
	}
	if t.leaderRole == report.Observing {
		s.sinks = s.sinks[:1] // which has no branch, and only answers those who wait for a pass
		s.outbox = nil
	}
	for _, worker := range s.sinks {
		worker.confirm = t.mandate.Confirm
	}
	return s, nil
}

func (s *session) signsApprovals() bool { return s.repository != nil && s.repository.approvers != nil }

// run runs the loops until ctx or the term ends, or a reload is asked for.
func (s *session) run(ctx context.Context) (reload bool) {
	ctx, stop := s.during(ctx)
	var loops sync.WaitGroup
	defer loops.Wait()
	defer stop()
	if s.etcd != nil && s.leaderRole != report.Observing {
		loops.Go(func() { s.watchState(ctx) })
	}
	if s.leaderRole == report.StandingBy {
		loops.Go(func() { s.keepWarm(ctx) })
	} else {
		s.startLoops(ctx, &loops)
	}
	select {
	case <-ctx.Done():
		return false
	case <-s.reload:
		return true
	}
}

func (s *session) startLoops(ctx context.Context, loops *sync.WaitGroup) {
	loops.Go(func() { s.watch(ctx) })
	loops.Go(func() { s.reconcile(ctx) })
	for _, worker := range s.sinks {
		loops.Go(func() { worker.run(ctx, s.log, s.GitInterval) })
	}
	loops.Go(func() { s.previews.each(ctx, s.preview) })
	loops.Go(func() { s.writerChecks.each(ctx, s.watchWriterFile) })
	loops.Go(func() { s.quotas.each(ctx, s.readQuotas) })
}

// Reload has the running daemon read its settings and credentials again. If anything is wrong, it keeps what it had.
func (d *Daemon) Reload() { d.reload.send() }

// reloadSession returns the session to go on with after a reload.
func (d *Daemon) reloadSession(ctx context.Context, old *session) *session {
	ctx, stop := old.during(ctx)
	defer stop()
	set, err := d.options.load()
	if err == nil {
		err = checkReloadable(old.Settings, set)
	}
	var s *session
	if err == nil {
		s, err = d.newSession(set, old.term)
	}
	if err != nil {
		err = fmt.Errorf("the new settings were refused, and the old ones hold: %w", err)
		old.reloadErr.Store(&err)
		old.log.Error(err.Error())
		return old
	}
	old.sinks.finalFlush(ctx)
	s.passState.lastWrite = old.passState.lastWrite
	s.passState.history = old.passState.history
	if s.Dir != "" && s.Dir == old.Dir {
		s.target.Store(old.target.Load()) // a folder has no history to find its last good state in
	}
	s.look(ctx)
	d.session.Store(s)
	s.log.Info("reloaded the settings")
	return s
}

// checkReloadable refuses a change to what the daemon holds for as long as it runs.
func checkReloadable(old, set *config.Settings) error {
	etcdOf := func(s *config.Settings) []string {
		return append([]string{s.EtcdCAFile, s.EtcdCertFile, s.EtcdKeyFile}, s.Etcd...)
	}
	switch {
	case set.Owner != old.Owner || set.State != old.State || set.Listen != old.Listen:
		return errors.New("owner, state and listen change only with a restart")
	case !slices.Equal(etcdOf(old), etcdOf(set)):
		return errors.New("etcd and the paths of its TLS files change only with a restart")
	case len(set.Etcd) > 0 && set.DryRun != old.DryRun:
		return errors.New("with etcd, dry-run changes only with a restart")
	}
	return nil
}
