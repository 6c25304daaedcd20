package plan_test

import (
	"slices"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift/internal/difftest/memtarget"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// checkInsert inserts key 1 with one cell, and expects that cell to be written as want, or else an error.
func checkInsert(t *testing.T, from source.Table, to *target.Table, options mapping.Options, cell, want, wantErr string) {
	t.Helper()
	planner := memtarget.Planner(t, mapping.Input{Table: from}, to, options)
	w := planner.NewWorker(plan.Order{})
	w.Begin(nil, false)
	w.Incoming.Load([]byte("1," + cell))
	w.Upsert(nil, time.Time{})
	memtarget.CheckError(t, w.Finish(0), wantErr)
	if got := memtarget.Actions(t, planner); wantErr == "" && !slices.Equal(got, []string{"insert 1," + want}) {
		t.Errorf("got %q, want the cell %s", got, want)
	}
}

func TestValuesAreStoredExactlyOrNotAtAll(t *testing.T) {
	tests := []struct{ kind, cell, want, wantErr string }{
		{"integer", "42", "42", ""},
		{"integer", "4.5", "", `key id=1: column "v": 4.5 cannot be stored exactly as integer`},
		{"integer", "1.500", "", `column "v": 1.500`},
		{"integer", `""`, "", ""},
		{"boolean", "TRUE", "true", ""},
		{"date", "soon", "", "cannot be stored exactly as date"},
		{"text", `""`, `""`, ""},
		{"text", `"a,""b"`, `"a,""b"`, ""},
		{"text", "more than eight", "", "more than eight is too long"},
	}
	for _, test := range tests {
		t.Run(test.kind+" "+test.cell, func(t *testing.T) {
			to := memtarget.New("id:integer,v:" + test.kind)
			if test.kind == "text" {
				to.Columns[1].Size = 8
			}
			checkInsert(t, memtarget.Source("id:integer,v:untyped"), to, memtarget.Options(), test.cell, test.want, test.wantErr)
		})
	}
}

func TestNullInARequiredColumnIsRefused(t *testing.T) {
	to := memtarget.New(mirror)
	to.Columns[1].NotNull = true
	checkInsert(t, memtarget.Source(mirror), to, memtarget.Options(), "", "", "is NULL, which the target does not allow")
}

// fileWith returns a CSV target whose column v has one cell.
func fileWith(cell string) *target.Table {
	to := memtarget.New("id:untyped,v:untyped")
	to.IsFile = true
	to.IsStyled = true
	to.Styles = func() (mapping.Styles, error) {
		styles := make(mapping.Styles, 2)
		styles[1].Numbers.Add(table.Decimal, []byte(cell))
		styles[1].Dates.Add(table.Timestamp, []byte(cell))
		return styles, nil
	}
	return to
}

func TestNumbersTakeTheStyleOfAFilesColumn(t *testing.T) {
	tests := []struct{ stored, want, wantErr string }{
		{"1,5", `"2,25"`, ""},
		{"1.5", "2.25", ""},
		{"7", "2.25", ""},
		{"1,500", "", "would decide what the target's 1,500 means"},
	}
	for _, test := range tests {
		checkInsert(t, memtarget.Source("id:integer,v:decimal"), fileWith(test.stored), memtarget.Options(), "2.25", test.want, test.wantErr)
	}
}

func TestDatesTakeTheStyleOfAFilesColumn(t *testing.T) {
	options := memtarget.Options()
	options.Equality.Types = map[string]table.Kind{"v": table.Date}
	for order, want := range map[value.DateOrder]string{value.DayFirst: "02/03/2026", value.MonthFirst: "2026-02-03"} {
		from := memtarget.Source("id:integer,v:untyped")
		from.Info().Style.Dates = order
		checkInsert(t, from, fileWith("31/01/2026"), options, "02/03/2026", want, "")
	}
}

func TestFileMustStillShowItsDecimalMark(t *testing.T) {
	for other, wantErr := range map[string]string{`2,"2,5"`: "", "2,3": "no cell of the column would show its decimal mark"} {
		planner := memtarget.Planner(t, mapping.Input{Table: memtarget.Source("id:integer,v:decimal")}, fileWith("1,5"), memtarget.Options())
		check := planner.Finish(plan.Order{}, nil).NewStyleCheck()
		check.Add([]byte("1,1.500"))
		check.Add([]byte(other))
		memtarget.CheckError(t, check.Check(), wantErr)
	}
}
