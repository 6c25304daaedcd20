package parquet

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	library "github.com/parquet-go/parquet-go"

	"github.com/rowdrift/rowdrift/internal/format/formattest"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/table"
)

type pairRow struct {
	ID   int64  `parquet:"id"`
	Text string `parquet:"text,plain"`
}

func numberedRows(first, end int) (rows []pairRow) {
	for id := first; id < end; id++ {
		rows = append(rows, pairRow{int64(id), fmt.Sprint("row ", id)})
	}
	return rows
}

// readPair returns the rows of both sides without their header, and the first error.
func readPair(t *testing.T, rows [2][]pairRow, views [2]*View) (got [2][]string, err error) {
	t.Helper()
	got, _, err = readPairWith(t, rows, views, false)
	return got, err
}

func readPairWith(t *testing.T, rows [2][]pairRow, views [2]*View, hasExactKey bool) (got [2][]string, dropped int64, err error) {
	t.Helper()
	limits := spill.Limits{Memory: 4 << 20, Workers: 2, BlockSize: 4 << 10}
	var tables [2]source.Table
	for side := range tables {
		var file bytes.Buffer
		if err := library.Write(&file, rows[side], library.MaxRowsPerRowGroup(int64(3000+700*side))); err != nil {
			t.Fatal(err)
		}
		tables[side], err = ReadWith(t.Context(), formattest.Info, formattest.Pipe(t, file.Bytes(), true), Options{Limits: limits, View: views[side]})
		if err != nil {
			t.Fatal(err)
		}
	}
	pair := NewPair(tables[0], tables[1], PairOptions{Key: [][2]int{{0, 0}}, Compared: [][2]int{{0, 0}, {1, 1}}, Kept: func() [][2]int { return nil },
		HasExactKey: hasExactKey, Limits: limits})
	defer pair.Close()
	for side, each := range []source.Table{pair.Old, pair.New} {
		lines, failure := formattest.Rows(t, each, limits)
		got[side] = lines[1:]
		if err == nil {
			err = failure
		}
	}
	return got, pair.Dropped(), err
}

func TestPairFindsItsWayBack(t *testing.T) {
	base := numberedRows(0, 10_000)
	unsorted := slices.Clone(base)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(unsorted), func(i, j int) { unsorted[i], unsorted[j] = unsorted[j], unsorted[i] })
	tests := map[string]struct {
		older, newer []pairRow
		// stubs allows for the rows that pass before the other table has caught up.
		stubs int
	}{
		"equal":             {base, base, 10_000},
		"a few inserted":    {unsorted, slices.Insert(slices.Clone(unsorted), 500, numberedRows(-9, 0)...), 10_000},
		"some inserted":     {unsorted, slices.Insert(slices.Clone(unsorted), 500, numberedRows(-300, 0)...), 9_990},
		"some replaced":     {unsorted, slices.Concat(unsorted[:500], numberedRows(-3000, 0), unsorted[3500:]), 6_500},
		"many deleted":      {base, slices.Delete(slices.Clone(base), 500, 4500), 6_000},
		"many inserted":     {slices.Delete(slices.Clone(base), 500, 4500), base, 4_000},
		"in another order":  {base, unsorted, 0},
		"the new one empty": {base, nil, 0},
	}
	for name, test := range tests {
		got, err := readPair(t, [2][]pairRow{test.older, test.newer}, [2]*View{})
		var stubs [2][]string
		for side, rows := range [2][]pairRow{test.older, test.newer} {
			if err != nil || len(got[side]) != len(rows) {
				t.Fatalf("%s: %d of %d rows, %v", name, len(got[side]), len(rows), err)
			}
			for i, row := range rows {
				if got[side][i] == fmt.Sprint(row.ID, "|NULL") {
					stubs[side] = append(stubs[side], got[side][i])
				} else if got[side][i] != fmt.Sprint(row.ID, "|", row.Text) {
					t.Fatalf("%s: %v is given as %s", name, row, got[side][i])
				}
			}
		}
		if !slices.Equal(stubs[0], stubs[1]) || len(stubs[0]) < test.stubs {
			t.Errorf("%s: %d and %d stubs, want %d", name, len(stubs[0]), len(stubs[1]), test.stubs)
		}
	}
}

func TestStubsAreDroppedOnlyIfNoKeyRepeats(t *testing.T) {
	base := numberedRows(-2000, 2000)
	changed := slices.Concat(base[:10], []pairRow{{base[10].ID, "a,\n"}}, base[12:], numberedRows(5000, 5001))
	got, dropped, err := readPairWith(t, [2][]pairRow{base, changed}, [2]*View{}, true)
	if fmt.Sprint(got) != "[[-1990|row -1990 -1989|row -1989] [-1990|a,\n 5000|row 5000]]" || dropped != 3998 || err != nil {
		t.Errorf("got %.200s, %d dropped, %v", fmt.Sprint(got), dropped, err)
	}
	for _, rows := range [][2][]pairRow{
		{base, append(slices.Clone(changed), base[3000])},
		{append(slices.Clone(base), base[0]), changed},
		{slices.Concat(base, base), slices.Concat(base, base)},
	} {
		want, _ := readPair(t, rows, [2]*View{})
		got, dropped, err := readPairWith(t, rows, [2]*View{}, true)
		if !slices.Equal(got[0], want[0]) || !slices.Equal(got[1], want[1]) || dropped != 0 || err != nil {
			t.Errorf("%d and %d rows, %d dropped, %v", len(got[0]), len(got[1]), dropped, err)
		}
	}
}

func TestPairTellsWhereValuesEnd(t *testing.T) {
	// The reader puts letters in place of the lengths, so both pages have the same bytes.
	got, err := readPair(t, [2][]pairRow{{{1, "a"}, {2, "aaa"}, {3, "b"}}, {{1, "aa"}, {2, "aa"}, {3, "b"}}}, [2]*View{})
	if fmt.Sprint(got) != "[[1|a 2|aaa 3|NULL] [1|aa 2|aa 3|NULL]]" || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestPairMakesNoStubOfADeletedRow(t *testing.T) {
	without := func(row int) *View {
		fields := []Field{{Column: source.Column{Name: "id", Kind: table.Integer, Size: 64}, StoredName: "id"}, {Column: source.Column{Name: "text"}, StoredName: "text"}}
		return &View{Fields: fields, Deleted: func(int64, int) []int { return []int{row} }}
	}
	got, err := readPair(t, [2][]pairRow{numberedRows(0, 3), numberedRows(0, 3)}, [2]*View{without(0), without(2)})
	if fmt.Sprint(got) != "[[1|NULL 2|row 2] [0|row 0 1|NULL]]" || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestPairReportsAFaultOnItsRow(t *testing.T) {
	good := numberedRows(0, 2000)
	bad := slices.Clone(good)
	bad[1500].Text = "\xff"
	for _, rows := range [][2][]pairRow{{bad, bad}, {good, bad}} {
		for _, hasExactKey := range []bool{false, true} {
			if _, _, err := readPairWith(t, rows, [2]*View{}, hasExactKey); err == nil || !strings.Contains(err.Error(), `row 1501: column "text": the text is not valid UTF-8`) {
				t.Errorf("got %v", err)
			}
		}
	}
}

// FuzzCompare holds each way of comparing a column to that of its cells. A comma ends a value.
func FuzzCompare(f *testing.F) {
	f.Add("a,aaa,,b", "aa,aa,,b")
	f.Add("seventeen letters,x", "seventeen letterz,x")
	f.Fuzz(func(t *testing.T, older, newer string) {
		var rows [2][]pairRow
		for side, texts := range []string{older, newer} {
			for id, text := range strings.Split(strings.ToValidUTF8(texts, ""), ",") {
				rows[side] = append(rows[side], pairRow{int64(id), text + "."})
			}
		}
		got, err := readPair(t, rows, [2]*View{})
		if err != nil {
			t.Fatal(err)
		}
		for i := range min(len(rows[0]), len(rows[1])) {
			isStub := got[0][i] == fmt.Sprint(i, "|NULL")
			if isStub != (got[1][i] == fmt.Sprint(i, "|NULL")) || isStub && rows[0][i] != rows[1][i] {
				t.Errorf("%v and %v are given as %q and %q", rows[0][i], rows[1][i], got[0][i], got[1][i])
			}
		}
	})
}
