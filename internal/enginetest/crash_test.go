//go:build unix

package enginetest_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift"
)

const crashRows = 3000

// snapshot has a third of its keys, and a third of its values, in common with the next.
func snapshot(n int) string {
	var text strings.Builder
	text.WriteString("id,v")
	for id := n * crashRows / 3; id < n*crashRows/3+crashRows; id++ {
		fmt.Fprintf(&text, " / %d,%d", id, n*(id%2))
	}
	return text.String()
}

const (
	totals      = "SELECT COUNT(*), SUM(CASE WHEN is_current = '1' THEN 1 ELSE 0 END) FROM t"
	beforeCrash = "3000,3000"
	afterCrash  = "5000,3000"
)

var versioned = keyed(syncing{MaxDeletes: "50%", Target: rowdrift.TargetOptions{SCD: 2, HashColumn: "h"}})

// childVariable makes the test binary run one sync, so that it can be killed.
const childVariable = "ROWDRIFT_TEST_SYNC_TO"

func syncAsChild(target string) int {
	fmt.Println("ready")
	if _, err := rowdrift.Sync(context.Background(), lines(snapshot(1)), target, versioned); err != nil {
		return 1
	}
	return 0
}

// survives loads a snapshot and has the next one's run disturbed, a bit later each time, until it gets through.
func (db *database) survives(t *testing.T, disturbed func(attempt int) (finished bool)) {
	db.sync(t, snapshot(0), versioned, "+3000 ~0 -0")
	for attempt := 0; ; attempt++ {
		finished := disturbed(attempt)
		// The lock makes this wait until the server has seen the other run's end.
		options := versioned
		options.MaxDeletes = "0"
		_, refused := rowdrift.Sync(t.Context(), lines(snapshot(1)), db.url+"#t", options)
		switch got := db.rows(t, totals); {
		case got == afterCrash && refused == nil && attempt > 0:
			return
		case got != beforeCrash || finished:
			t.Fatalf("attempt %d left %s, %v", attempt, got, refused)
		}
	}
}

func TestKilledAtAnyMoment(t *testing.T) {
	skipIfShort(t, "a process for each moment")
	onEach(t, engines, func(t *testing.T, db *database) {
		delay := time.Duration(0)
		db.survives(t, func(int) bool {
			child := exec.CommandContext(t.Context(), os.Args[0])
			child.Env = append(os.Environ(), childVariable+"="+db.url+"#t", "GORACE=atexit_sleep_ms=0")
			ready, _ := child.StdoutPipe()
			if err := child.Start(); err != nil {
				t.Fatal(err)
			}
			_, _ = ready.Read(make([]byte, 1))
			time.Sleep(delay)
			delay += delay/3 + 5*time.Millisecond
			_ = child.Process.Kill()
			return child.Wait() == nil
		})
	})
}

func TestConnectionDroppedAtAnyMoment(t *testing.T) {
	onEach(t, servers, func(t *testing.T, db *database) {
		db.survives(t, func(attempt int) bool {
			proxy, err := db.server.Proxy()
			if err != nil {
				t.Fatal(err)
			}
			defer proxy.Close()
			proxy.CutAfter.Store(int64(500 + attempt*attempt*3000))
			_, err = rowdrift.Sync(t.Context(), lines(snapshot(1)), proxy.Server.URL(db.dbName)+"#t", versioned)
			return err == nil
		})
	})
}

func TestTwoRunsNeverBothApply(t *testing.T) {
	onEach(t, engines, func(t *testing.T, db *database) {
		for n, want := range []string{beforeCrash, afterCrash} {
			var runs sync.WaitGroup
			var results [3]rowdrift.Result
			for i := range results {
				runs.Go(func() {
					var err error
					if results[i], err = rowdrift.Sync(t.Context(), lines(snapshot(n)), db.url+"#t", versioned); err != nil {
						t.Error(err)
					}
				})
			}
			runs.Wait()
			db.holds(t, totals, want)
			if results[0].Stats.Inserted+results[1].Stats.Inserted+results[2].Stats.Inserted != []int64{3000, 1000}[n] {
				t.Errorf("got %+v", results)
			}
		}
	})
}
