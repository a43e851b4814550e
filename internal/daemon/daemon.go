// Package daemon decides when to run a pass, and tells the world how it went: the status branch, HTTP, metrics, the control
// socket, the log and systemd.
//
// Loops run side by side, so that none waits for another: one watches the source, one runs passes, one makes
// previews, one looks out for a second daemon, and one serves each sink.
// It assumes that a pass may be cut off at any instant, and loses nothing by that.
package daemon

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/forge"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/source"
	"github.com/osgitops/osgitops/internal/statestore"
)

// Options are what a daemon is made from. Settings and Log are required.
type Options struct {
	// Settings is called at the start, and for each reload.
	Settings func() (*config.Settings, error)
	Log      io.Writer
	Getenv   func(string) string
	// Version and Commit are the program's.
	Version, Commit string
	// Tick is the unit of the delays in a pass; a simulated cloud needs only a short one.
	Tick time.Duration
	// Reported, if set, hears of the end of each pass, and must not block.
	Reported func(status *report.Status, done []report.Step)

	// Tests set these in place of the constants, the system's DNS and the forge.
	slowRead, longApply, progressGap time.Duration
	previewTime                      time.Duration
	patience                         time.Duration
	timing                           timing
	resolver                         compose.Resolver
	forge                            forge.Client
}

// Daemon is one installation. It holds what outlives a reload of the settings.
type Daemon struct {
	options   Options
	store     *statestore.Store
	persisted *stateKeeper
	metrics   *metrics
	statuses  statusCache
	queue     workQueue
	heartbeat heartbeat
	listener  net.Listener

	// seed is the random part of the daemon's identity, and resumed says that a person has run `osgitops resume` since the last pass.
	seed    string
	resumed atomic.Bool
	// stateChecked says that the state has been compared with the cloud, and inheritedCodes are those that it held at the start.
	stateChecked   atomic.Bool
	inheritedCodes []string
	// inheritedRequests are the requests for replacements that it held then, and that had not begun.
	inheritedRequests []planner.Request
	// backlogErr is why the policies of a revision could not be stored. Only refresh uses it.
	backlogErr error

	session         atomic.Pointer[session]
	fetches, reload signal
	syncs           chan passRequest
}

// New reads the settings and the credentials, and takes the state file. It uses no network.
func New(o Options) (*Daemon, error) {
	s, err := o.load()
	if err != nil {
		return nil, err
	}
	o.slowRead = cmp.Or(o.slowRead, slowRead)
	o.longApply = cmp.Or(o.longApply, longApply)
	o.progressGap = cmp.Or(o.progressGap, progressGap)
	o.previewTime = cmp.Or(o.previewTime, previewTime)
	o.patience = cmp.Or(o.patience, patience)
	o.timing = cmp.Or(o.timing, timing{check: 3 * time.Second, timeout: 10 * time.Second, drain: 5 * time.Second, handover: 20 * time.Second})
	d := &Daemon{options: o, queue: workQueue{due: newSignal()}, fetches: newSignal(), reload: newSignal(), syncs: make(chan passRequest)}
	d.store, err = statestore.Open(s.State, s.Owner)
	if err != nil {
		return nil, err
	}
	d.persisted = loadPersistedState(d.store)
	d.metrics = newMetrics(d)
	d.statuses.Store(restoreStatuses(d.store))
	d.seed = cmp.Or(d.persisted.get().Seed, rand.Text())
	d.inheritedCodes = d.persisted.get().Codes
	d.inheritedRequests = waitingRequests(d.store)
	first, err := d.newSession(s)
	if err != nil {
		return nil, errors.Join(err, d.store.Close())
	}
	d.session.Store(first)
	if first.repository != nil {
		first.checkPin()
	}
	if d.store.SetAside != "" {
		first.log.Warn(SetAsideNotice(d.store))
	}
	return d, nil
}

func (o Options) load() (*config.Settings, error) {
	s, err := o.Settings()
	if err != nil {
		return nil, err
	}
	return s, errors.Join(s.CheckOwner(), s.CheckSource())
}

// Close releases the state file.
func (d *Daemon) Close() error {
	if d.listener != nil {
		_ = d.listener.Close() // Run has, if it got that far
	}
	return d.store.Close()
}

// Once makes one pass, with its previews and its report. It returns an error with a status if only the report failed.
func (d *Daemon) Once(ctx context.Context) (*report.Status, error) {
	s := d.session.Load()
	s.refresh(ctx, true)
	if err := s.target.Load().unreachable; err != nil {
		return nil, err
	}
	status := s.pass(ctx, passRequest{})
	if status == nil {
		return nil, ctx.Err()
	}
	s.preview(ctx)
	return status, s.sinks.flush(ctx)
}

// Run reconciles until ctx ends. It fails only if it cannot start.
func (d *Daemon) Run(ctx context.Context) error {
	s := d.session.Load()
	stopServing, err := d.serve(ctx)
	if err != nil {
		return err
	}
	defer stopServing()
	s.refresh(ctx, true)
	// An empty repository is worth waiting for. A wrong address or key is better told at once.
	if t := s.target.Load(); t.unreachable != nil && t.good == nil && !errors.Is(t.unreachable, source.ErrNoBranch) && ctx.Err() == nil {
		return t.unreachable
	}
	s.log.Info("started", "version", d.options.Version, "owner", s.Owner, "source", s.source.String(), "state", s.State, "listen", d.Address())

	var watchdog sync.WaitGroup
	defer watchdog.Wait()
	watchdog.Go(func() { d.feedWatchdog(ctx) })
	for {
		notify(systemd.SdNotifyReady)
		s.run(ctx)
		if ctx.Err() != nil {
			break
		}
		notify(systemd.SdNotifyReloading + "\n" + systemd.SdNotifyMonotonicUsec())
		s = d.reloadSession(ctx, s)
	}
	notify(systemd.SdNotifyStopping)
	s.saveAtStop()
	s.sinks.finalFlush(ctx)
	s.log.Info("stopped")
	return nil
}

// signal wakes one loop. Those sent while it is busy count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// each calls do for every signal, until ctx ends.
func (s signal) each(ctx context.Context, do func(context.Context)) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s:
			do(ctx)
		}
	}
}
