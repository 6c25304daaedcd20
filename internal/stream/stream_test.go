package stream_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// newShape compares the old columns (v, id) with the new columns (id, v, added).
func newShape() *stream.Shape {
	id := source.Column{Name: "id", Kind: table.Integer}
	return &stream.Shape{
		Schema: table.Schema{Columns: []table.Column{{Name: "id"}, {Name: "v"}, {Name: "added", Added: true}}, Key: []int{0}},
		Before: stream.Side{Layout: new(source.TypedLayout(2)), Columns: []source.Column{{Name: "v"}, id}, Cells: []int{1, 0, stream.NotSent}},
		After:  stream.Side{Layout: new(source.TypedLayout(3)), Columns: []source.Column{id, {Name: "v"}, {Name: "added"}}, Cells: []int{0, 1, 2}},
	}
}

// streamOf sends each change in a batch of its own, along with one omitted row, and then returns end.
func streamOf(changes []change.Change, end error) stream.Stream {
	return stream.Stream{Shape: newShape(), Strategy: "local", Run: func(_ context.Context, sink stream.Sink) error {
		for _, c := range changes {
			batch := &stream.Batch{Changes: []change.Change{c}, Omitted: 1}
			batch.Encode(sink.Encoder())
			if err := sink.Consume(batch); err != nil {
				return err
			}
		}
		return end
	}}
}

func update(id int, text string) change.Change {
	return change.Change{Op: table.Update, Before: fmt.Appendf(nil, "old,%d", id), After: fmt.Appendf(nil, "%d,%s,", id, text), Changed: []int32{1}}
}

func TestOwnedChangeOutlivesItsBuffer(t *testing.T) {
	c := update(7, `""`)
	owned := stream.NewRows(newShape()).Own(&c)
	clear(c.Before)
	clear(c.After)
	clear(c.Changed)
	id := table.NewValue(table.Integer, "7")
	want := table.Change{
		Op:      table.Update,
		Before:  table.Row{id, table.NewValue(table.Text, "old"), {}},
		After:   table.Row{id, table.NewValue(table.Text, ""), table.Null()},
		Changed: []int{1},
	}
	if diff := cmp.Diff(want, owned, cmp.AllowUnexported(table.Value{})); diff != "" {
		t.Error(diff)
	}
}

func TestCount(t *testing.T) {
	changes := []change.Change{update(1, "a"), update(2, "b"), {Op: table.Insert, After: []byte("3,c,")}, {Op: table.Delete, Before: []byte("d,4")}}
	got, err := streamOf(changes, nil).Count(t.Context(), stream.Discard)
	want := table.Stats{
		Inserted: 1, Updated: 2, Deleted: 1, Unchanged: 4,
		Columns: map[string]int64{"v": 2}, ColumnsAdded: []string{"added"}, ColumnsRemoved: []string{}, Strategy: "local",
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestFailedStreamIsNeverEqual(t *testing.T) {
	failure := errors.New("cut short")
	failing := streamOf(nil, failure)
	failing.Shape.Schema.Columns[2].Ignored = true
	for _, s := range []stream.Stream{failing, failing.SortedBy(byLastDigit, spill.Limits{Workers: 1})} {
		if stats, err := s.Count(t.Context(), stream.Discard); !errors.Is(err, failure) || stats.Equal() {
			t.Errorf("got %+v, %v", stats, err)
		}
	}
}

func TestTotalsReplaceTheRunOnlyIfNoChangeIsWanted(t *testing.T) {
	wantsChanges := stream.Sink{Consume: func(*stream.Batch) error { return nil }}
	counted := &stream.Totals{Updated: 99, Cells: make([]int64, 3)}
	for _, test := range []struct {
		sink   stream.Sink
		totals *stream.Totals
		want   int64
	}{{stream.Discard, counted, 99}, {stream.Discard, nil, 1}, {wantsChanges, counted, 1}} {
		s := streamOf([]change.Change{update(1, "a")}, nil)
		s.Totals = func(context.Context) (*stream.Totals, error) { return test.totals, nil }
		if stats, err := s.Count(t.Context(), test.sink); err != nil || stats.Updated != test.want {
			t.Errorf("got %d updates, %v; want %d", stats.Updated, err, test.want)
		}
	}
}

func byLastDigit() stream.Encoder {
	return func(dst []byte, c *change.Change) []byte {
		return append(dst, c.Before[len(c.Before)-1])
	}
}

func TestSortIsStableAndLosesNothingWhenItSpills(t *testing.T) {
	describe := func(c *change.Change) string {
		return fmt.Sprintf("%s %s %s %v %s", c.Op, c.Before, c.After, c.Changed, c.Meta.Label())
	}
	var changes []change.Change
	for id := range 200 {
		c := update(id, "new")
		if id%3 > 0 {
			c.Meta = &change.Meta{At: time.Unix(int64(id-100), 5), Position: fmt.Append(nil, "0/", id)}
		}
		changes = append(changes, c)
	}
	var want []string
	for digit := range 10 {
		for id := digit; id < len(changes); id += 10 {
			want = append(want, describe(&changes[id]))
		}
	}
	for _, memory := range []int64{1 << 20, 500} {
		var got []string
		collect := stream.Sink{Consume: func(batch *stream.Batch) error {
			for i := range batch.Changes {
				got = append(got, describe(&batch.Changes[i]))
			}
			return nil
		}}
		limits := spill.Limits{Memory: memory, TempDir: t.TempDir(), Workers: 3, BlockSize: 100}
		stats, err := streamOf(changes, nil).SortedBy(byLastDigit, limits).Count(t.Context(), collect)
		if err != nil || stats.Unchanged != 200 || !slices.Equal(got, want) {
			t.Errorf("in %d bytes: %+v, %v\n%s", memory, stats, err, cmp.Diff(want, got))
		}
	}
}

func TestTermsShareALabelAndHidePasswords(t *testing.T) {
	var terms stream.Terms
	terms.Add("Sheet", "")
	terms.Add(stream.ScopeLabel, "2 lines skipped")
	terms.AddWhere("link =\n  'postgres://etl:secret@db/shop'")
	want := stream.Terms{{Label: stream.ScopeLabel, Text: "2 lines skipped; only rows where link = '…db/shop'"}}
	if !slices.Equal(terms, want) {
		t.Errorf("got %q; want %q", terms, want)
	}
}
