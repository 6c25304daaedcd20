// Package metrics serves the outcomes of passes in Prometheus's text format.
package metrics

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rowdrift/rowdrift/table"
)

// Server holds the figures of any number of targets. It must be closed.
type Server struct {
	// Address is where it listens, with the port that was chosen for 0.
	Address string
	server  http.Server
	mutex   sync.Mutex
	targets map[string]figures
}

type figures struct{ inserted, updated, deleted, passes, errors, lag, lastSuccess float64 }

// series are those of each target. The ones that share a name stand together.
var series = []struct {
	name, kind, help, label string
	of                      func(figures) float64
}{
	{"rowdrift_rows_total", "counter", "Rows written.", `,op="insert"`, func(f figures) float64 { return f.inserted }},
	{"rowdrift_rows_total", "", "", `,op="update"`, func(f figures) float64 { return f.updated }},
	{"rowdrift_rows_total", "", "", `,op="delete"`, func(f figures) float64 { return f.deleted }},
	{"rowdrift_passes_total", "counter", "Passes that succeeded.", "", func(f figures) float64 { return f.passes }},
	{"rowdrift_errors_total", "counter", "Passes that failed.", "", func(f figures) float64 { return f.errors }},
	{"rowdrift_lag_seconds", "gauge", "How old the source's state was when the last pass committed it.", "", func(f figures) float64 { return f.lag }},
	{"rowdrift_last_success_timestamp_seconds", "gauge", "When a pass last succeeded, or 0.", "", func(f figures) float64 { return f.lastSuccess }},
}

// Listen serves /metrics on an address such as "localhost:9187".
func Listen(ctx context.Context, address string) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--metrics cannot %w; give a free address, such as localhost:9187", err)
	}
	s := &Server{Address: listener.Addr().String(), targets: map[string]figures{}}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = w.Write(s.page())
	})
	s.server.Handler = routes
	s.server.ReadTimeout = 10 * time.Second
	s.server.WriteTimeout = 10 * time.Second
	go func() { _ = s.server.Serve(listener) }()
	return s, nil
}

// Close stops serving.
func (s *Server) Close() { _ = s.server.Close() }

// Record takes the outcome of a pass.
func (s *Server) Record(target string, stats table.Stats, lag time.Duration, failed bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	f := s.targets[target]
	if failed {
		f.errors++
	} else {
		f.inserted += float64(stats.Inserted)
		f.updated += float64(stats.Updated)
		f.deleted += float64(stats.Deleted)
		f.passes++
		f.lag = lag.Seconds()
		f.lastSuccess = float64(time.Now().UnixMilli()) / 1000
	}
	s.targets[target] = f
}

func (s *Server) page() (page []byte) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for _, one := range series {
		if one.kind != "" {
			page = fmt.Appendf(page, "# HELP %[1]s %s\n# TYPE %[1]s %[3]s\n", one.name, one.help, one.kind)
		}
		for _, target := range slices.Sorted(maps.Keys(s.targets)) {
			page = fmt.Appendf(page, "%s{target=\"%s\"%s} %s\n", one.name, escape.Replace(strings.ToValidUTF8(target, "?")), one.label,
				strconv.FormatFloat(one.of(s.targets[target]), 'f', -1, 64))
		}
	}
	return page
}
