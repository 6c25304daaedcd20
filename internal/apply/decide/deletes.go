package decide

import (
	"errors"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/equality"
)

// defaultLimit refuses to delete more than some rows, if they are also more than a share of their table.
type defaultLimit struct {
	rows int64
	// part is 5 for a fifth, and name says so.
	part int64
	name string
}

func (l defaultLimit) of(rows int64) int64 { return max(l.rows, rows/l.part) }

// defaultLimit is stricter for a file, which unlike a snapshot of a database can be cut short.
func (d *Decisions) defaultLimit() defaultLimit {
	if d.Plan.Tables[equality.New].IsFile {
		return defaultLimit{rows: 20, part: 5, name: "a fifth"}
	}
	return defaultLimit{rows: 100, part: 2, name: "half"}
}

// Limit returns the --max-deletes of the run, or else the one that the target remembers.
func (d *Decisions) Limit() layout.DeleteLimit {
	if d.MaxDeletes != "" {
		return parseChecked(d.MaxDeletes)
	}
	return parseChecked(d.Settings.MaxDeletes)
}

func parseChecked(text string) layout.DeleteLimit {
	limit, _ := layout.ParseDeleteLimit(text)
	return limit
}

// Excess says why so many of a table's rows may not be deleted, or returns "". Deletes that
// an input states one by one are held only to a limit that was given, and not to the default.
func (d *Decisions) Excess(deleted, rows int64, areStated bool) string {
	limit := d.Limit()
	switch {
	case limit.IsPassedBy(deleted, rows) && d.MaxDeletes == "":
		return "which is over the --max-deletes " + limit.Text + " of an earlier run"
	case limit.IsPassedBy(deleted, rows):
		return "which is over --max-deletes " + limit.Text
	case d.MaxDeletes == "" && !areStated && deleted > d.defaultLimit().of(rows):
		return "which is over " + d.defaultLimit().name
	}
	return ""
}

// GuardDeletes refuses a run that deletes too many of the target's rows, as one whose source was cut short does.
func (d *Decisions) GuardDeletes(sum Tally) error {
	reason := d.Excess(sum.Deleted, sum.Live, !d.IsComparison())
	isEmpty := sum.Inserted+sum.Updated+sum.Unchanged == 0
	if isEmpty && sum.Deleted > 0 && d.IsComparison() && d.MaxDeletes == "" {
		reason = "because " + d.Plan.Tables[equality.New].Name + " is empty"
	}
	if reason == "" {
		return nil
	}
	return d.Info.ErrorAt(0, fmt.Errorf("the run would delete %s of its %s, %s; check the source and the key, or pass --max-deletes 100%%",
		display.Count(sum.Deleted), display.Counted(sum.Live, "row"), reason))
}

// RememberLimit has the target keep the run's --max-deletes if that is stricter, for a table
// of so many rows, than both the default and the one that it kept so far.
func (d *Decisions) RememberLimit(rows int64) {
	given := parseChecked(d.MaxDeletes)
	kept := parseChecked(d.Settings.MaxDeletes)
	rows = max(rows, 1)
	var beatsDefault bool
	switch {
	case d.Stated:
		beatsDefault = !given.LiftsAll()
	case given.IsShare:
		beatsDefault = given.Amount*float64(d.defaultLimit().part) <= 100
	default:
		beatsDefault = given.Amount < float64(d.defaultLimit().of(rows))
	}
	if given.IsSet() && beatsDefault && (!kept.IsSet() || given.Of(rows) < kept.Of(rows)) {
		d.Settings.MaxDeletes = given.Text
	}
}

var errOldFlag = errors.New("marks the rows that --deletes flag keeps, but a file cannot remember that policy; pass it again, or --deletes apply to drop deleted rows")

// guardOldFlag fails a run without --deletes that would drop a row from a file with flags, or leave a flag on a row that has returned.
func (p *Policy) guardOldFlag(deletes bool) {
	if p.OldFlag != layout.None && p.Exists() && (deletes || len(p.Last()[p.OldFlag].Text) > 0) {
		p.fail(p.OldFlag, errOldFlag)
	}
}
