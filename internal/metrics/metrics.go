// Package metrics serves the outcomes of sync passes to Prometheus.
package metrics

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/rowdrift/rowdrift/table"
)

// Server serves the metrics of any number of targets. It must be closed.
type Server struct {
	// Address is where it listens. If port 0 was asked for, it has the port that the system chose.
	Address string
	server  http.Server

	rows, passes, errors *prometheus.CounterVec
	lag, lastSuccess     *prometheus.GaugeVec
}

// Listen serves /metrics on an address such as "localhost:9187".
func Listen(ctx context.Context, address string) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--metrics cannot %w; give a free address, such as localhost:9187", err)
	}
	registry := prometheus.NewRegistry()
	s := newServer(registry)
	s.Address = listener.Addr().String()
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	s.server.Handler = routes
	s.server.ReadTimeout = 10 * time.Second
	s.server.WriteTimeout = 10 * time.Second
	go func() { _ = s.server.Serve(listener) }()
	return s, nil
}

func newServer(registry prometheus.Registerer) *Server {
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return factory.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	}
	return &Server{
		rows:        counter("rowdrift_rows_total", "Rows written.", "target", "op"),
		passes:      counter("rowdrift_passes_total", "Passes that succeeded.", "target"),
		errors:      counter("rowdrift_errors_total", "Passes that failed.", "target"),
		lag:         gauge("rowdrift_lag_seconds", "How old the source's state was when the last pass committed it.", "target"),
		lastSuccess: gauge("rowdrift_last_success_timestamp_seconds", "When a pass last succeeded, or 0.", "target"),
	}
}

// Close stops serving.
func (s *Server) Close() { _ = s.server.Close() }

// Record adds the outcome of a pass. A target has all its series from its first pass on,
// even if that failed, so that an alert on the age of the last success can fire.
func (s *Server) Record(target string, stats table.Stats, lag time.Duration, failed bool) {
	// The client panics on a label that is not UTF-8, as a file's name may be.
	target = strings.ToValidUTF8(target, "?")
	inserted := s.rows.WithLabelValues(target, "insert")
	updated := s.rows.WithLabelValues(target, "update")
	deleted := s.rows.WithLabelValues(target, "delete")
	passes := s.passes.WithLabelValues(target)
	errors := s.errors.WithLabelValues(target)
	lastLag := s.lag.WithLabelValues(target)
	lastSuccess := s.lastSuccess.WithLabelValues(target)
	if failed {
		errors.Inc()
		return
	}
	inserted.Add(float64(stats.Inserted))
	updated.Add(float64(stats.Updated))
	deleted.Add(float64(stats.Deleted))
	passes.Inc()
	lastLag.Set(lag.Seconds())
	lastSuccess.SetToCurrentTime()
}
