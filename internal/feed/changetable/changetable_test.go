package changetable_test

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/feed/changetable"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/spill"
)

const (
	oracle    = "OPERATION$,CSCN$,RSID$,id,a,b\n"
	sqlServer = "__$start_lsn,__$seqval,__$operation,__$update_mask,id,a,b\n"
)

func showRow(row []byte, has func(column int) bool) string {
	if row == nil {
		return "-"
	}
	cells := strings.Split(string(row), ",")
	for i := range cells {
		if !has(i) {
			cells[i] = "?"
		}
	}
	return strings.Join(cells, ",")
}

// show gives the position, the operation and the rows, with ? for a cell that was not sent.
func show(e *feed.Event) string {
	if e.Fault != nil {
		cause, _, _ := strings.Cut(e.Fault.Error(), ";")
		// A file of rejects has one field more.
		cause = regexp.MustCompile(`( \d+ fields)?,.*`).ReplaceAllString(cause, "")
		return fmt.Sprintf("line %d: %s", e.Meta.Line, cause)
	}
	text := fmt.Sprintf("%s %s %s %s", e.Meta.Position, e.Op, showRow(e.Before, e.HasBefore), showRow(e.After, e.HasAfter))
	if e.Meta.UnsentMayBeNull {
		text += " or NULL"
	}
	if e.Legacy != nil {
		text += " legacy " + showRow(e.Legacy.After, e.Legacy.HasAfter)
	}
	return text
}

// read returns a CSV file's events in their order, and a file of rejects that has them all.
func read(t *testing.T, csv string) (events []string, rejects string) {
	t.Helper()
	limits := spill.Divide(16<<20, 1, t.TempDir())
	quiet := func(string) {}
	rows, err := open.Table(t.Context(), open.Request{Address: "feed.csv", Reader: strings.NewReader(csv), Limits: limits, Notify: quiet})
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close() //nolint:errcheck // it was only read
	f, err := changetable.Open(rows, feed.Options{KeepRaw: true, Limits: limits, Notify: quiet})
	if f == nil {
		t.Fatalf("no feed: %v", err)
	}
	type event struct {
		key  []byte
		text string
	}
	var all []event
	file := f.Header()
	err = f.Read(t.Context(), func(e *feed.Event) error {
		all = append(all, event{e.AppendSortKey(nil), show(e)})
		file = f.AppendRejected(file, e.Raw, "a reason, with a comma")
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.SortStableFunc(all, func(a, b event) int { return bytes.Compare(a.key, b.key) })
	for _, e := range all {
		events = append(events, e.text)
	}
	return events, string(file)
}

func TestRowsBecomeEvents(t *testing.T) {
	for name, c := range map[string]struct {
		csv  string
		want []string
	}{
		"insert and delete":     {oracle + "I,1,1,7,x,\nD,2,2,7,x,\n", []string{"1:1 I - 7,x,", "2:2 D 7,x, -"}},
		"NULL in both halves":   {oracle + "UO,1,1,7,x,\nUN,1,1,7,,\n", []string{"1:1 U 7,x, 7,,?"}},
		"halves apart":          {oracle + "UN,10,2,8,q,\nUO,9,1,7,x,\nUO,10,2,8,p,\nUN,9,1,7,y,\n", []string{"9:1 U 7,x, 7,y,?", "10:2 U 8,p, 8,q,?"}},
		"halves of two commits": {oracle + "UO,1,1,7,x,\nUN,2,2,7,y,\n", []string{"line 2: this UO has no UN", "line 3: this UN has no UO"}},
		"unknown operation":     {oracle + "X,1,1,7,x,\n", []string{`line 2: the operation is "X"`}},
		"too few fields":        {oracle + "I,1,1,7,x,\nI,2,2,8\n", []string{"1:1 I - 7,x,", "line 3: expected"}},
		"cut inside a quote":    {oracle + "I,1,1,7,x,\nI,2,2,8,x,\"y", []string{"1:1 I - 7,x,", "line 3: the record ends inside a quoted cell"}},
		"new half alone":        {sqlServer + "0x0A,0x01,4,0x02,7,y,\n", []string{"0a:01 U - 7,y,"}},
		"key change":            {sqlServer + "0x0A,0x01,2,0x07,8,x,\n0x0A,0x01,1,0x07,7,x,\n", []string{"0a:01 D 7,x, -", "0a:01 I - 8,x,"}},
		"mask without the bit":  {sqlServer + "0x0A,0x01,3,0x02,7,x,\n0x0A,0x01,4,0x02,7,y,\n", []string{"0a:01 U 7,x, 7,y,?"}},
		"mask with the bit":     {sqlServer + "0x0A,0x01,3,0x06,7,x,\n0x0A,0x01,4,0x06,7,y,\n", []string{"0a:01 U 7,x, 7,y, legacy 7,y,?"}},
		"mask of other columns": {sqlServer + "0x0A,0x01,3,0x10,7,x,\n0x0A,0x01,4,0x10,7,y,\n", []string{"0a:01 U 7,x, 7,y,? or NULL"}},
	} {
		t.Run(name, func(t *testing.T) {
			got, rejects := read(t, c.csv)
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
			again, _ := read(t, rejects)
			if diff := cmp.Diff(c.want, again); diff != "" {
				t.Errorf("from a file of rejects: %s", diff)
			}
		})
	}
}

func TestRecognise(t *testing.T) {
	for head, want := range map[string]bool{oracle: true, sqlServer: true, "id,operation\n": false, "_op,operation$\n": false} {
		if got := changetable.Recognise([]byte(head), false); got != want {
			t.Errorf("%q: got %t", head, got)
		}
	}
}
