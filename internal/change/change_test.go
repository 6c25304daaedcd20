package change_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/table"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomChange(random *rand.Rand) *change.Change {
	text := func() []byte {
		data := make([]byte, pick(random, 0, 1, 127, 128, 300))
		for i := range data {
			data[i] = byte(random.Uint32())
		}
		return pick(random, nil, data, data)
	}
	bits := func() []bool {
		bits := make([]bool, pick(random, 0, 0, 1, 8, 9, 130))
		for i := range bits {
			bits[i] = pick(random, false, true)
		}
		return bits
	}
	return &change.Change{
		Op:      pick(random, table.Insert, table.Update, table.Delete, table.Unchanged, change.Snapshot, change.Truncate),
		Before:  text(),
		After:   text(),
		Changed: pick(random, nil, []int32{0}, []int32{1, 127, 128, 70000}),
		Meta: pick(random, nil, &change.Meta{
			At:               pick(random, time.Time{}, time.Unix(0, 0), time.Unix(random.Int64N(1<<38)-1<<36, random.Int64N(1e9))),
			Position:         text(),
			Line:             pick(random, 0, -1, random.Int64()),
			UnsentBefore:     bits(),
			UnsentAfter:      bits(),
			Filler:           pick(random, change.NoFiller, change.NullFiller, change.AnyFiller),
			UnsentMayBeNull:  pick(random, false, true),
			OldValuesMatched: pick(random, false, true),
		}),
	}
}

// One decoder takes all the changes, so that anything left over from the last one shows.
func TestRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var decoder change.Decoder
	for range 1000 {
		want := randomChange(random)
		encoded := want.Append([]byte("prefix"))
		got := decoder.Decode(encoded[len("prefix"):])
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
		if (got.Before == nil) != (want.Before == nil) || (got.After == nil) != (want.After == nil) {
			t.Fatalf("an empty row and a missing one were confused: got %#v, want %#v", got, want)
		}
	}
}

func TestCodecDoesNotAllocate(t *testing.T) {
	c := &change.Change{
		Op: table.Update, Before: []byte("1,a"), After: []byte("1,b"), Changed: []int32{1},
		Meta: &change.Meta{At: time.Unix(5, 6), Position: []byte("7"), UnsentAfter: []bool{false, true}},
	}
	var decoder change.Decoder
	var encoded []byte
	allocations := testing.AllocsPerRun(100, func() {
		c.Meta.Position[0]++
		encoded = c.Append(encoded[:0])
		decoder.Decode(encoded)
	})
	if allocations > 0 {
		t.Errorf("%v allocations for each change", allocations)
	}
}

func TestCheck(t *testing.T) {
	none := change.Found{}
	other := change.Found{Live: true}
	same := change.Found{Live: true, UpToDate: true}
	unmarked := change.Found{Live: true, MayBeDeleted: true}
	for _, c := range []struct {
		op        table.Op
		found     change.Found
		oldDiffer bool
		want      change.Outcome
	}{
		{table.Insert, none, false, change.Applies},
		{table.Insert, same, false, change.AlreadyApplied},
		{table.Insert, other, false, change.RowExists},
		{table.Insert, unmarked, false, change.Applies},
		{table.Update, none, false, change.RowMissing},
		{table.Update, same, true, change.AlreadyApplied},
		{table.Update, other, false, change.Applies},
		{table.Update, other, true, change.OldValuesDiffer},
		{table.Update, unmarked, true, change.OldValuesDiffer},
		{table.Delete, none, true, change.AlreadyApplied},
		{table.Delete, other, false, change.Applies},
		{table.Delete, other, true, change.OldValuesDiffer},
		{change.Snapshot, none, false, change.Applies},
		{change.Snapshot, other, true, change.Applies},
		{change.Snapshot, same, false, change.AlreadyApplied},
	} {
		got := change.Check(c.op, c.found, func() bool {
			if !c.found.Live || c.found.UpToDate {
				t.Errorf("%s finds %+v: the old values were compared", c.op, c.found)
			}
			return c.oldDiffer
		})
		if got != c.want {
			t.Errorf("%s finds %+v, old values differ %t: got %d, want %d", c.op, c.found, c.oldDiffer, got, c.want)
		}
	}
}
