//go:build unix

package enginetest_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

const shortSoak, killsPerRound = 6, 3

var (
	soakKills = flag.Int("soak.kills", shortSoak, "how often each soak test kills the sync")
	soakSeed  = flag.Uint64("soak.seed", 1, "the seed of the soak tests")
)

// soak is a service that is killed again and again while its source is written and its servers crash.
type soak struct {
	from, to *testEngine
	flags    string
	// everyVersion is set if the target must have each committed version exactly once.
	everyVersion bool
	// long keeps a case out of the short run.
	long bool
}

func TestSoakWatermarks(t *testing.T) {
	byColumn := fmt.Sprint("--by column:n --overlap ", busyOverlap)
	runSoaks(t,
		soak{from: postgres, to: mariaDB, flags: "--by rowversion --scd 2"},
		soak{from: mariaDB, to: postgres, flags: byColumn},
		soak{from: postgres, to: postgres, flags: "--by rowversion --hash-column h", long: true},
		soak{from: postgres, to: sqlite, flags: "--by rowversion --deletes flag", long: true},
		soak{from: mySQL, to: sqlite, flags: byColumn + " --scd 2", long: true},
		soak{from: postgres, to: mySQL, flags: byColumn + " --scd 3 --track v", long: true},
	)
}

func runSoaks(t *testing.T, cases ...soak) {
	for _, s := range cases {
		if !s.long || *soakKills > shortSoak {
			t.Run(fmt.Sprint(s.from.name, " to ", s.to.name, " ", s.flags), s.run)
		}
	}
}

// run checks after every few kills, since a full comparison after a later restart could mend a loss.
func (s soak) run(t *testing.T) {
	from := s.from.newDatabase(t, "")
	to := s.to.newDatabase(t, "")
	random := rand.New(rand.NewPCG(*soakSeed, 0))
	source := from.create(t, "s", busyColumns, numbered(busyWriters*keysPerWriter/2, "%d, -%[1]d, 0")...)
	target := to.url + "#t"
	from.create(t, "ledger", "id INTEGER, v BIGINT")
	args := slices.Clip(append([]string{"sync", source, target, "--max-deletes", "100%"}, strings.Fields(s.flags)...))
	if s.everyVersion {
		// The versions before the first copy cannot be had.
		startCommand(t, args...).ends(t, 0)
	}
	load := &workload{db: from}
	for round := 0; round*killsPerRound < *soakKills; round++ {
		func() {
			defer load.start(t.Context(), random.Uint64())()
			for kill := range min(killsPerRound, *soakKills-round*killsPerRound) {
				service := startCommand(t, append(args, "--every", "10ms")...)
				if kill > 0 {
					service.await(t, `msg=pass `)
				}
				if kill == 1 && round%2 == 1 {
					restart(t, s.from, s.to)
				}
				time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
				service.kill(t)
			}
		}()
		from.dropIdleConnections()
		to.dropIdleConnections()
		startCommand(t, args...).ends(t, 0)
		expect(t, waysApart[1:2], source, target, byID, "")
		if s.everyVersion {
			to.holds(t, "SELECT id, v FROM t WHERE v > 0", from.rows(t, "SELECT id, v FROM ledger"))
		} else if strings.Contains(s.flags, "--scd 2") {
			to.holds(t, "SELECT v FROM t GROUP BY v HAVING COUNT(*) > 1", "")
		}
		if t.Failed() {
			t.Fatalf("in round %d with the seed %d", round, *soakSeed)
		}
	}
	t.Logf("%d kills, %d commits", *soakKills, load.commits.Load())
	if load.commits.Load() < int64(*soakKills) {
		t.Error("the writers hardly wrote")
	}
}

// dropIdleConnections follows a restart. The driver trusts a connection that it has used within the last second.
func (db *database) dropIdleConnections() {
	const defaultIdle = 2
	db.SetMaxIdleConns(0)
	db.SetMaxIdleConns(defaultIdle)
}

func restart(t *testing.T, some ...*testEngine) {
	t.Helper()
	for _, e := range slices.Compact(some) {
		if e.server == nil {
			continue
		}
		if err := e.server.Restart(); err != nil {
			t.Fatal(err)
		}
	}
}
