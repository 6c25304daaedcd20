package redefine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
)

// leaveToComparison is Apply for a target that can only add columns, which its next commit does. So a
// renamed column is a dropped one and a new one, and a comparison brings the values that the log lacks.
func leaveToComparison(t capture.Table, before, after *engine.LoggedTable) (result Result, _ error) {
	origins, err := mapping.Origins(after.Empty(*t.From.Named()), t.Target.Target, t.Options)
	if err != nil {
		return result, err
	}
	stored := t.Target.Stored()
	withRoles := slices.Concat(stored.Key, stored.Track, stored.Previous, stored.OverwriteAll)
	for i := range after.Columns {
		column := &after.Columns[i]
		isInTarget := t.Target.Has(origins[i].Name)
		var reason string
		switch at := before.IndexOf(column.ID); {
		case at < 0 && isInTarget:
			reason = fmt.Sprintf("its target may have other values in the new column %q", column.Name)
			result.Occupied = append(result.Occupied, column.ID)
		case at < 0 && column.Fill.IsSet:
			reason = fmt.Sprintf("its rows have got a default in the new column %q", column.Name)
			result.Unfilled = append(result.Unfilled, column.ID)
		case at < 0:
		case before.Columns[at].Name != column.Name && before.Columns[at].Name != origins[i].Name:
			old := before.Columns[at].Name
			if slices.Contains(withRoles, old) {
				return result, t.Target.Info.ErrorAt(0, fmt.Errorf("the source has renamed column %q to %q, which a Delta table cannot follow; pass --rename %s",
					old, column.Name, display.ShellWord(column.Name+"="+old)))
			}
			reason = fmt.Sprintf("column %q was renamed to %q", old, column.Name)
			if !isInTarget {
				result.Unfilled = append(result.Unfilled, column.ID)
			}
		case !isSameType(&before.Columns[at].Column, &column.Column) && !keepsValues(&before.Columns[at].Column, &column.Column):
			reason = retypeReason(&before.Columns[at], column)
		}
		result.Reason = cmp.Or(result.Reason, reason)
	}
	return result, nil
}
