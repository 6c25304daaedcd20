package table_test

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift/table"
)

func TestNotSentNullAndEmptyAreThreeThings(t *testing.T) {
	for _, test := range []struct {
		value      table.Value
		sent, null bool
		shown      string
	}{
		{table.Value{}, false, false, "(not sent)"},
		{table.Null(), true, true, "NULL"},
		{table.NewValue(table.Text, ""), true, false, ""},
	} {
		v := test.value
		if v.IsSent() != test.sent || v.IsNull() != test.null || v.String() != test.shown || v.Text() != "" {
			t.Errorf("%#v: sent %t, null %t, shown as %q", v, v.IsSent(), v.IsNull(), v)
		}
	}
}

func TestEveryKindHasItsOwnName(t *testing.T) {
	seen := map[string]bool{(table.Binary + 1).String(): true}
	for kind := table.Text; kind <= table.Binary; kind++ {
		if seen[kind.String()] {
			t.Errorf("kind %d is named %q", kind, kind)
		}
		seen[kind.String()] = true
	}
}

func TestOnlyAFinishedComparisonIsEqual(t *testing.T) {
	if !(table.Stats{Strategy: "local", Unchanged: 5}).Equal() {
		t.Error("unchanged rows are not equal")
	}
	for _, stats := range []table.Stats{
		{},
		{Strategy: "local", Inserted: 1},
		{Strategy: "local", Updated: 1},
		{Strategy: "local", Deleted: 1},
		{Strategy: "local", ColumnsAdded: []string{"a"}},
		{Strategy: "local", ColumnsRemoved: []string{"a"}},
	} {
		if stats.Equal() {
			t.Errorf("%+v is equal", stats)
		}
	}
}

func TestDuplicateKeyIsShownUnambiguously(t *testing.T) {
	for want, key := range map[string]table.Value{
		`id=7 `:      table.NewValue(table.Integer, "7"),
		`id=NULL `:   table.Null(),
		`id="NULL" `: table.NewValue(table.Text, "NULL"),
		`id="" `:     table.NewValue(table.Text, ""),
		`id="a\nb" `: table.NewValue(table.Text, "a\nb"),
		`x"… `:       table.NewValue(table.Text, strings.Repeat("x", 1000)),
	} {
		err := &table.DuplicateKeyError{Table: "a.csv", Side: "old", Columns: []string{"id"}, Key: table.Row{key}, Lines: [2]int64{2, 5}, Unit: "line"}
		if !strings.Contains(err.Error(), want+"appears on lines 2 and 5") {
			t.Errorf("got %q; want %q", err, want)
		}
	}
}

func TestReadErrorNamesThePlaceAndKeepsTheCause(t *testing.T) {
	for line, want := range map[int64]string{0: "a.csv (new): ", 3: "a.csv (new), line 3: "} {
		err := &table.ReadError{Table: "a.csv", Side: "new", Line: line, Unit: "line", Err: fs.ErrPermission}
		if err.Error() != want+fs.ErrPermission.Error() || !errors.Is(err, fs.ErrPermission) {
			t.Errorf("got %q; want %q and the cause", err, want)
		}
	}
}
