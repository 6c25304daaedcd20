//go:build unix

package enginetest_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/internal/difftest"
)

// drawSnapshots returns two keyed tables with the same columns.
func drawSnapshots(t *rapid.T) (difftest.Case, map[string]portableType) {
	c, types := drawTypedCase(t)
	for len(c.Rules.Key) == 0 || !sameColumns(c) {
		c, types = drawTypedCase(t)
	}
	c.Rules = difftest.Rules{Key: c.Rules.Key}
	c.Older = difftest.WithoutDuplicates(c.Rules, c.Older)
	c.Newer = difftest.WithoutDuplicates(c.Rules, c.Newer)
	return c, types
}

func mustSync(t *rapid.T, from, to string, options syncing) rowdrift.Result {
	options.MaxDeletes = "100%"
	result, err := rowdrift.Sync(context.Background(), rowdrift.Address(from), to, options)
	if err != nil {
		t.Fatalf("sync: %v", err)
	}
	return result
}

func mustEqual(t *rapid.T, older, newer string, options rowdrift.DiffOptions) {
	if changes, stats, err := (way{}).diff(older, newer, options); err != nil || !stats.Equal() {
		t.Fatalf("%s and %s: %+v, %v\n%q", older, newer, stats, err, changes)
	}
}

func writeChanges(t *rapid.T, older, newer string, options rowdrift.DiffOptions, format rowdrift.Format) rowdrift.Source {
	changes, err := rowdrift.Diff(context.Background(), rowdrift.Address(older), rowdrift.Address(newer), options)
	if err != nil {
		t.Fatal(err)
	}
	defer changes.Close()
	var file bytes.Buffer
	if err := changes.Write(&file, rowdrift.WriteOptions{Format: format, OldValues: rapid.Bool().Draw(t, "old values")}); err != nil {
		t.Fatal(err)
	}
	return rowdrift.Reader("changes."+string(format), &file)
}

// everyTarget runs a property for each engine as the target, with sources in any engine.
func everyTarget(t *testing.T, property func(t *rapid.T, from, to *database)) {
	onEach(t, engines, func(t *testing.T, to *database) {
		sources := []*database{to, sqlite.newDatabase(t, ""), postgres.newDatabase(t, "")}
		rapid.Check(t, func(t *rapid.T) {
			to.run(t, "DROP TABLE IF EXISTS t")
			property(t, sources[rapid.IntRange(0, 2).Draw(t, "source")], to)
		})
	})
}

func TestMirrorFollowsItsSource(t *testing.T) {
	everyTarget(t, func(t *rapid.T, from, to *database) {
		mirrorTwoSnapshots(t, from, to.url+"#t")
	})
}

func mirrorTwoSnapshots(t *rapid.T, from *database, target string) {
	c, types := drawSnapshots(t)
	older := from.load(t, "a", c.Older, types)
	newer := from.load(t, "b", c.Newer, types)
	options := syncing{Diff: rowdrift.DiffOptions{Key: c.Rules.Key}, Target: rowdrift.TargetOptions{HashColumn: rapid.SampledFrom([]string{"", "h"}).Draw(t, "hash")}}
	for _, format := range []rowdrift.Format{rowdrift.FormatCSV, rowdrift.FormatJSONL, rowdrift.FormatParquet} {
		mustSync(t, older, target, options)
		mustEqual(t, older, target, rowdrift.DiffOptions{})
		if again := mustSync(t, older, target, options); !again.Stats.Equal() || again.Stats.Unchanged != int64(len(c.Older.Rows)) {
			t.Fatalf("a second run did %+v", again)
		}
		if _, err := rowdrift.Apply(context.Background(), writeChanges(t, older, newer, options.Diff, format), target, rowdrift.ApplyOptions{}); err != nil {
			t.Fatalf("apply %s: %v", format, err)
		}
		mustEqual(t, newer, target, rowdrift.DiffOptions{})
	}
}

func TestHistoryGivesEachSnapshotBack(t *testing.T) {
	everyTarget(t, func(t *rapid.T, from, to *database) {
		c, types := drawSnapshots(t)
		empty := difftest.Table{Columns: c.Older.Columns}
		snapshots := []string{from.load(t, "a", c.Older, types), from.load(t, "b", c.Newer, types), from.load(t, "c", empty, types)}
		options := syncing{Diff: rowdrift.DiffOptions{Key: c.Rules.Key}, Target: rowdrift.TargetOptions{SCD: 2, HashColumn: rapid.SampledFrom([]string{"", "h"}).Draw(t, "hash")}}
		if rapid.Bool().Draw(t, "open end") {
			options.Target.OpenEnd = time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)
		}
		series := rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 0, 1, 2}), 3, 5).Draw(t, "series")
		for i, snapshot := range series {
			options.Target.AsOf = day(1 + i)
			if to.testEngine == postgres && rapid.Bool().Draw(t, "seems large") {
				to.seemLarge(t)
			}
			mustSync(t, snapshots[snapshot], to.url+"#t", options)
		}
		// A key with two versions at one time would be an error here.
		for i, snapshot := range series {
			mustEqual(t, snapshots[snapshot], fmt.Sprintf("%s#(select %s from t where valid_from <= '%[3]s' and (valid_to is null or valid_to > '%[3]s'))",
				to.url, strings.Join(c.Older.Columns, ", "), day(1+i).Format(time.DateTime)), options.Diff)
		}
		key := strings.Join(c.Rules.Key, ", ")
		if broken := to.rows(t, "SELECT COUNT(*) FROM t GROUP BY "+key+
			" HAVING SUM(CASE WHEN is_current = '1' THEN 1 ELSE 0 END) > 1 OR MAX(row_version) <> COUNT(*) OR COUNT(DISTINCT row_version) <> COUNT(*)"); broken != "" {
			t.Fatalf("versions are misnumbered, or two are current: %s", broken)
		}
	})
}

func TestFileAsAMirror(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			c, _ := drawSnapshots(t)
			var paths [3]string
			dialect := difftest.Dialect{Delimiter: rapid.SampledFrom([]string{",", ";"}).Draw(t, "delimiter"), LineEnd: "\r\n", Null: new(`\N`), QuoteOneIn: 4, FinalLineEnd: true}
			for i, content := range []difftest.Table{c.Older, c.Newer, c.Older} {
				paths[i] = filepath.Join(dir, fmt.Sprint(i, ".csv"))
				if err := os.WriteFile(paths[i], []byte(dialect.Save(content).Content), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			options := rowdrift.DiffOptions{Key: c.Rules.Key, Files: rowdrift.FileOptions{Null: dialect.Null, Delimiter: dialect.Delimiter}}
			format := rapid.SampledFrom([]rowdrift.Format{rowdrift.FormatCSV, rowdrift.FormatJSONL, rowdrift.FormatParquet}).Draw(t, "format")
			if _, err := rowdrift.Apply(context.Background(), writeChanges(t, paths[0], paths[1], options, format), paths[2], rowdrift.ApplyOptions{Diff: options}); err != nil {
				t.Fatalf("apply %s: %v", format, err)
			}
			mustEqual(t, paths[1], paths[2], options)
			mustSync(t, paths[0], paths[2], syncing{Diff: options})
			mustEqual(t, paths[0], paths[2], options)
		}
	})
}

// TestEveryTypeIsCopied creates a target for each type of each engine, in that engine and in the others.
func TestEveryTypeIsCopied(t *testing.T) {
	onEach(t, engines, func(t *testing.T, from *database) {
		from.prepareTypes(t)
		var columns []string
		rows := make([]string, 8)
		for i, test := range typeCases[from.testEngine] {
			columns = append(columns, fmt.Sprintf("c%d %s", i, test.sqlType))
			for row := range rows {
				literal := "NULL"
				if 2*row < len(test.values) {
					literal = test.values[2*row]
				}
				rows[row] += ", " + literal
			}
		}
		for row := range rows {
			rows[row] = fmt.Sprint(row) + rows[row]
		}
		source := from.create(t, "a", "id integer primary key, "+strings.Join(columns, ", "), rows...)
		onEach(t, engines, func(t *testing.T, to *database) {
			// What an engine cannot hold must be refused by name. Leaving that out, all else must arrive.
			var refused []string
			query := source
			for {
				_, err := rowdrift.Sync(t.Context(), rowdrift.Address(query), to.url+"#t", keyed(syncing{}))
				if err == nil {
					break
				}
				var kept []string
				before := len(refused)
				for i := range columns {
					if name := fmt.Sprint("c", i); strings.Contains(err.Error(), `"`+name+`"`) || strings.Contains(err.Error(), "'"+name+"'") || strings.Contains(err.Error(), "`"+name+"`") {
						refused = append(refused, name)
					} else if !slices.Contains(refused, name) {
						kept = append(kept, name)
					}
				}
				if len(refused) == before || to.testEngine == from.testEngine || len(refused) > 6 {
					t.Fatalf("after leaving out %v: %v", refused, err)
				}
				to.run(t, "DROP TABLE IF EXISTS t")
				from.run(t, "DROP VIEW IF EXISTS v", "CREATE VIEW v AS SELECT id, "+strings.Join(kept, ", ")+" FROM a")
				query = from.url + "#v"
			}
			expect(t, onlyLocal, query, to.url+"#t", byID, "")
		})
	})
}
