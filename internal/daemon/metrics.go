package daemon

import (
	"context"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
)

const (
	metricPrefix  = "osgitops_"
	quotaInterval = 5 * time.Minute
)

// metric is a row of the manual's table.
type metric struct {
	name, metricType, help string
	labels                 []string
}

// metrics holds the counters. Gauges are worked out from the last status at each scrape, so a series goes with its resource.
type metrics struct {
	registry *prometheus.Registry
	table    []metric

	corrections, repairs, requests, git *prometheus.CounterVec
	passTime, requestTime               *prometheus.HistogramVec

	// lastSuccess is in Unix milliseconds.
	lastSuccess atomic.Int64
	quotas      atomic.Pointer[map[string]float64]
	unmanaged   atomic.Pointer[map[string]int]
}

// emit gives one series of a gauge.
type emit func(value float64, labels ...string)

func newMetrics(d *Daemon) *metrics {
	m := &metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.quotas.Store(&map[string]float64{})
	last := func() *report.Status { return d.session.Load().statuses.lastFinished() }
	m.addStatusGauges(last)
	m.addLeaderGauges(d)

	m.gauge("paused", "1 from osgitops pause until osgitops resume.", nil, func(emit emit) {
		if s := d.session.Load(); s.leaderRole != report.StandingBy {
			emit(boolValue(s.persisted.get().Paused))
		}
	})
	m.gauge("standby", "1 while this daemon writes nothing because one with the same owner and another state has taken over.", nil, func(emit emit) {
		emit(boolValue(d.session.Load().standsBy()))
	})
	m.gauge("window_open", "1 while --window allows changes.", nil, func(emit emit) { emit(boolValue(d.session.Load().Window.Opens(time.Now()).IsZero())) })
	m.gauge("source_reachable", "1 if the last look at the remote or the folder succeeded.", nil, func(emit emit) {
		emit(boolValue(d.session.Load().target.Load().unreachable == nil))
	})
	m.gauge("status_push_failing", "1 while the status branch is behind because it cannot be pushed.", nil, func(emit emit) {
		emit(boolValue(d.session.Load().sinks.failing()[statusBranchKind]))
	})
	m.gauge("sink_failing", "1 while reports cannot be sent to a sink that is in use: status-branch, forge or notify.", []string{"sink"}, func(emit emit) {
		for kind, failing := range d.session.Load().sinks.failing() {
			emit(boolValue(failing), kind)
		}
	})
	m.gauge("last_success_timestamp_seconds",
		"When a pass last read the whole cloud for a good revision and ended with no resource failed; 0 until one has since the start.", nil, func(emit emit) {
			if d.session.Load().leaderRole != report.StandingBy {
				emit(float64(m.lastSuccess.Load()) / 1000)
			}
		})
	m.gauge("quota_usage_ratio", "The used share of each quota that has a limit, read every five minutes; with several clouds, the highest.",
		[]string{"resource"}, func(emit emit) {
			for name, ratio := range *m.quotas.Load() {
				emit(ratio, name)
			}
		})
	m.addUnmanagedGauge()
	m.addRepairMetrics(last)
	m.gauge("build_info", "Always 1.", []string{"version", "commit", "goversion"}, func(emit emit) {
		emit(1, d.options.Version, d.options.Commit, runtime.Version())
	})

	m.corrections = m.counter("drift_corrections_total", "Changes made by hand that were undone. It starts at 0 for each kind in use.", "kind")
	m.requests = m.counter("cloud_requests_total", "Requests to the cloud. The code is 0 if there was no reply.", "service", "method", "code")
	m.git = m.counter("git_operations_total",
		"Calls to the remote: ls-remote, fetch, fetch-preview, fetch-status and push. The result is success or error.", "operation", "result")
	m.passTime = m.histogram("pass_duration_seconds", "The duration of passes that ran to their end.", []float64{.1, .25, .5, 1, 2.5, 5, 15, 30, 60, 180, 600})
	m.requestTime = m.histogram("cloud_request_duration_seconds", "The duration of requests to the cloud.",
		[]float64{.025, .05, .1, .25, .5, 1, 2.5, 5, 15, 60}, "service")
	for _, operation := range []string{"ls-remote", "fetch", "push"} { // a rate does not see a counter's first step
		m.git.WithLabelValues(operation, "success")
		m.git.WithLabelValues(operation, "error")
	}
	return m
}

func (m *metrics) addStatusGauges(last func() *report.Status) {
	gauge := func(name, help string, labels []string, read func(*report.Status, emit)) {
		m.gauge(name, help, labels, func(emit emit) {
			if status := last(); status != nil {
				read(status, emit)
			}
		})
	}
	gauge("state", "1 for the state of the whole, and 0 for the others: synced, progressing, held, drifted, paused, failed.", []string{"state"},
		func(s *report.Status, emit emit) {
			for _, state := range []report.State{report.Synced, report.Progressing, report.Held, report.Drifted, report.Paused, report.Failed} {
				emit(boolValue(s.State == state), string(state))
			}
		})
	gauge("resources", "Resources of each kind in use that are ready, waiting, held, drifted, paused or failed.", []string{"kind", "state"},
		func(s *report.Status, emit emit) {
			counts := map[string]map[planner.State]float64{}
			for _, r := range s.Resources {
				if counts[r.Kind] == nil {
					counts[r.Kind] = map[planner.State]float64{}
				}
				counts[r.Kind][r.State]++
			}
			for kind, count := range counts {
				for _, state := range report.ResourceStates() {
					emit(count[state], kind, string(state))
				}
			}
		})
	gauge("resource_drifted", "1 while a resource differs from Git through a change made by hand, else 0.", []string{"kind", "name"},
		func(s *report.Status, emit emit) {
			drifted := map[[2]string]bool{} // two clouds may have the same name
			for _, r := range s.Resources {
				key := [2]string{r.Kind, r.Name}
				drifted[key] = drifted[key] || len(r.Drift) > 0 || r.State == planner.Drifted
			}
			for key, is := range drifted {
				emit(boolValue(is), key[:]...)
			}
		})
	gauge("expiry_timestamp_seconds", "When a certificate, or anything else that has an expiry, stops being valid. A part has its own kind and name.",
		[]string{"kind", "name"}, func(s *report.Status, emit emit) {
			for key, at := range s.Expiries() {
				emit(float64(at.Unix()), key.Kind, key.Name)
			}
		})
	gauge("held_steps", "Steps that wait for a person.", nil, func(s *report.Status, emit emit) { emit(float64(len(s.Held))) })
	gauge("errors", "Errors that belong to no resource: a refused revision, a failed login or listing, an unreachable remote.", nil,
		func(s *report.Status, emit emit) { emit(float64(len(s.Errors))) })
	gauge("revision_info", "Always 1, with the newest revision and the last that was applied in full.", []string{"attempted", "applied"},
		func(s *report.Status, emit emit) { emit(1, s.Revision.Attempted, s.Revision.Applied) })
	gauge("revision_applied", "1 if the newest revision has been applied in full; 0 if it is refused, or some of it failed, is held or waits.", nil,
		func(s *report.Status, emit emit) {
			emit(boolValue(s.Revision.Applied != "" && s.Revision.Applied == s.Revision.Attempted))
		})
}

func boolValue(is bool) float64 {
	if is {
		return 1
	}
	return 0
}

func (m *metrics) gauge(name, help string, labels []string, read func(emit)) {
	m.table = append(m.table, metric{name, "gauge", help, labels})
	m.registry.MustRegister(gauge{prometheus.NewDesc(metricPrefix+name, help, labels, nil), read})
}

type gauge struct {
	desc *prometheus.Desc
	read func(emit)
}

func (g gauge) Describe(to chan<- *prometheus.Desc) { to <- g.desc }

func (g gauge) Collect(to chan<- prometheus.Metric) {
	g.read(func(value float64, labels ...string) {
		// A name in a marker may be any bytes, and must not fail the whole scrape.
		if series, err := prometheus.NewConstMetric(g.desc, prometheus.GaugeValue, value, labels...); err == nil {
			to <- series
		}
	})
}

func (m *metrics) counter(name, help string, labels ...string) *prometheus.CounterVec {
	m.table = append(m.table, metric{name, "counter", help, labels})
	return promauto.With(m.registry).NewCounterVec(prometheus.CounterOpts{Name: metricPrefix + name, Help: help}, labels)
}

func (m *metrics) histogram(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
	m.table = append(m.table, metric{name, "histogram", help, labels})
	return promauto.With(m.registry).NewHistogramVec(prometheus.HistogramOpts{Name: metricPrefix + name, Help: help, Buckets: buckets}, labels)
}

func (m *metrics) cloudRequest(service client.Service, method string, code int, took time.Duration) {
	m.requests.WithLabelValues(string(service), method, strconv.Itoa(code)).Inc()
	m.requestTime.WithLabelValues(string(service)).Observe(took.Seconds())
}

func (m *metrics) gitOperation(operation string, err error) {
	m.git.WithLabelValues(operation, map[bool]string{true: "success", false: "error"}[err == nil]).Inc()
}

func (m *metrics) corrected(done []report.Step) {
	for _, step := range done {
		if step.Drift {
			m.corrections.WithLabelValues(step.Kind).Inc()
		}
	}
}

func (m *metrics) passed(status *report.Status, took time.Duration) {
	m.passTime.WithLabelValues().Observe(took.Seconds())
	for _, r := range status.Resources {
		_, _ = m.corrections.GetMetricWithLabelValues(r.Kind)
	}
}

func (m *metrics) succeeded(plan *planner.Plan) {
	if !slices.ContainsFunc(plan.Statuses, func(s *planner.ResourceStatus) bool { return s.State == planner.Failed }) {
		m.lastSuccess.Store(time.Now().UnixMilli())
	}
}

// readQuotas refreshes the quotas' gauge when that is due, and someone can read it.
func (s *session) readQuotas(ctx context.Context) {
	if s.listener == nil || !s.statuses.ready() || time.Since(s.quotasAt) < quotaInterval {
		return
	}
	s.quotasAt = time.Now()
	ratios := map[string]float64{}
	for _, c := range s.Clouds {
		quotas, _ := c.Quotas(ctx) // a cloud that will not say has no series
		if ctx.Err() != nil {
			return // a gap at each reload would start the alert's wait anew
		}
		for name, q := range quotas {
			if q.Limit > 0 {
				ratios[name] = max(ratios[name], float64(q.Used)/float64(q.Limit))
			}
		}
	}
	s.metrics.quotas.Store(&ratios)
}
