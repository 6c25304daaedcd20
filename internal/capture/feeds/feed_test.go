package feeds_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/capture/feeds"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/rebuild"
	"github.com/rowdrift/rowdrift/internal/replicate"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/table"
)

// script is a log of lines such as "2 U 1,?,? 5,?,7": a transaction, an operation, and
// the images before and after. A dash is no image, and a question mark an unsent cell.
type script struct {
	info  source.Info
	lines []string
}

func (s *script) Info() *source.Info          { return &s.info }
func (s *script) Properties() feed.Properties { return feed.Properties{} }
func (s *script) Close() error                { return nil }

func (s *script) Read(_ context.Context, emit func(*feed.Event) error) error {
	image := func(text string) (row []byte, unsent []bool) {
		for cell := range strings.SplitSeq(text, ",") {
			unsent = append(unsent, cell == "?")
		}
		if text != "-" {
			row = []byte(strings.ReplaceAll(text, "?", ""))
		}
		return row, unsent
	}
	for _, line := range s.lines {
		words := strings.Fields(line)
		at := time.Date(2026, 1, int(engine.Number(words[0])), 0, 0, 0, 0, time.UTC)
		e := feed.NewEvent()
		e.Op = table.Op(words[1][0])
		e.Meta.At = at
		e.Meta.Position = []byte(words[0])
		e.Before, e.Meta.UnsentBefore = image(words[2])
		e.After, e.Meta.UnsentAfter = image(words[3])
		if err := emit(&e); err != nil {
			return err
		}
	}
	return nil
}

var limits = spill.Divide(16<<20, 2, "")

// scriptedLog is a source whose one batch is a script.
type scriptedLog struct {
	capture.Snapshots
	script *script
}

func (l scriptedLog) Next(_ context.Context, tables []capture.Table) (*capture.Batch, error) {
	end := state.Capture{By: "log", Position: fmt.Sprint(len(l.script.lines))}
	changes := feeds.FromLog(l.script, source.NewProduced(l.script.Info(), source.NoRows), tables[0].Target, end)
	return &capture.Batch{Changes: []capture.Changes{changes}}, nil
}

func applyLog(t *testing.T, address string, lines ...string) error {
	t.Helper()
	log := &script{lines: lines, info: source.Info{Name: "log", Key: []string{"id"}, Layout: source.TypedLayout(3), Columns: []source.Column{
		{Name: "id", Kind: table.Integer, Size: 64}, {Name: "name"}, {Name: "n", Kind: table.Integer, Size: 64},
	}}}
	options := mapping.Options{Table: mapping.TableOptions{SCD: 2}, Run: mapping.RunOptions{Limits: limits, Force: true, Notify: func(string) {}}}
	_, err := replicate.Run(t.Context(), replicate.Job{
		Source: scriptedLog{script: log}, Tables: []replicate.Table{{Options: options}},
		Lock: func(ctx context.Context) (target.Target, error) {
			return open.Target(ctx, open.Request{Address: address, Limits: limits}, false)
		},
	})
	return err
}

func query(t *testing.T, address, sql string) (rows []string) {
	t.Helper()
	opened, err := open.Table(t.Context(), open.Request{Address: address, Limits: limits})
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close() //nolint:errcheck // it was only read
	if err := engine.Each(t.Context(), opened.(*engine.Table).Session, sql, 1, func(cells []string) error {
		rows = append(rows, cells[0])
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestLogBecomesVersions(t *testing.T) {
	for name, c := range map[string]struct{ log, want []string }{
		"copy-down":       {[]string{"2 U - 1,?,11", "3 U - 1,c,?"}, []string{"1 a 10 01-02", "1 a 11 02-03", "1 c 11 03-", "2 b 20 01-"}},
		"one transaction": {[]string{"2 U - 1,?,11", "2 U - 1,c,?", "2 I - 3,x,0", "2 D 3,?,? -"}, []string{"1 a 10 01-02", "1 c 11 02-", "2 b 20 01-"}},
		"swap":            {[]string{"2 U 1,?,? 2,?,?", "2 U 2,?,? 1,?,?"}, []string{"1 a 10 01-02", "1 b 20 02-", "2 b 20 01-02", "2 a 10 02-"}},
		"chain":           {[]string{"2 U 1,?,? 3,?,?", "3 U 3,?,? 4,?,5"}, []string{"1 a 10 01-02", "2 b 20 01-", "3 a 10 02-03", "4 a 5 03-"}},
		"truncate":        {[]string{"2 T - -", "3 I - 2,z,0", "4 T - -"}, []string{"1 a 10 01-02", "2 b 20 01-02", "2 z 0 03-04"}},
	} {
		t.Run(name, func(t *testing.T) {
			address := filepath.Join(t.TempDir(), "dw.db#t")
			if err := errors.Join(applyLog(t, address, "1 I - 1,a,10", "1 I - 2,b,20"), applyLog(t, address, c.log...)); err != nil {
				t.Fatal(err)
			}
			got := query(t, address, "SELECT id||' '||name||' '||n||' '||substr(valid_from,9,2)||'-'||coalesce(substr(valid_to,9,2),'') FROM t ORDER BY id, row_version")
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestLogCommitsItsPositionOrNothing(t *testing.T) {
	address := filepath.Join(t.TempDir(), "dw.db#t")
	if err := errors.Join(applyLog(t, address, "1 I - 1,a,10"), applyLog(t, address)); err != nil {
		t.Fatal(err)
	}
	if err := applyLog(t, address, "2 U - 1,?,11", "2 U - 9,?,1"); !errors.Is(err, rebuild.ErrUnsent) {
		t.Errorf("got %v", err)
	}
	got := query(t, address, "SELECT (SELECT count(*) FROM t)||' '||json_extract(settings, '$.capture.position') FROM rowdrift_state")
	if got[0] != "1 0" {
		t.Errorf("rows and position: %s", got[0])
	}
}

func TestHotKeyKeepsEveryVersion(t *testing.T) {
	address := filepath.Join(t.TempDir(), "dw.db#t")
	log := []string{}
	for i := 1; i <= 5000; i++ {
		log = append(log, fmt.Sprintf("%d U - 1,?,%d", i+1, i))
	}
	if err := errors.Join(applyLog(t, address, "1 I - 1,a,0"), applyLog(t, address, log...)); err != nil {
		t.Fatal(err)
	}
	got := query(t, address, `SELECT count(*) FROM t a LEFT JOIN t b ON b.id = 1 AND b.row_version = a.row_version + 1
		WHERE a.name = 'a' AND a.n = a.row_version - 1 AND a.valid_to IS b.valid_from`)
	if got[0] != "5001" {
		t.Errorf("%s versions are right", got[0])
	}
}

// The rows are fetched in batches while the log is read, until it turns out to touch too many, or all.
func TestLongLogFindsEachRowOnce(t *testing.T) {
	for name, c := range map[string]struct {
		updates int
		last    []string
		want    string
	}{
		"batches":  {5000, nil, "12000 5000"},
		"too many": {11_000, nil, "12000 11000"},
		"truncate": {5000, []string{"3 T - -", "3 I - 0,kept,1"}, "1 1"},
	} {
		address := filepath.Join(t.TempDir(), "dw.db#t")
		var first, second []string
		for id := range 12_000 {
			first = append(first, fmt.Sprintf("1 I - %d,kept,0", id))
			if id < c.updates {
				second = append(second, fmt.Sprintf("2 U - %d,?,1", id))
			}
		}
		if err := errors.Join(applyLog(t, address, first...), applyLog(t, address, append(second, c.last...)...)); err != nil {
			t.Fatal(name, err)
		}
		if got := query(t, address, "SELECT count(*)||' '||sum(n) FROM t WHERE is_current AND name = 'kept'"); got[0] != c.want {
			t.Errorf("%s: got %s, want %s", name, got[0], c.want)
		}
	}
}
