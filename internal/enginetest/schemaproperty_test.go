//go:build unix

package enginetest_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/internal/enginetest"
)

var soakSchemas = flag.Uint64("soak.schemas", 200, "how many schemas are generated, from the seed on")

const synced = "synced"

// TestSoakSchemas draws a source, a target and their rows from each seed. A sync must leave the tables equal and the
// next one idle, or else refuse, for a cause that the schema has and the message names, and leave the target as it was.
func TestSoakSchemas(t *testing.T) {
	const workers = 4
	var taken atomic.Uint64
	var mutex sync.Mutex
	outcomes := map[string]uint64{}
	t.Run("seeds", func(t *testing.T) {
		for worker := range workers {
			t.Run(fmt.Sprint("worker ", worker), func(t *testing.T) {
				t.Parallel()
				bench := newSchemaBench(t)
				for n := taken.Add(1); n <= *soakSchemas; n = taken.Add(1) {
					seed := *soakSeed + n - 1
					outcome := "skipped"
					if !t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { outcome = bench.try(t, drawSchema(seed)) }) {
						outcome = "failed"
					}
					mutex.Lock()
					outcomes[outcome]++
					mutex.Unlock()
				}
			})
		}
	})
	for _, outcome := range slices.Sorted(maps.Keys(outcomes)) {
		t.Logf("%5d %s", outcomes[outcome], outcome)
	}
	if tried := *soakSchemas - outcomes["skipped"]; tried >= 100 && outcomes[synced] < tried*2/3 {
		t.Error("too few schemas were synced for the test to show much")
	}
}

// schemaBench has a database in each engine for sources, and one for targets. A seed only replaces their tables.
type schemaBench struct{ sources, targets map[*testEngine]*database }

func newSchemaBench(t *testing.T) *schemaBench {
	b := &schemaBench{sources: map[*testEngine]*database{}, targets: map[*testEngine]*database{}}
	for _, e := range engines {
		if e != sqlite && !e.isInstalled() {
			continue
		}
		for _, side := range []map[*testEngine]*database{b.sources, b.targets} {
			db := e.newDatabase(t, "")
			db.SetMaxOpenConns(1)
			db.run(t, "CREATE TABLE audit (n INTEGER)")
			switch {
			case e == postgres:
				db.run(t, "CREATE TYPE label AS ENUM ("+labels+")", "CREATE DOMAIN short_text AS VARCHAR(20)")
			case e.isMySQL():
				db.run(t, "SET sql_mode = CONCAT(@@sql_mode, ',NO_AUTO_VALUE_ON_ZERO'), foreign_key_checks = 0")
				db.url += "?ssl-mode=disabled"
			}
			side[e] = db
		}
	}
	return b
}

func (e *testEngine) isInstalled() bool {
	if testing.Short() {
		return false
	}
	e.once.Do(func() { e.server, e.err = e.start(e.options...) })
	return !errors.Is(e.err, enginetest.ErrNotInstalled) || e.required()
}

// schemaTrial is the run of one seed.
type schemaTrial struct {
	*drawnSchema
	t              *testing.T
	source, target *database
	// script has the statements so far, for the report of a failure.
	script []string
}

func (b *schemaBench) try(t *testing.T, s *drawnSchema) (outcome string) {
	trial := &schemaTrial{drawnSchema: s, t: t, source: b.sources[s.from], target: b.targets[s.to]}
	if trial.source == nil || trial.target == nil {
		t.Skip("its server is not installed")
	}
	if s.from == s.to && s.oneIn(2) {
		trial.source = trial.target
	}
	source, target := s.drawTables()
	defer trial.clear(target)
	if target != nil {
		trial.run(trial.source, source.statements(s.newer)...)
		trial.run(trial.target, target.statements(s.older)...)
		return trial.syncOrRefuse()
	}
	if s.isHostile && s.oneIn(2) {
		trial.run(trial.source, source.statements(s.newer)...)
		return trial.syncOrRefuse()
	}
	trial.run(trial.source, source.statements(s.older)...)
	if _, err := trial.sync(); err != nil {
		trial.fail("the first sync: %v", err)
	}
	trial.run(trial.source, "DELETE FROM s")
	trial.run(trial.source, source.inserts(s.newer)...)
	return trial.syncOrRefuse()
}

func (r *schemaTrial) run(db *database, statements ...string) {
	r.t.Helper()
	for _, statement := range statements {
		r.script = append(r.script, fmt.Sprintf("%.1200s;", statement))
		if _, err := db.ExecContext(r.t.Context(), statement); err != nil {
			r.fail("the test's own statement: %v", err)
		}
	}
}

func (r *schemaTrial) fail(format string, arguments ...any) {
	r.t.Helper()
	r.t.Fatalf("%s to %s: %s\n%s\nkey %q, SCD %d, digests %q", r.from.name, r.to.name, fmt.Sprintf(format, arguments...),
		strings.Join(r.script, "\n"), r.options.Diff.Key, r.options.Target.SCD, r.options.Target.HashColumn)
}

func (r *schemaTrial) clear(target *drawnTable) {
	r.source.run(r.t, "DROP TABLE IF EXISTS s")
	r.target.run(r.t, "DROP TABLE IF EXISTS children", "DROP TABLE IF EXISTS t")
	if target != nil {
		for _, lookup := range target.lookups {
			r.target.run(r.t, "DROP TABLE IF EXISTS "+lookup)
		}
	}
	// Only the first sync that writes makes this table.
	_, _ = r.target.ExecContext(r.t.Context(), "DELETE FROM rowdrift_state")
}

func (r *schemaTrial) sync() (rowdrift.Result, error) {
	return rowdrift.Sync(r.t.Context(), rowdrift.Address(r.source.url+"#s"), r.target.url+"#t", r.options)
}

// stored takes a missing table for an empty one, which a failed run may leave on MySQL and MariaDB.
func (r *schemaTrial) stored() string {
	audited := "audited: " + r.target.rows(r.t, "SELECT COUNT(*) FROM audit") + "; rows: "
	if _, err := r.target.ExecContext(r.t.Context(), "SELECT 1 FROM t WHERE 1 = 0"); err != nil {
		return audited
	}
	return audited + r.target.rows(r.t, all)
}

func (r *schemaTrial) syncOrRefuse() (outcome string) {
	before := r.stored()
	if _, err := r.sync(); err != nil {
		if after := r.stored(); after != before {
			r.fail("after %v, the target went from %q to %q", err, before, after)
		}
		return "refused: " + r.causeOf(err)
	}
	changes, stats, err := way{}.diff(r.source.url+"#s", r.target.url+"#t", r.options.Diff)
	if err != nil || !stats.Equal() {
		r.fail("diff after the sync: %v %.600q", err, changes)
	}
	if again, err := r.sync(); err != nil || !again.Stats.Equal() || again.Stats.Unchanged != int64(len(r.newer)) {
		r.fail("the second sync: %v %+v", err, again.Stats)
	}
	r.compareWithoutRowdrift()
	return synced
}

func (r *schemaTrial) causeOf(refusal error) string {
	message := strings.ToLower(refusal.Error())
	for _, e := range r.excuses {
		if slices.ContainsFunc(e.words, func(word string) bool { return strings.Contains(message, strings.ToLower(word)) }) {
			return e.cause
		}
	}
	r.fail("refused without cause: %v\nexcuses: %q", refusal, r.excuses)
	return ""
}

// compareWithoutRowdrift reads the columns that have one type on both sides, in case sync and diff share a fault.
func (r *schemaTrial) compareWithoutRowdrift() {
	alike := slices.DeleteFunc(slices.Clone(r.columns), func(c *drawnColumn) bool { return c.source != c.target || c.family.name == "json" })
	if r.from != r.to || len(alike) == 0 || r.isCreated {
		return
	}
	list := "SELECT " + quotedList(alike)
	if sent, stored := r.source.rows(r.t, list+" FROM s"), r.target.rows(r.t, list+" FROM t"); sent != stored {
		r.fail("the source has %q, and the target %q", sent, stored)
	}
}
