package redefine

import (
	"fmt"
	"slices"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/table"
)

// planTypes sets names, and widens the columns that the target has and whose source is new or has a new type.
func (r *redefinition) planTypes() error {
	preview := r.preview()
	origins, err := mapping.Origins(r.after.Empty(*r.From.Named()), preview, r.Options)
	if err != nil {
		return err
	}
	oldOrigins, err := mapping.Origins(r.withOldTypes().Empty(*r.From.Named()), preview, r.Options)
	if err != nil {
		return err
	}
	wanted := r.writer.ColumnsFor(origins)
	wantedBefore := r.writer.ColumnsFor(oldOrigins)
	for i, origin := range origins {
		r.names = append(r.names, origin.Name)
		column := columnNamed(r.columns, origin.Name)
		if column == nil || column.Generated {
			continue
		}
		if !r.isAdded(i) {
			logged := &r.after.Columns[i]
			old := &r.before.Columns[r.before.IndexOf(logged.ID)]
			if isSameType(&old.Column, &logged.Column) {
				continue
			}
			if !keepsValues(&old.Column, &logged.Column) {
				r.compareBecause(retypeReason(old, logged))
			}
			// As under --type, the target may not depend on the source's type.
			if isSameType(&wantedBefore[i], &wanted[i]) && oldOrigins[i].Kind == origin.Kind {
				continue
			}
		}
		r.makeHold(column, &wanted[i], origin)
		if previous := r.previousOf(column); previous != nil {
			r.makeHold(previous, &wanted[i], origin)
		}
	}
	return nil
}

func retypeReason(old, logged *engine.LoggedColumn) string {
	return fmt.Sprintf("column %q went from %s to %s, which may have changed its values", logged.Name, old.Declared, logged.Declared)
}

// withOldTypes returns the columns of after, which the options name, with the types that they had before.
func (r *redefinition) withOldTypes() *engine.LoggedTable {
	mixed := *r.after
	mixed.Columns = slices.Clone(r.after.Columns)
	for i, column := range mixed.Columns {
		if old := r.before.IndexOf(column.ID); old >= 0 {
			mixed.Columns[i].Column = r.before.Columns[old].Column
			mixed.Columns[i].Name = column.Name
		}
	}
	return &mixed
}

// previousOf returns nil unless SCD 3 or --previous keeps a column's last value.
func (r *redefinition) previousOf(column *engine.Column) *engine.Column {
	if r.next == nil || !slices.Contains(r.next.WithPrevious(), column.Name) {
		return nil
	}
	return columnNamed(r.columns, state.Previous(column.Name))
}

// makeHold plans for one of columns to take an origin's values. wanted is the column that would be created for those.
func (r *redefinition) makeHold(column, wanted *engine.Column, origin engine.Origin) {
	if !holds(column, wanted) {
		r.planWidening(column, wanted, origin.Key)
	}
	// A run that was killed may have widened it already.
	keepsDigests := !column.Mixed && column.Kind == origin.Kind && column.Kind != table.Float
	if !keepsDigests || !r.keepsKind(column.Name) {
		r.reread = append(r.reread, column.Name)
	}
	if r.next == nil {
		return
	}
	delete(r.next.Kinds, column.Name)
	restored := *column
	// A timestamp of the user's own is not known to be in UTC.
	if state.RestoreKind(&restored, origin.Kind) && (column.Kind == table.Text || isSameType(column, wanted)) {
		r.next.Kinds[column.Name] = origin.Kind.String()
	}
}

// keepsKind reports whether the source's column for a name has had the same kind before.
func (r *redefinition) keepsKind(name string) bool {
	index := slices.Index(r.names, name)
	if index < 0 || r.isAdded(index) {
		return false
	}
	logged := r.after.Columns[index]
	return r.before.Columns[r.before.IndexOf(logged.ID)].Kind == logged.Kind
}

// planWidening takes the first type that holds both the stored values and the new ones.
func (r *redefinition) planWidening(column, wanted *engine.Column, isKey bool) {
	candidates := []engine.Column{*wanted}
	for _, origin := range commonTypes(column, wanted) {
		origin.Key = isKey
		candidates = append(candidates, r.writer.ColumnsFor([]engine.Origin{origin})...)
	}
	for _, wider := range candidates {
		if holds(&wider, column) && holds(&wider, wanted) && r.alterer.CanWiden(column, &wider) {
			wider.Name = column.Name
			r.widened = append(r.widened, wider)
			*column = wider
			return
		}
	}
	problem := fmt.Sprintf("column %q cannot be widened from %s to hold %s", column.Name, column.BareType(), wanted.BareType())
	r.compareBecause(problem)
	r.Options.Run.Notify(fmt.Sprintf("%s: %s, so a value that does not fit will stop the sync; change its type in the target", r.Target.Info.Name, problem))
}
