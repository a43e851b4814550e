package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/config/host"
	"github.com/osgitops/osgitops/internal/openstack/client"
)

// session is the daemon under one reading of its settings.
type session struct {
	*Daemon
	*host.Host
	log           *slog.Logger
	webhookSecret []byte
	source        revisionSource
	// repository is the source, if that is Git.
	repository *repository
	sinks      sinks
	// forge is among the sinks, or nil.
	forge *forgeSink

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
	// reloadErr is why the last reload changed nothing. It is set only while no loop runs.
	reloadErr error

	previews, quotas, leaseChecks signal
}

func (d *Daemon) newSession(set *config.Settings) (s *session, err error) {
	s = &session{Daemon: d, log: newLogger(d.options, set), previews: newSignal(), quotas: newSignal(), leaseChecks: newSignal()}
	s.Host, err = host.Connect(set, host.Options{
		Getenv: d.options.Getenv, Version: d.options.Version, Tick: d.options.Tick, Resolver: d.options.resolver,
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
		s.repository, err = newRepository(s.Host, d.metrics.gitOperation, s.observeLease)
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
	s.election.self = newIdentity(d.seed, set.State)
	s.target.Store(&target{})
	return s, nil
}

func (s *session) signsApprovals() bool { return s.repository != nil && s.repository.approvers != nil }

// run runs the loops until ctx ends or a reload is asked for.
func (s *session) run(ctx context.Context) {
	ctx, stop := context.WithCancel(ctx)
	var loops sync.WaitGroup
	loops.Go(func() { s.watch(ctx) })
	loops.Go(func() { s.reconcile(ctx) })
	for _, worker := range s.sinks {
		loops.Go(func() { worker.run(ctx, s.log, s.GitInterval) })
	}
	loops.Go(func() { s.previews.each(ctx, s.preview) })
	loops.Go(func() { s.leaseChecks.each(ctx, s.watchLease) })
	loops.Go(func() { s.quotas.each(ctx, s.readQuotas) })
	select {
	case <-ctx.Done():
	case <-s.reload:
	}
	stop()
	loops.Wait()
}

// Reload has the running daemon read its settings and credentials again. If anything is wrong, it keeps what it had.
func (d *Daemon) Reload() { d.reload.send() }

// reloadSession returns the session to go on with after a reload.
func (d *Daemon) reloadSession(ctx context.Context, old *session) *session {
	set, err := d.options.load()
	if err == nil && (set.Owner != old.Owner || set.State != old.State || set.Listen != old.Listen) {
		err = errors.New("owner, state and listen change only with a restart")
	}
	var s *session
	if err == nil {
		s, err = d.newSession(set)
	}
	if err != nil {
		old.reloadErr = fmt.Errorf("the new settings were refused, and the old ones hold: %w", err)
		old.log.Error(old.reloadErr.Error())
		return old
	}
	old.sinks.finalFlush(ctx)
	s.passState.lastWrite = old.passState.lastWrite
	s.passState.done = old.passState.done
	if s.Dir != "" && s.Dir == old.Dir {
		s.target.Store(old.target.Load()) // a folder has no history to find its last good state in
	}
	s.refresh(ctx, true)
	d.session.Store(s)
	s.log.Info("reloaded the settings")
	return s
}
