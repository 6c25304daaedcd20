package trino

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
)

// busyCoordinator answers so many polls of a query with 503, and then gives its one row.
func busyCoordinator(t *testing.T, refusals int64, retryAfter string) *httptest.Server {
	var polls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodPost:
			_, _ = fmt.Fprintf(w, `{"id":"q","nextUri":"http://%s/poll"}`, r.Host)
		case r.URL.Path != "/poll":
			_, _ = fmt.Fprint(w, `{"starting":false}`)
		case polls.Add(1) <= refusals:
			w.Header().Set("Retry-After", retryAfter)
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			_, _ = fmt.Fprint(w, `{"id":"q","columns":[{"name":"v","type":"varchar","typeSignature":{"rawType":"varchar"}}],"data":[["a"]]}`)
		}
	}))
	t.Cleanup(server.Close)
	return server
}

func askOnce(t *testing.T, server *httptest.Server, options string, timeout time.Duration) ([]string, error) {
	t.Helper()
	database, _, err := address.ParseDatabase("trino://me@" + server.Listener.Addr().String() + "/c" + options + "#s.t")
	if err != nil {
		t.Fatal(err)
	}
	database.Wait.Timeout = timeout
	s, err := connect(t.Context(), database)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return engine.One(t.Context(), s, "SELECT 'a'", 1)
}

func TestABusyServerIsAskedAgainUntilTheTimeout(t *testing.T) {
	if cells, err := askOnce(t, busyCoordinator(t, 50, "0"), "", time.Hour); err != nil || cells[0] != "a" {
		t.Errorf("got %q, %v", cells, err)
	}
	_, err := askOnce(t, busyCoordinator(t, 50, "3600"), "?request_retry_timeout=10ms", time.Hour)
	if !engine.IsOutage(err) || !strings.Contains(err.Error(), "503") || !strings.Contains(err.Error(), "--timeout") {
		t.Errorf("got %v", err)
	}
}

func TestAClosedPortIsNotAskedAgain(t *testing.T) {
	server := busyCoordinator(t, 0, "")
	server.Close()
	if _, err := askOnce(t, server, "", time.Hour); !engine.IsOutage(err) || !strings.Contains(err.Error(), "cannot connect: dial tcp") {
		t.Errorf("got %v", err)
	}
}
