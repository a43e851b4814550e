package daemon

import (
	"context"
	"sync/atomic"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"github.com/osgitops/osgitops/internal/report"
)

// notify does nothing where systemd is not listening.
func notify(state string) { _, _ = systemd.SdNotify(false, state) }

func notifyStatus(status *report.Status) {
	detail := status.StateCounts()
	if len(status.Errors) > 0 {
		detail = status.Errors[0]
	}
	notify("STATUS=" + report.Line(status.Headline()+": "+detail))
}

// heartbeat tells a pass that is stuck from one that is only slow.
type heartbeat struct {
	// last is nil between passes.
	last atomic.Pointer[time.Time]
}

func (h *heartbeat) start() { h.last.Store(new(time.Now())) }
func (h *heartbeat) stop()  { h.last.Store(nil) }

func (h *heartbeat) beat() {
	if last := h.last.Load(); last != nil {
		h.last.CompareAndSwap(last, new(time.Now()))
	}
}

func (d *Daemon) stuck() bool {
	last := d.heartbeat.last.Load()
	return last != nil && time.Since(*last) > d.session.Load().StuckAfter
}

// feedWatchdog falls silent while a pass is stuck, so that systemd restarts the daemon.
func (d *Daemon) feedWatchdog(ctx context.Context) {
	limit, err := systemd.SdWatchdogEnabled(false)
	if err != nil || limit == 0 {
		return
	}
	wasStuck := false
	for {
		stuck := d.stuck()
		if !stuck {
			notify(systemd.SdNotifyWatchdog)
		} else if !wasStuck {
			d.session.Load().log.Error("the pass has shown no activity for --stuck-after; systemd's watchdog is no longer fed")
		}
		wasStuck = stuck
		if !sleep(ctx, limit/3) {
			return
		}
	}
}
