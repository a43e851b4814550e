// Package daemon decides when to run a pass, and tells the world how it went: the status branch, HTTP, metrics, the control
// socket, the log and systemd.
//
// Loops run side by side, so that none waits for another: one watches the source, one runs passes, one makes
// previews, one looks out for a second daemon, and one serves each sink.
// With --etcd they run only while the daemon leads; leadership.go has that.
// It assumes that a pass may be cut off at any instant, and loses nothing by that.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/etcd"
	"github.com/osgitops/osgitops/internal/forge"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/source"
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
	silenceTimeout                   time.Duration
	timing                           timing
	resolver                         compose.Resolver
	forge                            forge.Client
}

// Daemon is one installation. It holds what outlives both a reload of the settings and a term.
type Daemon struct {
	options   Options
	metrics   *metrics
	heartbeat heartbeat
	listener  net.Listener

	// etcd is nil for a daemon with a state file. One with etcd holds that file's lock until it calls unlock.
	etcd   *etcd.Cluster
	unlock func()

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
	o.silenceTimeout = cmp.Or(o.silenceTimeout, silenceTimeout)
	o.timing = cmp.Or(o.timing, timing{check: 3 * time.Second, timeout: 10 * time.Second, drain: 5 * time.Second, handover: 20 * time.Second})
	d := &Daemon{options: o, fetches: newSignal(), reload: newSignal(), syncs: make(chan passRequest)}
	t, err := d.openingTerm(s)
	if err != nil {
		return nil, err
	}
	d.metrics = newMetrics(d)
	first, err := d.newSession(s, t)
	if err != nil {
		return nil, errors.Join(err, d.release(t))
	}
	d.session.Store(first)
	if first.repository != nil {
		first.checkPin()
	}
	if t.store.SetAside != "" {
		first.log.Warn(SetAsideNotice(t.store))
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

// Close releases the state, and the lead.
func (d *Daemon) Close() error {
	if d.listener != nil {
		_ = d.listener.Close() // Run has, if it got that far
	}
	return d.release(d.session.Load().term)
}

func (d *Daemon) release(t *term) error {
	err := t.close()
	if d.etcd != nil {
		d.etcd.Close()
		d.unlock()
	}
	return err
}

// Once makes one pass, with its previews and its report. It returns an error with a status if only the report failed.
func (d *Daemon) Once(ctx context.Context) (*report.Status, error) {
	s, err := d.join(ctx, true)
	if err != nil {
		return nil, err
	}
	ctx, stop := s.during(ctx)
	defer stop()
	s.refresh(ctx, true)
	if err := s.target.Load().unreachable; err != nil {
		return nil, err
	}
	status := s.pass(ctx, passRequest{})
	if status == nil {
		return nil, cmp.Or(s.over(), ctx.Err())
	}
	s.preview(ctx)
	return status, s.sinks.flush(ctx)
}

// Run reconciles, or stands by, until ctx ends. It fails only if it cannot start, or if its state is kept elsewhere.
func (d *Daemon) Run(ctx context.Context) error {
	stopServing, err := d.serve(ctx)
	if err != nil {
		return err
	}
	defer stopServing()
	s := d.session.Load()
	s.look(ctx)
	// An empty repository is worth waiting for. A wrong address or key is better told at once.
	if err := s.target.Load().unreachable; err != nil && !s.canStart() && !errors.Is(err, source.ErrNoBranch) && ctx.Err() == nil {
		return err
	}
	s, err = d.join(ctx, false)
	if err != nil {
		return err
	}
	s.log.Info("started", "version", d.options.Version, "owner", s.Owner, "source", s.source.String(), "state", s.State, "listen", d.Address())

	var watchdog sync.WaitGroup
	defer watchdog.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	watchdog.Go(func() { d.feedWatchdog(ctx) })
	for ctx.Err() == nil {
		notify(systemd.SdNotifyReady)
		reload := s.run(ctx)
		switch {
		case ctx.Err() != nil:
		case reload:
			notify(systemd.SdNotifyReloading + "\n" + systemd.SdNotifyMonotonicUsec())
			s = d.reloadSession(ctx, s)
		default:
			s, err = d.nextTerm(ctx, s)
			if err != nil {
				return err
			}
		}
	}
	notify(systemd.SdNotifyStopping)
	if s.leads() {
		s.saveAtStop()
		s.sinks.finalFlush(ctx)
	}
	s.log.Info("stopped")
	return nil
}
