package redefine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/source"
)

// applyByAdding is Apply for a target that can only add columns. So a renamed column is
// a dropped one and a new one, and a comparison brings the values that the log lacks.
func applyByAdding(t capture.Table, before, after *engine.LoggedTable) (result Result, _ error) {
	if err := checkRenames(t, before, after); err != nil {
		return result, t.Target.Info.ErrorAt(0, err)
	}
	from := after.Empty(*t.From.Named())
	planned, err := mapping.New(mapping.Input{Kind: mapping.Log, Table: from}, t.Target.Target, t.Options)
	if err != nil {
		return result, err
	}
	for i, named := range from.Info().Columns {
		index := indexIn(planned, named.Name)
		if index < 0 {
			continue
		}
		column := &after.Columns[i]
		isMissing := planned.Columns[index].Missing
		var old *engine.LoggedColumn
		if at := before.IndexOf(column.ID); at >= 0 {
			old = &before.Columns[at]
		}
		var reason string
		switch {
		case old == nil && !isMissing:
			reason = fmt.Sprintf("its target may have other values in the new column %q", column.Name)
			result.Occupied = append(result.Occupied, column.ID)
		case old == nil && column.Fill.IsSet:
			reason = fmt.Sprintf("its rows have got a default in the new column %q", column.Name)
			result.Unfilled = append(result.Unfilled, column.ID)
		case old == nil:
		case isMissing:
			reason = fmt.Sprintf("its target had no column for %q", column.Name)
			result.Unfilled = append(result.Unfilled, column.ID)
		case old.Name != column.Name && old.Name != named.Name:
			reason = fmt.Sprintf("column %q was renamed to %q", old.Name, column.Name)
		case !isSameType(&old.Column, &column.Column) && !keepsValues(&old.Column, &column.Column):
			reason = retypeReason(old, column)
		}
		result.Reason = cmp.Or(result.Reason, reason)
	}
	t.Target.Lake.AddColumns(planned)
	return result, nil
}

// checkRenames fails if a column that the target's state names would no longer be filled.
func checkRenames(t capture.Table, before, after *engine.LoggedTable) error {
	stored := t.Target.Stored()
	withRoles := slices.Concat(stored.Key, stored.Track, stored.Previous, stored.OverwriteAll)
	pairs := t.Options.Equality.Rename
	for _, column := range after.Columns {
		at := before.IndexOf(column.ID)
		if at < 0 {
			continue
		}
		old := before.Columns[at].Name
		isPaired := source.NamesAlike(old, column.Name) || pairs[column.Name] == old || pairs[old] == column.Name
		if !isPaired && source.FindName(old, withRoles) >= 0 {
			return fmt.Errorf("the source has renamed column %q to %q, which a Delta table cannot follow; pass --rename %s",
				old, column.Name, display.ShellWord(column.Name+"="+old))
		}
	}
	return nil
}
