package rowdrift_test

import (
	"database/sql"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/internal/diff"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

var inSQL = []rowdrift.Strategy{rowdrift.StrategyUnion, rowdrift.StrategyJoin, rowdrift.StrategyChecksum}

// tables runs a script in a new SQLite file, and returns its tables a and b.
func tables(t *testing.T, script string) [2]rowdrift.Source {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test.db")
	db, err := sql.Open("sqlite", path+"?_pragma=synchronous(off)")
	if err != nil {
		t.Fatal(err)
	}
	_, err = db.ExecContext(t.Context(), script)
	if err := errors.Join(err, db.Close()); err != nil {
		t.Fatal(err)
	}
	return [2]rowdrift.Source{rowdrift.Address(path + "#a"), rowdrift.Address(path + "#b")}
}

func compare(t *testing.T, both [2]rowdrift.Source, options rowdrift.DiffOptions) (table.Stats, error) {
	t.Helper()
	options.Key = []string{"id"}
	changes, err := rowdrift.Diff(t.Context(), both[0], both[1], options)
	if err != nil {
		return table.Stats{}, err
	}
	defer changes.Close()
	return changes.Stats()
}

func TestSQLRulesOutOnlyRowsThatAreSurelyEqual(t *testing.T) {
	both := tables(t, `
		CREATE TABLE a (id INTEGER PRIMARY KEY, v TEXT COLLATE NOCASE) STRICT;
		CREATE TABLE b (id INTEGER PRIMARY KEY, v TEXT COLLATE NOCASE) STRICT;
		INSERT INTO a VALUES (1, 'Oslo'), (2, 'Oslo'),  (3, 'Oslo'), (4, NULL);
		INSERT INTO b VALUES (1, 'Oslo'), (2, 'Oslo '), (3, 'OSLO'), (4, '')`)
	for _, strategy := range inSQL {
		for trim, updated := range map[bool]int64{false: 3, true: 2} {
			stats, err := compare(t, both, rowdrift.DiffOptions{Strategy: strategy, Trim: trim})
			if err != nil || stats.Strategy != string(strategy) || stats.Updated != updated || stats.Unchanged != 4-updated {
				t.Errorf("%s, trimming %t: got %+v, %v", strategy, trim, stats, err)
			}
		}
	}
}

func TestDuplicateKeyIsFoundAmongRowsThatSQLRulesOut(t *testing.T) {
	both := tables(t, `
		CREATE TABLE a (id INTEGER, v TEXT) STRICT;
		CREATE TABLE b (id INTEGER, v TEXT) STRICT;
		INSERT INTO a VALUES (1, 'x'), (1, 'x');
		INSERT INTO b SELECT * FROM a`)
	for _, strategy := range inSQL {
		_, err := compare(t, both, rowdrift.DiffOptions{Strategy: strategy})
		if _, ok := errors.AsType[*table.DuplicateKeyError](err); !ok {
			t.Errorf("%s: got %v", strategy, err)
		}
	}
}

func TestStrategyThatCannotBeExactIsRefusedAndAutoFallsBack(t *testing.T) {
	needsConversion := tables(t, `
		CREATE TABLE a (id INTEGER PRIMARY KEY, v TEXT) STRICT;
		CREATE TABLE b (id INTEGER PRIMARY KEY, v TEXT) STRICT;
		INSERT INTO a VALUES (1, '1.50');
		INSERT INTO b VALUES (1, '1.5')`)
	inMemory := [2]rowdrift.Source{needsConversion[0], rowdrift.Records("rows", [][]string{{"id", "v"}, {"1", "1.5"}})}
	for reason, both := range map[string][2]rowdrift.Source{"must be converted": needsConversion, "is not in a database": inMemory} {
		options := rowdrift.DiffOptions{Types: map[string]table.Kind{"v": table.Decimal}}
		if stats, err := compare(t, both, options); err != nil || stats.Strategy != "local" || !stats.Equal() {
			t.Errorf("got %+v, %v", stats, err)
		}
		for _, strategy := range inSQL {
			options.Strategy = strategy
			if _, err := compare(t, both, options); err == nil || !strings.Contains(err.Error(), reason) {
				t.Errorf("%s: got %v; want %q", strategy, err, reason)
			}
		}
	}
}

func TestUnknownOrClashingOptions(t *testing.T) {
	for want, options := range map[string]diff.Options{
		`did you mean "checksum"`: {Strategy: "chekcsum"},
		`did you mean "hash"`:     {Compare: "has"},
		"is for --strategy join":  {Strategy: "union", Compare: "hash"},
	} {
		if err := options.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v; want %q", options, err, want)
		}
	}
}

func TestWholeWorkbooksMustAgreeOnHiddenSheets(t *testing.T) {
	workbook := func(hidden ...source.HiddenSheet) *source.Info {
		return &source.Info{IsWholeWorkbook: true, Hidden: hidden}
	}
	rates := source.HiddenSheet{Name: "rates"}
	for _, test := range []struct {
		name    string
		other   *source.Info
		refused bool
	}{
		{"the same", workbook(rates), false},
		{"changed", workbook(source.HiddenSheet{Name: "rates", Digest: [32]byte{1}}), true},
		{"missing", workbook(), true},
		{"a named sheet", &source.Info{}, false},
	} {
		for _, err := range []error{diff.CheckHiddenSheets(workbook(rates), test.other), diff.CheckHiddenSheets(test.other, workbook(rates))} {
			if (err != nil) != test.refused {
				t.Errorf("%s: got %v", test.name, err)
			}
		}
	}
}
