package rowdrift_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/table"
)

var firstLoad = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// drawHistory starts with a transaction that has only the first rows.
func drawHistory(t *rapid.T, w feedWriter) []transaction {
	texts := []string{"NULL", "x", "y", "007", "é,\"\n"}
	if w.hasEmptyText {
		texts = append(texts, "")
	}
	cell := rapid.SampledFrom(texts)
	key := rapid.SampledFrom([]string{"1", "2", "3", "10"})
	fresh := func(id string) version { return version{id, cell.Draw(t, "a"), cell.Draw(t, "b"), cell.Draw(t, "c")} }
	history := []transaction{{at: firstLoad, rows: map[string]version{"1": fresh("1"), "2": fresh("2")}}}
	for number := range rapid.IntRange(1, 25).Draw(t, "transactions") {
		last := history[number]
		tx := transaction{number: number + 1, at: last.at.Add(time.Duration(rapid.IntRange(0, 2).Draw(t, "wait")) * time.Minute), rows: maps.Clone(last.rows)}
		id := key.Draw(t, "id")
		other := key.Draw(t, "other")
		row := tx.rows[id]
		moved := tx.rows[id]
		swapped := tx.rows[other]
		switch action := rapid.IntRange(0, 11).Draw(t, "action"); {
		case row == noRow:
			tx.changes = []rowChange{{after: fresh(id)}}
		case action == 11 && w.truncates:
			tx.changes = []rowChange{{}}
			tx.rows = map[string]version{}
		case action >= 9:
			tx.changes = []rowChange{{before: row}}
		case action >= 6 && other != id:
			moved[0] = other
			moved[1] = cell.Draw(t, "a")
			swapped[0] = id
			tx.changes = []rowChange{{row, moved}}
			if tx.rows[other] != noRow {
				tx.changes = append(tx.changes, rowChange{tx.rows[other], swapped})
			}
		default:
			column := rapid.IntRange(1, 3).Draw(t, "column")
			moved[column] = cell.Filter(func(text string) bool { return text != row[column] }).Draw(t, "value")
			tx.changes = []rowChange{{row, moved}}
		}
		for _, c := range tx.changes {
			delete(tx.rows, c.before[0])
		}
		for _, c := range tx.changes {
			if c.after != noRow {
				tx.rows[c.after[0]] = c.after
			}
		}
		history = append(history, tx)
	}
	return history
}

func baseOf(rows map[string]version) rowdrift.Source {
	text := "id,a,b,c\n"
	for _, id := range slices.Sorted(maps.Keys(rows)) {
		text += rows[id].String() + "\n"
	}
	return rowdrift.Reader("base.csv?null=", strings.NewReader(text))
}

func versionOf(row table.Row) (v version) {
	for i := 0; i < len(v) && row != nil; i++ {
		v[i] = row[i].Text()
		if row[i].IsNull() {
			v[i] = "NULL"
		}
	}
	return v
}

func collect(t *rapid.T) func(*rowdrift.Changes, error) []table.Change {
	return func(changes *rowdrift.Changes, err error) (all []table.Change) {
		if err != nil {
			t.Fatal(err)
		}
		defer changes.Close()
		for change, err := range changes.All() {
			all = append(all, change)
			if err != nil {
				t.Fatal(err)
			}
		}
		return all
	}
}

// follow takes rows through changes, whose old rows must be right.
func follow(t *rapid.T, rows map[string]version, changes []table.Change) {
	for _, change := range changes {
		id := change.Row()[0].Text()
		if before := versionOf(change.Before); before != rows[id] {
			t.Fatalf("%v at %s starts from %s, not from %s", change.Op, change.Position, before, rows[id])
		}
		rows[id] = versionOf(change.After)
		if change.Op == table.Delete {
			delete(rows, id)
		}
	}
}

// checkWindow takes the transactions after the first, and returns their changes.
func checkWindow(t *rapid.T, window []transaction, open func() rowdrift.Source) []table.Change {
	options := rowdrift.RebuildOptions{Diff: rowdrift.DiffOptions{Key: []string{"id"}}}
	all := collect(t)(rowdrift.Rebuild(t.Context(), open(), baseOf(window[0].rows), options))
	rows := maps.Clone(window[0].rows)
	rest := all
	for _, tx := range window[1:] {
		for ; len(rest) > 0; rest = rest[1:] {
			if number, _ := strconv.Atoi(rest[0].Position[:strings.IndexAny(rest[0].Position, ":-")]); number != tx.number {
				break
			}
			follow(t, rows, rest[:1])
			if !rest[0].At.Equal(tx.at) {
				t.Fatalf("transaction %d is at %v", tx.number, rest[0].At)
			}
		}
		if diff := cmp.Diff(tx.rows, rows); diff != "" {
			t.Fatalf("after transaction %d: %s", tx.number, diff)
		}
	}
	options.Net = true
	net := collect(t)(rowdrift.Rebuild(t.Context(), open(), baseOf(window[0].rows), options))
	netted := maps.Clone(window[0].rows)
	follow(t, netted, net)
	if len(rest) > 0 || !maps.Equal(netted, rows) || len(net) > 4 {
		t.Fatalf("changes out of order: %v; net: %v", rest, net)
	}
	return all
}

// historyOf spells the versions that changes make of the first rows.
func historyOf(first map[string]version, changes []table.Change) (lines []string) {
	byKey := map[string][]string{}
	for id, row := range first {
		byKey[id] = []string{fmt.Sprint(row, " 1 ", firstLoad.Format(time.DateTime), "/")}
	}
	for _, change := range changes {
		id := change.Row()[0].Text()
		at := change.At.Format(time.DateTime)
		if change.Op != table.Insert {
			byKey[id][len(byKey[id])-1] += at
		}
		if change.Op != table.Delete {
			byKey[id] = append(byKey[id], fmt.Sprint(versionOf(change.After), " ", len(byKey[id])+1, " ", at, "/"))
		}
	}
	return slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(byKey))...)))
}

func TestEveryVersionComesBack(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		w := feedWriters[rapid.IntRange(0, len(feedWriters)-1).Draw(t, "feed")]
		history := drawHistory(t, w)
		file := filepath.Join(dir, "dw.db")
		defer func() { _ = os.Remove(file) }()
		rules := rowdrift.DiffOptions{Key: []string{"id"}}
		target := rowdrift.TargetOptions{SCD: 2, AsOf: firstLoad}
		if _, err := rowdrift.Sync(t.Context(), baseOf(history[0].rows), file+"#t", rowdrift.SyncOptions{Diff: rules, Target: target}); err != nil {
			t.Fatal(err)
		}
		var changes []table.Change
		var windows []func() rowdrift.Source
		for rest := history; len(rest) > 1; {
			window := rest[:1+rapid.IntRange(1, len(rest)-1).Draw(t, "window")]
			rest = rest[len(window)-1:]
			var lines []string
			for _, tx := range window[1:] {
				lines = append(lines, w.write(t, tx)...)
			}
			text := w.header + "\n" + strings.Join(rapid.Permutation(lines).Draw(t, w.name), "\n") + "\n"
			open := func() rowdrift.Source {
				return rowdrift.Reader(w.file, strings.NewReader(strings.TrimLeft(text, "\n")))
			}
			changes = append(changes, checkWindow(t, window, open)...)
			windows = append(windows, open)
			for _, next := range []func() rowdrift.Source{open, windows[rapid.IntRange(0, len(windows)-1).Draw(t, "replay")]} {
				if _, err := rowdrift.Apply(t.Context(), next(), file+"#t", rowdrift.ApplyOptions{Target: rowdrift.TargetOptions{SCD: 2}}); err != nil {
					t.Fatal(err)
				}
			}
		}
		var stored []string
		versions := rowdrift.Address(file + "#(select id, a, b, c, row_version||' '||valid_from||'/'||coalesce(valid_to, '') as span from t)")
		for _, row := range collect(t)(rowdrift.Diff(t.Context(), rowdrift.Reader("none.csv", strings.NewReader("id,a,b,c,span\n")), versions, rowdrift.DiffOptions{})) {
			stored = append(stored, versionOf(row.After).String()+" "+row.After[4].Text())
		}
		if diff := cmp.Diff(historyOf(history[0].rows, changes), slices.Sorted(slices.Values(stored))); diff != "" {
			t.Fatal(diff)
		}
	})
}
