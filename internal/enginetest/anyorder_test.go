//go:build unix

package enginetest_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/table"
)

// seenRow is one observation of a key. Without cells it is a delete.
type seenRow struct {
	key   int
	at    time.Time
	cells map[string]string
	// position is 0 outside a feed.
	position int
	isInsert bool
	// isPartial is set for an update that leaves cells out, and not for a row of an extract that lacks a column.
	isPartial bool
}

// delivery is an extract, a change file or a feed's window.
type delivery struct {
	kind string
	// at and columns are those of an extract, whose rows include a delete for each key that it lacks.
	at      time.Time
	columns []string
	rows    []seenRow
}

const seenKeys = 4

var seenColumns = []string{"a", "b", "c"}

func drawCells(t *rapid.T, columns []string) map[string]string {
	cells := map[string]string{}
	for _, name := range columns {
		cells[name] = rapid.SampledFrom([]string{"x", "x", "y", "z"}).Draw(t, name)
	}
	return cells
}

func drawExtract(t *rapid.T, columns []string) delivery {
	d := delivery{kind: "extract", at: day(rapid.IntRange(1, 12).Draw(t, "day")), columns: columns}
	for key := range seenKeys {
		row := seenRow{key: key, at: d.at}
		if rapid.IntRange(0, 3).Draw(t, "has") > 0 {
			row.cells = drawCells(t, columns)
		}
		d.rows = append(d.rows, row)
	}
	return d
}

// drawChanges gives a feed other times than the rest, since a position orders only those that both have one.
func drawChanges(t *rapid.T, kind string, number int) delivery {
	d := delivery{kind: kind}
	type slot struct{ key, day int }
	slots := rapid.SliceOfNDistinct(rapid.Custom(func(t *rapid.T) slot {
		return slot{rapid.IntRange(0, seenKeys-1).Draw(t, "key"), rapid.IntRange(1, 12).Draw(t, "day")}
	}), 1, 4, rapid.ID).Draw(t, "slots")
	for _, s := range slots {
		row := seenRow{key: s.key, at: day(s.day), isInsert: rapid.Bool().Draw(t, "insert")}
		shape := rapid.IntRange(0, 5).Draw(t, "shape")
		switch {
		case shape == 0:
		case shape <= 3 && kind == "feed":
			row.cells = drawCells(t, rapid.SliceOfNDistinct(rapid.SampledFrom(seenColumns), 1, 2, rapid.ID).Draw(t, "sent"))
			row.isPartial = true
			row.isInsert = false
		default:
			row.cells = drawCells(t, seenColumns)
		}
		if kind == "feed" {
			row.at = row.at.Add(12 * time.Hour)
			row.position = s.day*100_000 + rapid.IntRange(0, 9).Draw(t, "position")*1000 + number*10 + s.key
		}
		d.rows = append(d.rows, row)
	}
	slices.SortStableFunc(d.rows, func(a, b seenRow) int { return a.position - b.position })
	return d
}

func (d delivery) text() string {
	var lines []string
	switch d.kind {
	case "extract":
		lines = []string{"id," + strings.Join(d.columns, ",")}
	case "changes":
		lines = []string{"_op,_at,id,a,b,c"}
	}
	for _, row := range d.rows {
		if line := row.line(d); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

func (r seenRow) line(d delivery) string {
	op := 0
	if r.cells != nil {
		op = map[bool]int{true: 1, false: 2}[r.isInsert]
	}
	switch d.kind {
	case "changes":
		return fmt.Sprintf("%c,%s,%d,%s,%s,%s", "DIU"[op], r.at.Format(time.RFC3339), r.key, r.cells["a"], r.cells["b"], r.cells["c"])
	case "feed":
		image := fmt.Sprintf(`{"id":"%d"`, r.key)
		for _, name := range slices.Sorted(maps.Keys(r.cells)) {
			image += fmt.Sprintf(",%q:%q", name, r.cells[name])
		}
		images := `"before":null,"after":` + image + "}"
		if r.cells == nil {
			images = `"after":null,"before":` + image + "}"
		}
		return fmt.Sprintf(`{"op":"%c",%s,"source":{"connector":"postgresql","lsn":%d,"ts_ms":%d}}`, "dcu"[op], images, r.position, r.at.UnixMilli())
	}
	if r.cells == nil {
		return ""
	}
	line := fmt.Sprint(r.key)
	for _, name := range d.columns {
		line += "," + r.cells[name]
	}
	return line
}

func (d delivery) load(t *testing.T, target string, options rowdrift.TargetOptions) (err error) {
	text := strings.NewReader(d.text())
	switch d.kind {
	case "extract":
		options.AsOf = d.at
		options.Backfill = true
		_, err = rowdrift.Sync(t.Context(), rowdrift.Reader("in.csv", text), target, syncing{Diff: byID, Target: options, MaxDeletes: "100%"})
	case "changes":
		_, err = rowdrift.Apply(t.Context(), rowdrift.Reader("in.csv", text), target, rowdrift.ApplyOptions{Diff: byID, Target: options})
	default:
		_, err = rowdrift.Apply(t.Context(), rowdrift.Reader("in.jsonl", text), target, rowdrift.ApplyOptions{Diff: byID, Target: options})
	}
	return err
}

// naiveHistory takes all observations in the order of their times, and returns the versions as rows of cells.
func naiveHistory(seen []seenRow, options rowdrift.TargetOptions) (all []map[string]string) {
	slices.SortStableFunc(seen, func(a, b seenRow) int { return cmp.Or(a.key-b.key, a.at.Compare(b.at), a.position-b.position) })
	for key := range seenKeys {
		var versions []map[string]string
		for _, row := range seen {
			if row.key == key {
				versions = naiveStep(versions, row, options)
			}
		}
		for i, version := range versions {
			version["id"] = fmt.Sprint(key)
			version["row_version"] = fmt.Sprint(i + 1)
			version["is_current"] = fmt.Sprint(version["valid_to"] == "")
			for _, name := range options.OverwriteAll {
				version[name] = versions[len(versions)-1][name]
			}
		}
		all = append(all, versions...)
	}
	return all
}

func naiveStep(versions []map[string]string, row seenRow, options rowdrift.TargetOptions) []map[string]string {
	at := row.at.Format(time.DateTime)
	last := map[string]string{"valid_to": at}
	if len(versions) > 0 {
		last = versions[len(versions)-1]
	}
	isCurrent := last["valid_to"] == ""
	isLive := isCurrent && last["deleted_at"] == ""
	if row.cells == nil {
		if ending := map[rowdrift.Deletes]string{"apply": "valid_to", "flag": "deleted_at"}[options.Deletes]; isLive && ending != "" {
			last[ending] = at
		}
		return versions
	}
	next := map[string]string{}
	if isCurrent {
		next = maps.Clone(last)
	} else if row.isPartial {
		next = map[string]string{"a": last["a"], "b": last["b"], "c": last["c"]}
	}
	makesVersion := !isLive
	for name, value := range row.cells {
		isUntracked := slices.Contains(options.Previous, name) || slices.Contains(options.OverwriteAll, name)
		isTracked := slices.Contains(options.Track, name) || len(options.Track) == 0 && !isUntracked
		makesVersion = makesVersion || isTracked && value != next[name]
		if isCurrent && slices.Contains(options.Previous, name) && value != next[name] {
			next[name+"_previous"] = next[name]
			next[name+"_changed_at"] = at
		}
		next[name] = value
	}
	if !makesVersion {
		maps.Copy(last, next)
		return versions
	}
	if isCurrent {
		last["valid_to"] = at
	}
	next["valid_from"] = at
	delete(next, "deleted_at")
	return append(versions, next)
}

func drawHistoryOptions(t *rapid.T) rowdrift.TargetOptions {
	options := rapid.SampledFrom([]rowdrift.TargetOptions{
		{}, {Track: []string{"a"}}, {Track: []string{"a", "b"}}, {Track: []string{"a"}, Previous: []string{"b"}, OverwriteAll: []string{"c"}},
		{Previous: []string{"b"}},
	}).Draw(t, "types")
	options.SCD = 2
	options.Deletes = rapid.SampledFrom([]rowdrift.Deletes{"apply", "flag", "ignore"}).Draw(t, "deletes")
	options.SurrogateKey = rapid.SampledFrom([]string{"", "sk"}).Draw(t, "surrogate")
	return options
}

func drawDeliveries(t *rapid.T, options rowdrift.TargetOptions) []delivery {
	kinds := []string{"extract", "changes", "feed", "feed"}
	if len(options.Previous) == 0 && rapid.Bool().Draw(t, "some lack a column") {
		kinds = []string{"extract", "narrow", "changes"}
	}
	// The first creates the table, with all its columns.
	deliveries := []delivery{drawExtract(t, seenColumns)}
	for number := range rapid.IntRange(2, 8).Draw(t, "deliveries") {
		switch kind := rapid.SampledFrom(kinds).Draw(t, "kind"); kind {
		case "extract":
			deliveries = append(deliveries, drawExtract(t, seenColumns))
		case "narrow":
			deliveries = append(deliveries, drawExtract(t, seenColumns[:2]))
		default:
			deliveries = append(deliveries, drawChanges(t, kind, number))
		}
	}
	return deliveries
}

// The deliveries come in any order, and the model sorts what they say. Only a partial update may be refused, if no row is known before it.
func TestHistoryDoesNotDependOnOrder(t *testing.T) {
	onEach(t, engines, func(outer *testing.T, db *database) {
		rapid.Check(outer, func(t *rapid.T) {
			db.run(t, "DROP TABLE IF EXISTS t")
			loadInAnyOrder(outer, t, db.url+"#t")
		})
	})
}

func loadInAnyOrder(outer *testing.T, t *rapid.T, target string) {
	options := drawHistoryOptions(t)
	var seen []seenRow
	surrogates := surrogateWatch{}
	for _, d := range drawDeliveries(t, options) {
		t.Logf("%s %s\n%s", d.kind, d.at.Format(time.DateOnly), d.text())
		err := d.load(outer, target, options)
		hasPartial := slices.ContainsFunc(d.rows, func(row seenRow) bool { return row.isPartial })
		if err != nil && hasPartial && (says(err, "earlier version") || says(err, "the row to update is not in")) {
			t.Logf("refused: %v", err)
			continue
		}
		if err != nil {
			t.Fatal(err)
		}
		seen = append(seen, d.rows...)
		if options.SurrogateKey != "" {
			surrogates.check(t, target)
		}
	}
	holdsVersions(t, target, naiveHistory(seen, options), options)
}

// surrogateWatch has the key that each surrogate key was given to, or "" once that is gone.
type surrogateWatch map[string]string

func (w surrogateWatch) check(t *rapid.T, target string) {
	present := map[string]string{}
	for _, row := range rowsOf(t, target, "sk", "id") {
		surrogate, key, _ := strings.Cut(row, ",")
		if given, wasGiven := w[surrogate]; wasGiven && given != key {
			t.Fatalf("surrogate key %s is used again, for key %s", surrogate, key)
		}
		present[surrogate] = key
	}
	for surrogate := range w {
		w[surrogate] = ""
	}
	maps.Copy(w, present)
}

func holdsVersions(t *rapid.T, target string, versions []map[string]string, options rowdrift.TargetOptions) {
	columns := []string{"id", "row_version", "a", "b", "c", "is_current", "valid_from", "valid_to"}
	if options.Deletes == "flag" {
		columns = append(columns, "deleted_at")
	}
	for _, name := range options.Previous {
		columns = append(columns, name+"_previous", name+"_changed_at")
	}
	types := map[string]table.Kind{"row_version": table.Integer, "is_current": table.Boolean}
	for _, name := range columns {
		if strings.HasPrefix(name, "valid_") || strings.HasSuffix(name, "_at") {
			types[name] = table.Instant
		}
	}
	records := [][]string{columns}
	for _, version := range versions {
		var cells []string
		for _, name := range columns {
			cells = append(cells, version[name])
		}
		records = append(records, cells)
	}
	changes, err := rowdrift.Diff(t.Context(), rowdrift.Records("model", records), rowdrift.Address(target),
		rowdrift.DiffOptions{Key: columns[:2], Types: types, Timezone: time.UTC})
	if err != nil {
		t.Fatal(err)
	}
	defer changes.Close()
	if stats, err := changes.Stats(); err != nil || !stats.Equal() {
		got := strings.Join(rowsOf(t, target, columns...), "\n")
		t.Fatalf("%+v, %v\n got:\n%s\nwant:\n%s", stats, err, got, strings.ReplaceAll(fmt.Sprint(records), "] [", "\n"))
	}
}
