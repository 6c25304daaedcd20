//go:build unix

package enginetest_test

import (
	"errors"
	"flag"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/internal/difftest"
	"github.com/rowdrift/rowdrift/table"
)

// fewCases shortens the properties for the rest of a test.
func fewCases(t *testing.T) {
	checks := flag.Lookup("rapid.checks").Value
	before := checks.String()
	_ = checks.Set("2")
	t.Cleanup(func() { _ = checks.Set(before) })
}

// drawFull spends no statements on tables that have next to no rows or columns. A long VALUES takes seconds to plan.
func drawFull(t *rapid.T, draw func(*rapid.T) (difftest.Case, map[string]portableType)) (c difftest.Case, types map[string]portableType) {
	for len(c.Older.Rows) < 5 || len(c.Older.Rows) > 50 || len(c.Older.Columns) < 3 {
		c, types = draw(t)
	}
	return c, types
}

// reference also holds the totals that the cluster counts to those of the rows that are read.
func (c *cluster) reference(t *testing.T) {
	db := c.memory.newDatabase(t, "")
	rapid.Check(t, func(t *rapid.T) {
		drawn, types := drawFull(t, drawTypedCase)
		checkCase(t, drawn, types, db, db)
		older := db.url + "#a"
		newer := db.url + "#b"
		options := rowdrift.DiffOptions{Key: drawn.Rules.Key, Ignore: drawn.Rules.Ignore}
		_, want, err := way{strategy: rowdrift.StrategyLocal}.diff(older, newer, options)
		_, repeats := errors.AsType[*table.DuplicateKeyError](err)
		ways := waysInCluster
		if len(options.Key) == 0 {
			ways = []way{{}}
		}
		for _, w := range ways {
			got, err := w.totals(t, older, newer, options)
			got.Strategy = want.Strategy
			if _, refused := errors.AsType[*table.DuplicateKeyError](err); refused != repeats || !repeats && (err != nil || !cmp.Equal(want, got)) {
				t.Fatalf("%s: got %+v, %v; want %+v; keys repeat: %t", w, got, err, want, repeats)
			}
		}
	})
}

func (c *cluster) referenceApart(t *testing.T) {
	db := c.memory.newDatabase(t, "")
	pg := postgres.newDatabase(t, "")
	rapid.Check(t, func(t *rapid.T) {
		drawn, types := drawFull(t, drawTypedCase)
		checkCase(t, drawn, types, db, pg)
	})
}

// policy holds a target that the cluster merges to one in PostgreSQL, which gets the same rows by the policy in Go.
func (c *cluster) policy(t *testing.T) {
	from := c.memory.newDatabase(t, "")
	merged := c.iceberg.newDatabase(t, "")
	written := postgres.newDatabase(t, "")
	rapid.Check(t, func(t *rapid.T) {
		drawn, types := drawFull(t, drawSnapshots)
		snapshots := []string{from.load(t, "a", drawn.Older, types), from.load(t, "b", drawn.Newer, types)}
		options := syncing{Diff: rowdrift.DiffOptions{Key: drawn.Rules.Key}, Target: rowdrift.TargetOptions{
			SCD:     rapid.SampledFrom([]int{2, 3, 1}).Draw(t, "scd"),
			Deletes: rapid.SampledFrom([]rowdrift.Deletes{rowdrift.DeletesFlag, rowdrift.DeletesApply, rowdrift.DeletesIgnore}).Draw(t, "deletes"),
		}}
		if options.Target.SCD == 3 || options.Target.SCD == 2 && rapid.Bool().Draw(t, "tracks") {
			options.Target.Track = []string{"c"}
		}
		merged.run(t, "DROP TABLE IF EXISTS t")
		written.run(t, "DROP TABLE IF EXISTS t")
		for i := range 3 {
			options.Target.AsOf = day(1 + i)
			got := mustSync(t, snapshots[i%2], merged.url+"#t", options).Stats
			want := mustSync(t, snapshots[i%2], written.url+"#t", options).Stats
			got.Strategy = want.Strategy
			if !cmp.Equal(want, got) {
				t.Fatalf("run %d: got %+v, want %+v", i+1, got, want)
			}
		}
		mustEqual(t, written.url+"#(select * from t)", merged.url+"#(select * from t)", rowdrift.DiffOptions{Timezone: day(1).Location()})
	})
}
