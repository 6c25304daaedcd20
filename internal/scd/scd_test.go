package scd_test

import (
	"testing"

	"github.com/rowdrift/rowdrift/internal/scd"
	"github.com/rowdrift/rowdrift/table"
)

func TestDecide(t *testing.T) {
	var (
		isNew     = scd.Facts{InSource: true}
		same      = scd.Facts{InSource: true, HasRow: true}
		untracked = scd.Facts{InSource: true, HasRow: true, Differs: true}
		tracked   = scd.Facts{InSource: true, HasRow: true, Differs: true, TrackedDiffers: true}
		returns   = scd.Facts{InSource: true, HasRow: true, IsFlagged: true}
		deleted   = scd.Facts{HasRow: true}
		flagged   = scd.Facts{HasRow: true, IsFlagged: true}
	)
	for _, c := range []struct {
		scd     int
		deletes string
		key     scd.Facts
		op      table.Op
		step    scd.Step
	}{
		{1, "apply", isNew, table.Insert, scd.Insert},
		{2, "apply", isNew, table.Insert, scd.AddVersion},
		{2, "apply", same, table.Unchanged, scd.Keep},
		{1, "apply", tracked, table.Update, scd.Overwrite},
		{2, "apply", tracked, table.Update, scd.AddVersion},
		{2, "apply", untracked, table.Update, scd.Overwrite},
		{3, "apply", tracked, table.Update, scd.Overwrite},
		{1, "flag", returns, table.Insert, scd.Overwrite},
		{2, "flag", returns, table.Insert, scd.AddVersion},
		{1, "apply", deleted, table.Delete, scd.Delete},
		{2, "apply", deleted, table.Delete, scd.Close},
		{2, "flag", deleted, table.Delete, scd.Flag},
		{2, "ignore", deleted, scd.NoOp, scd.Keep},
		{1, "apply", flagged, scd.NoOp, scd.Keep},
		{1, "apply", scd.Facts{}, scd.NoOp, scd.Keep},
	} {
		op, step := scd.Policy{Type: c.scd, Deletes: c.deletes}.Decide(c.key)
		if op != c.op || step != c.step {
			t.Errorf("--scd %d --deletes %s, %+v: got %q and step %d; want %q and %d", c.scd, c.deletes, c.key, op, step, c.op, c.step)
		}
	}
}
