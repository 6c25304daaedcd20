package rowdrift_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift"
)

// step is a sync of a table, or an apply of anything else. Its lines are separated by " / ", and MAR stands for a time in March.
type step struct {
	input string
	asOf  string
	force bool
	// refusal is part of the error, or empty if the step succeeds.
	refusal string
}

var months = strings.NewReplacer(" / ", "\n", "JAN", "2020-01-01T00:00:00Z", "FEB", "2020-02-01T00:00:00Z", "MAR", "2020-03-01T00:00:00Z", "APR", "2020-04-01T00:00:00Z")

func (s step) run(t *testing.T, target string, options rowdrift.TargetOptions) error {
	t.Helper()
	options.AsOf, _ = time.Parse(time.RFC3339, months.Replace(s.asOf))
	text := strings.NewReader(months.Replace(s.input) + "\n")
	keyed := rowdrift.DiffOptions{Key: []string{"id"}}
	var err error
	switch {
	case strings.HasPrefix(s.input, "id,"):
		_, err = rowdrift.Sync(t.Context(), rowdrift.Reader("in.csv", text), target, rowdrift.SyncOptions{Diff: keyed, Target: options, Force: s.force})
	case strings.HasPrefix(s.input, "{"):
		_, err = rowdrift.Apply(t.Context(), rowdrift.Reader("in.jsonl", text), target, rowdrift.ApplyOptions{Diff: keyed, Target: options, Force: s.force})
	default:
		_, err = rowdrift.Apply(t.Context(), rowdrift.Reader("in.csv", text), target, rowdrift.ApplyOptions{Diff: keyed, Target: options, Force: s.force})
	}
	return err
}

// update is a Debezium record without old values, committed on a day of 2020.
func update(id int, v string, position, day int) string {
	at := time.Date(2020, 1, day, 0, 0, 0, 0, time.UTC)
	return fmt.Sprintf(`{"op":"u","before":null,"after":{"id":"%d","v":%q},"source":{"connector":"postgresql","lsn":%d,"ts_ms":%d}}`, id, v, position, at.UnixMilli())
}

func TestLateChangeNeverOverwritesANewerOne(t *testing.T) {
	const timed, late = "_op,_at,id,v / ", "--force"
	january := step{input: "id,v / 1,a / 2,x", asOf: "JAN"}
	march := step{input: "id,v / 1,c / 2,x", asOf: "MAR"}
	marchChange := step{input: timed + "U,MAR,1,c"}
	clock := step{input: "id,v / 1,a / 2,x"}
	const mirror, history, both = 1, 2, 3
	for _, c := range []struct {
		name  string
		kinds int
		steps []step
		want  string
	}{
		{"after an extract", both, []step{january, march, {input: timed + "U,FEB,1,b", refusal: late}}, "1,c / 2,x"},
		{"after an extract that left the row", both, []step{january, march, {input: timed + "U,FEB,2,y", refusal: late}}, "1,c / 2,x"},
		{"after a change", both, []step{january, marchChange, {input: timed + "U,FEB,1,b", refusal: late}}, "1,c / 2,x"},
		{"a delete", both, []step{january, marchChange, {input: timed + "D,FEB,1,", refusal: late}}, "1,c / 2,x"},
		{"within a file", both, []step{january, {input: timed + "U,MAR,1,c / U,FEB,1,b", refusal: late}}, "1,a / 2,x"},
		{"a feed after an extract", both, []step{january, march, {input: update(1, "b", 100, 20), refusal: late}}, "1,c / 2,x"},
		{"an extract", both, []step{january, march, {input: "id,v / 1,b / 2,x", asOf: "FEB", refusal: "--as-of"}}, "1,c / 2,x"},
		{"an extract after one without changes", both, []step{january, {input: january.input, asOf: "MAR"}, {input: "id,v / 1,b / 2,x", asOf: "FEB", refusal: late}}, "1,a / 2,x"},
		{"an extract by force", mirror, []step{january, march, {input: "id,v / 1,b / 2,x", asOf: "JAN", force: true}, {input: timed + "U,FEB,2,y"}}, "1,b / 2,y"},
		{"by force", both, []step{january, march, {input: timed + "U,FEB,1,b", force: true}}, "1,b / 2,x"},
		{"again", both, []step{january, {input: timed + "U,FEB,2,y"}, marchChange, {input: timed + "U,FEB,2,y"}}, "1,c / 2,y"},
		{"another key", history, []step{january, marchChange, {input: timed + "U,FEB,2,y"}}, "1,c / 2,y"},
		{"another key, without old values", mirror, []step{january, marchChange, {input: timed + "U,FEB,2,y", refusal: "no old values"}}, "1,c / 2,x"},
		{"another key, with old values", both, []step{january, marchChange, {input: timed + "O,FEB,2,x / U,FEB,2,y / I,FEB,3,n"}}, "1,c / 2,y / 3,n"},
		{"a key that an extract lacks", both, []step{january, {input: "id,v / 2,x", asOf: "MAR"}, {input: timed + "I,FEB,1,b", refusal: late}}, "2,x"},
		{"a value that came back", both, []step{january, {input: timed + "U,FEB,1,b / U,MAR,1,a"}, {input: timed + "O,FEB,1,a / U,FEB,1,b", refusal: late}}, "1,a / 2,x"},
		{"a key that was deleted since", both, []step{january, {input: timed + "D,MAR,1,a"}, {input: timed + "I,FEB,1,b", refusal: "key id=1"}}, "2,x"},
		{"a time from the clock", both, []step{clock, {input: timed + "U,MAR,1,c"}, {input: update(2, "y", 100, 70)}}, "1,c / 2,y"},
		{"a time that the clock hides", both, []step{clock, marchChange, {input: timed + "U,FEB,1,b", refusal: late}}, "1,c / 2,x"},
		{"a step back in one log", both, []step{january, {input: update(1, "b", 100, 9) + " / " + update(1, "c", 110, 8)}, {input: update(1, "d", 120, 7)}}, "1,d / 2,x"},
		{"a partition that lags", both, []step{january, {input: update(1, "b", 110, 2) + " / " + update(1, "c", 310, 4)}, {input: update(2, "y", 210, 3)}}, "1,c / 2,y"},
		{"a window that was missed", both, []step{january, {input: update(1, "c", 310, 4)}, {input: update(1, "b", 210, 3), refusal: late}}, "1,c / 2,x"},
		{"an old window after a sync", both, []step{january, {input: update(1, "b", 110, 2)}, {input: update(1, "c", 310, 4)}, {input: "id,v / 1,c / 2,y"}, {input: update(1, "b", 110, 2), refusal: late}}, "1,c / 2,y"},
	} {
		for _, scd := range []int{mirror, history} {
			if c.kinds&scd == 0 {
				continue
			}
			t.Run(fmt.Sprint(c.name, ", scd ", scd), func(t *testing.T) {
				target := filepath.Join(t.TempDir(), "w.db#t")
				for _, s := range c.steps {
					wantOutcome(t, s.input, s.run(t, target, rowdrift.TargetOptions{SCD: scd}), s.refusal)
				}
				wantRows(t, target, "id,v / "+c.want)
			})
		}
	}
}

func TestLateChangeOfAnUntrackedColumnIsRefused(t *testing.T) {
	target := filepath.Join(t.TempDir(), "w.db#t")
	for _, s := range []step{
		{input: "id,v,w / 1,a,a", asOf: "JAN"},
		{input: "_op,_at,id,v,w / U,MAR,1,a,c"},
		{input: "_op,_at,id,v,w / U,FEB,1,a,b", refusal: "--force"},
	} {
		wantOutcome(t, s.input, s.run(t, target, rowdrift.TargetOptions{SCD: 2, Track: []string{"v"}}), s.refusal)
	}
	wantRows(t, target, "id,v,w / 1,a,c")
}

// wantRows compares a target's current rows with CSV text.
func wantRows(t *testing.T, target, want string) {
	t.Helper()
	wanted := rowdrift.Reader("want.csv", strings.NewReader(months.Replace(want)))
	changes, err := rowdrift.Diff(t.Context(), wanted, rowdrift.Address(target), rowdrift.DiffOptions{Key: []string{"id"}})
	if err != nil {
		t.Fatal(err)
	}
	defer changes.Close()
	if stats, err := changes.Stats(); err != nil || !stats.Equal() {
		t.Errorf("the target does not hold %s: %+v, %v", want, stats, err)
	}
}
