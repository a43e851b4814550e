package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/report/page"
)

// Bind opens the address of --listen, unless that is none. Run calls it if nobody has.
func (d *Daemon) Bind(ctx context.Context) (err error) {
	if address := d.session.Load().Listen; d.listener == nil && address != config.None {
		d.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address)
		if err != nil {
			return fmt.Errorf("%w; give each daemon its own address with --listen, or use none", err)
		}
	}
	return nil
}

// Address is where the daemon listens, once it does.
func (d *Daemon) Address() string {
	if d.listener == nil {
		return config.None
	}
	return d.listener.Addr().String()
}

// serve answers on the control socket and on --listen until stop is called.
func (d *Daemon) serve(ctx context.Context) (stop func(), err error) {
	s := d.session.Load()
	if err := d.Bind(ctx); err != nil {
		return nil, err
	}
	control, err := listenControl(ctx, s.Socket())
	if err != nil {
		return nil, err
	}
	calls, endCalls := context.WithCancelCause(context.WithoutCancel(ctx))
	var servers []*http.Server
	var serving sync.WaitGroup
	start := func(listener net.Listener, handler http.Handler, limit time.Duration) {
		server := &http.Server{
			Handler: handler, BaseContext: func(net.Listener) context.Context { return calls }, ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelDebug),
			ReadHeaderTimeout: 10 * time.Second, ReadTimeout: limit, WriteTimeout: limit, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		}
		servers = append(servers, server)
		serving.Go(func() { _ = server.Serve(listener) })
	}
	start(control, d.controlHandler(), 0)
	if d.listener != nil {
		start(d.listener, d.publicHandler(), 30*time.Second)
	}
	return func() {
		endCalls(errors.New("the daemon stopped before the pass ended"))
		ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		for _, server := range servers {
			_ = server.Shutdown(ending)
			_ = server.Close()
		}
		serving.Wait()
		_ = os.Remove(s.Socket())
	}, nil
}

// publicHandler serves what needs no credentials. Nothing in it changes the cloud.
func (d *Daemon) publicHandler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", page.Handler(func() (*report.Status, []page.Pass) { return d.Status(), d.session.Load().statuses.passes() }))
	mux.Handle("GET /metrics", promhttp.HandlerFor(d.metrics.registry, promhttp.HandlerOpts{}))
	mux.Handle("GET /healthz", probe(func() bool { return !d.stuck() }, "the pass is stuck"))
	mux.HandleFunc("GET /readyz", d.serveReadiness)
	mux.Handle("/webhook", newWebhook(func() []byte { return d.session.Load().webhookSecret }, d.onWebhook))
	return mux
}

func probe(good func() bool, otherwise string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if !good() {
			http.Error(w, otherwise, http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	}
}

// serveReadiness answers /readyz. A standby is not ready, so that a load balancer finds the leader. Nor is a leader that has yielded.
func (d *Daemon) serveReadiness(w http.ResponseWriter, r *http.Request) {
	s := d.session.Load()
	leadership := s.leadership(r.Context())
	var note string
	if leadership != nil {
		note = "\n" + report.Line(leadership.Note())
	}
	switch {
	case leadership != nil && (leadership.Role == report.StandingBy || leadership.YieldsTo != ""):
		http.Error(w, "standby"+note, http.StatusServiceUnavailable)
	case !s.statuses.ready():
		http.Error(w, "the last pass did not reach the cloud with a good revision"+note, http.StatusServiceUnavailable)
	default:
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = fmt.Fprintln(w, "ok"+note)
	}
}
