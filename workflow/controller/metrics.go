package controller

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller/steps"
)

const metricPrefix = "argo_timeouts_"

type metrics struct {
	expired, notTakenOver *prometheus.CounterVec
	lateness, pending     *prometheus.HistogramVec
	configValid           prometheus.Gauge
	clockOffset           prometheus.GaugeFunc
	degraded              *degradedGauge
}

func newMetrics(c *Controller) *metrics {
	return &metrics{
		expired: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: metricPrefix + "expired_total", Help: "Limits that ran out. With mode warn, nothing was stopped.",
		}, []string{"namespace", "reason", "cause", "mode"}),
		notTakenOver: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: metricPrefix + "not_taken_over_total", Help: "Workflows whose timeout and pendingTimeout fields were left with Argo.",
		}, []string{"namespace", "reason"}),
		lateness: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: metricPrefix + "lateness_seconds", Help: "Time from a limit running out to the API server accepting the write that stops its step.",
			Buckets: []float64{.01, .025, .05, .1, .25, .5, 1, 2.5, 10, 60},
		}, []string{"namespace", "reason"}),
		pending: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: metricPrefix + "pending_seconds", Help: "Time that steps were pending before their pod ran, by their longest wait for capacity.",
			Buckets: []float64{1, 5, 15, 60, 300, 900, 3600, 14400, 86400},
		}, []string{"namespace", "cause"}),
		configValid: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: metricPrefix + "config_valid", Help: "1 if the config file is in force, 0 if it is bad and the last good one is.",
		}),
		clockOffset: prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: metricPrefix + "clock_offset_seconds", Help: "How far the API server's clock is ahead of this host's.",
		}, func() float64 { return c.Offset().Skew().Seconds() }),
		degraded: &degradedGauge{c, prometheus.NewDesc(metricPrefix+"degraded_steps", "Steps that have had one cause for degradedAfter.", []string{"namespace", "cause"}, nil)},
	}
}

// Collectors is the controller's metrics, for a registry.
func (c *Controller) Collectors() []prometheus.Collector {
	m := c.metrics
	return []prometheus.Collector{m.expired, m.notTakenOver, m.lateness, m.pending, m.configValid, m.clockOffset, m.degraded}
}

func (m *metrics) count(namespace string, report *steps.Report) {
	switch report.Kind {
	case steps.ReportExpired:
		m.expired.WithLabelValues(namespace, report.Reason, report.Cause.String(), string(api.ModeEnforce)).Inc()
	case steps.ReportWouldExpire:
		m.expired.WithLabelValues(namespace, report.Reason, report.Cause.String(), string(api.ModeWarn)).Inc()
	case steps.ReportNotTakenOver:
		m.notTakenOver.WithLabelValues(namespace, report.Reason).Inc()
	case steps.ReportPending:
		m.pending.WithLabelValues(namespace, report.Cause.String()).Observe(report.Pending.Seconds())
	case steps.ReportDegraded, steps.ReportIgnored, steps.ReportUnreadable:
	}
}

// degradedGauge counts when it is scraped, so it cannot drift. Only the leader
// counts, so that the replicas' values can be added up.
type degradedGauge struct {
	controller *Controller
	desc       *prometheus.Desc
}

func (g *degradedGauge) Describe(out chan<- *prometheus.Desc) { out <- g.desc }

func (g *degradedGauge) Collect(out chan<- prometheus.Metric) {
	if !g.controller.leading.Load() {
		return
	}
	type series struct {
		namespace string
		cause     api.Cause
	}
	counts := map[series]float64{}
	now := time.Now()
	for _, t := range g.controller.all() {
		t.mu.Lock()
		for step := range t.state.Steps() {
			if cause, _ := step.Cause(); cause != api.CauseNone {
				if at := t.state.DegradedAt(step); !at.IsZero() && !at.After(now) {
					counts[series{t.namespace, cause}]++
				}
			}
		}
		t.mu.Unlock()
	}
	for s, count := range counts {
		out <- prometheus.MustNewConstMetric(g.desc, prometheus.GaugeValue, count, s.namespace, s.cause.String())
	}
}
