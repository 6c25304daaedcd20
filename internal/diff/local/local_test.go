package local_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/diff/local"
	"github.com/rowdrift/rowdrift/internal/difftest"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/format/csv"
	"github.com/rowdrift/rowdrift/internal/format/extent"
	"github.com/rowdrift/rowdrift/internal/format/textfile"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

func TestMain(m *testing.M) { difftest.Main(m, 1000) }

// failer is what testing.T and rapid.T have in common.
type failer interface {
	Helper()
	Fatal(...any)
	Cleanup(func())
}

// openCSV maps the content from a file in dir, or streams it if dir is empty.
func openCSV(t failer, dir, side, content string, dialect difftest.Dialect) source.Table {
	t.Helper()
	file := textfile.Options{Reader: strings.NewReader(content)}
	if dir != "" {
		file.Path = filepath.Join(dir, side+".csv")
		file.Reader = nil
		if err := os.WriteFile(file.Path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	text, err := textfile.Open(context.Background(), file)
	if err != nil {
		t.Fatal(err)
	}
	// The search for a footer would join the tiny blocks into one.
	plain := address.FileOptions{Delimiter: dialect.Delimiter, Null: dialect.Null, SkipRows: new(0), SkipFooter: new(0), RepeatedHeaders: address.KeepRepeats, Quote: `"`}
	opened, err := csv.Read(context.Background(), source.Info{Name: side + ".csv", Side: side}, text,
		csv.Options{Options: extent.Options{Notify: func(string) {}, Files: plain}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = opened.Close() })
	return opened
}

func diff(t failer, older, newer source.Table, rules difftest.Rules, options local.Options) (stream.Stream, *equality.Plan) {
	t.Helper()
	chosen := equality.Options{Key: rules.Key, Ignore: rules.Ignore, Trim: rules.Trim, IgnoreCase: rules.IgnoreCase, Tolerances: map[string]string{}}
	for name, distance := range rules.Within {
		chosen.Tolerances[name] = fmt.Sprint(distance)
	}
	if rules.KeysRepeat {
		chosen.Duplicates = equality.PairDuplicates
	}
	plan, err := equality.NewPlan(older.Info(), newer.Info(), chosen)
	if err != nil {
		t.Fatal(err)
	}
	return local.Diff(older, newer, plan, options), plan
}

func collect(changes stream.Stream) (all []difftest.Change, stats table.Stats, err error) {
	rows := stream.NewRows(changes.Shape)
	stats, err = changes.Count(context.Background(), stream.Sink{Consume: func(batch *stream.Batch) error {
		for i := range batch.Changes {
			all = append(all, difftest.Named(changes.Shape.Schema, rows.Own(&batch.Changes[i])))
		}
		return nil
	}})
	return all, stats, err
}

func tunings(tempDir string) *rapid.Generator[local.Options] {
	return rapid.Custom(func(t *rapid.T) local.Options {
		return local.Options{
			Limits: spill.Limits{
				Memory:    rapid.SampledFrom([]int64{1 << 20, 1 << 20, 8 << 10, 2 << 10}).Draw(t, "memory"),
				Workers:   rapid.IntRange(1, 5).Draw(t, "workers"),
				BlockSize: rapid.SampledFrom([]int{1 << 16, 1, 7, 64, 300, 2000}).Draw(t, "block size"),
				TempDir:   tempDir,
			},
			CacheSize:    rapid.SampledFrom([]int64{math.MaxInt64, math.MaxInt64, math.MaxInt64, 200, 2000}).Draw(t, "cache"),
			Early:        rapid.Bool().Draw(t, "early"),
			Unchanged:    rapid.Bool().Draw(t, "unchanged"),
			DropHashBits: rapid.SampledFrom([]uint64{0, 0, math.MaxUint64, ^uint64(1<<63 | 1<<31 | 1)}).Draw(t, "dropped hash bits"),
		}
	})
}

func TestAgreesWithReference(t *testing.T) {
	dir := t.TempDir()
	tempDir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		oldDialect := difftest.Dialects().Draw(t, "old dialect")
		newDialect := rapid.OneOf(rapid.Just(oldDialect), difftest.Dialects()).Draw(t, "new dialect")
		checkAgainstReference(t, dir, difftest.Cases().Draw(t, "case"), oldDialect, newDialect, tunings(tempDir).Draw(t, "tuning"))
	})
}

func TestAgreesWithReferenceInStep(t *testing.T) {
	dir := t.TempDir()
	tempDir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		oldDialect := difftest.Dialects().Draw(t, "dialect")
		options := tunings(tempDir).Draw(t, "tuning")
		oldDialect.BlankLines = oldDialect.Seed%8 == 0
		newDialect := oldDialect
		newDialect.LineEnd = rapid.SampledFrom([]string{oldDialect.LineEnd, "\r\n"}).Draw(t, "new line end")
		options.CacheSize = math.MaxInt64
		options.Limits.BlockSize = rapid.SampledFrom([]int{1 << 16, 900}).Draw(t, "block size")
		checkAgainstReference(t, dir, difftest.CasesInStep().Draw(t, "case"), oldDialect, newDialect, options)
	})
}

func TestAgreesWithReferenceOnPlainRows(t *testing.T) {
	dir := t.TempDir()
	tempDir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		oldDialect := difftest.Dialects().Draw(t, "old dialect")
		newDialect := difftest.Dialects().Draw(t, "new dialect")
		newDialect.Delimiter = oldDialect.Delimiter
		newDialect.Null = oldDialect.Null
		options := tunings(tempDir).Draw(t, "tuning")
		options.CacheSize = math.MaxInt64
		options.Limits.Memory = 1 << 20
		options.Limits.BlockSize = rapid.SampledFrom([]int{1 << 16, 2000}).Draw(t, "block size")
		checkAgainstReference(t, dir, difftest.PlainCases().Draw(t, "case"), oldDialect, newDialect, options)
	})
}

func checkAgainstReference(t *rapid.T, dir string, c difftest.Case, oldDialect, newDialect difftest.Dialect, options local.Options) {
	older := oldDialect.Save(c.Older)
	newer := newDialect.Save(c.Newer)
	c.Rules.NullIsEmpty = oldDialect.Null == nil || newDialect.Null == nil
	dir = rapid.SampledFrom([]string{dir, ""}).Draw(t, "directory")

	changes, _ := diff(t, openCSV(t, dir, "old", older.Content, oldDialect), openCSV(t, dir, "new", newer.Content, newDialect), c.Rules, options)
	got, stats, err := collect(changes)
	if left, _ := os.ReadDir(options.Limits.TempDir); len(left) > 0 {
		t.Fatalf("left behind: %v", left)
	}
	if !c.Rules.KeysRepeat && (checkDuplicates(t, err, c.Rules, "old", older) || checkDuplicates(t, err, c.Rules, "new", newer)) {
		return
	}
	if err != nil {
		t.Fatal(err)
	}
	want := c.Rules.Diff(older.Holds, newer.Holds)
	all := len(want)
	changed := slices.DeleteFunc(slices.Clone(want), func(c difftest.Change) bool { return c.Op == "S" })
	if !options.Unchanged {
		want = changed
	}
	// A multiset does not say which of several equal old rows an unchanged row was.
	for i := 0; i < min(len(got), len(want)) && len(c.Rules.Key) == 0; i++ {
		if want[i].Op == "S" {
			want[i].Before = got[i].Before
		}
	}
	if len(want)+len(got) > 0 && !cmp.Equal(want, got) {
		t.Fatalf("(-want +got):\n%s", cmp.Diff(want, got))
	}
	if stats.Unchanged != int64(all-len(changed)) {
		t.Fatalf("counted %d unchanged rows, want %d", stats.Unchanged, all-len(changed))
	}
}

// checkDuplicates reports whether the file repeats a key, which err must then name.
func checkDuplicates(t *rapid.T, err error, rules difftest.Rules, side string, file difftest.File) bool {
	duplicates := rules.Duplicates(side, file.Holds)
	if len(duplicates) == 0 {
		return false
	}
	got, ok := errors.AsType[*table.DuplicateKeyError](err)
	if !ok || got.Side != side || !slices.ContainsFunc(duplicates, func(d difftest.Duplicate) bool {
		return got.Lines == [2]int64{file.Lines[d.Rows[0]], file.Lines[d.Rows[1]]}
	}) {
		t.Fatalf("got %v, want one of %v", err, duplicates)
	}
	return true
}

func numbered(rows int, value string) string {
	var content strings.Builder
	content.WriteString("id,v\n")
	for id := range rows {
		fmt.Fprintf(&content, "%d,%s\n", id, value)
	}
	return content.String()
}

func roomy(t *testing.T) local.Options {
	return local.Options{Limits: spill.Limits{Memory: 64 << 20, Workers: 2, BlockSize: 64 << 10, TempDir: t.TempDir()}, CacheSize: math.MaxInt64}
}

var byID = difftest.Rules{Key: []string{"id"}}

func TestAllocatesNothingPerRow(t *testing.T) {
	const rows = 200_000
	dir := t.TempDir()
	oldRows := numbered(rows, "a")
	newRows := numbered(rows, `"b"""`)
	allocations := testing.AllocsPerRun(1, func() {
		changes, _ := diff(t, openCSV(t, dir, "old", oldRows, difftest.Dialect{}), openCSV(t, dir, "new", newRows, difftest.Dialect{}), byID, roomy(t))
		if stats, err := changes.Count(context.Background(), stream.Discard); err != nil || stats.Updated != rows {
			t.Fatalf("got %+v, %v", stats, err)
		}
	})
	if allocations > rows/20 {
		t.Errorf("%.0f allocations for %d rows", allocations, rows)
	}
}

func TestFileThatShrinksIsAnError(t *testing.T) {
	for _, side := range []string{"old", "new"} {
		t.Run(side, func(t *testing.T) {
			dir := t.TempDir()
			content := numbered(200_000, "a")
			changes, _ := diff(t, openCSV(t, dir, "old", content, difftest.Dialect{}), openCSV(t, dir, "new", content, difftest.Dialect{}), byID, roomy(t))
			err := changes.Run(context.Background(), stream.Sink{Consume: func(*stream.Batch) error {
				return os.Truncate(filepath.Join(dir, side+".csv"), 100)
			}})
			if failed, ok := errors.AsType[*table.ReadError](err); !ok || failed.Side != side || !strings.Contains(err.Error(), "changed while") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestSpillThatFailsIsAnError(t *testing.T) {
	options := roomy(t)
	options.Limits.Memory = 64 << 10
	options.Limits.TempDir = filepath.Join(t.TempDir(), "gone")
	content := numbered(50_000, "a")
	changes, _ := diff(t, openCSV(t, "", "old", content, difftest.Dialect{}), openCSV(t, "", "new", content, difftest.Dialect{}), byID, options)
	if _, _, err := collect(changes); err == nil || !strings.Contains(err.Error(), "--temp-dir") {
		t.Errorf("got %v", err)
	}
}

// The property tests' tables are too small for the index's columns to leave the heap.
func TestIndexBeyondMemory(t *testing.T) {
	const rows = 200_000
	dir := t.TempDir()
	options := roomy(t)
	options.Limits.Memory = 1 << 20
	older := numbered(rows, "a")
	newer := strings.NewReplacer("\n70000,a", "\n70000,b", "\n190000,a", "\nx,a").Replace(older)
	run := func(newer string) ([]difftest.Change, table.Stats, error) {
		changes, _ := diff(t, openCSV(t, dir, "old", older, difftest.Dialect{}), openCSV(t, "", "new", newer, difftest.Dialect{}), byID, options)
		return collect(changes)
	}
	got, stats, err := run(newer)
	if err != nil || len(got) != 3 || got[0].After["id"] != "'70000'" || got[1].After["id"] != "'x'" || got[2].Before["id"] != "'190000'" || stats.Unchanged != rows-2 {
		t.Errorf("got %+v, %+v, %v", got, stats, err)
	}
	_, _, err = run(newer + "150000,c\n")
	if duplicateKey, ok := errors.AsType[*table.DuplicateKeyError](err); !ok || duplicateKey.Lines != [2]int64{150_002, rows + 2} {
		t.Errorf("got %v", err)
	}
	options.Limits.TempDir = filepath.Join(dir, "gone")
	if _, _, err := run(newer); err == nil || !strings.Contains(err.Error(), "--temp-dir") {
		t.Errorf("got %v", err)
	}
}

func TestOneRowManyTimesOver(t *testing.T) {
	options := roomy(t)
	options.Limits.Memory = 256 << 10
	duplicateKey := func(times int) string { return "id,v\n" + strings.Repeat("1,a\n", times) }
	for _, options.CacheSize = range []int64{math.MaxInt64, 0} {
		changes, _ := diff(t, openCSV(t, "", "old", duplicateKey(100_000), difftest.Dialect{}), openCSV(t, "", "new", duplicateKey(99_998), difftest.Dialect{}), difftest.Rules{}, options)
		if _, stats, err := collect(changes); err != nil || stats.Deleted != 2 || stats.Inserted != 0 || stats.Unchanged != 99_998 {
			t.Errorf("got %+v, %v", stats, err)
		}
	}
}

func TestSortsByKey(t *testing.T) {
	want := []string{"", "-100", "-20", "-3", "0", "2", "10", "99", "100", "12345678901234567890", "007", "1.5", "A", "a", "a\x00", "ab", "é"}
	content := "id,v\n"
	for _, id := range slices.Backward(want) {
		content += `"` + id + "\",x\n"
	}
	options := roomy(t)
	changes, plan := diff(t, openCSV(t, "", "old", "id,v\n", difftest.Dialect{}), openCSV(t, "", "new", content, difftest.Dialect{}), byID, options)
	sorted, _, err := collect(changes.SortedBy(plan.NewOrder, options.Limits.WithMemory(200)))
	var got []string
	for _, change := range sorted {
		got = append(got, strings.Trim(change.After["id"], "'"))
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
