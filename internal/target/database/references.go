package database

import (
	"context"
	"slices"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
)

// insertWithoutReferences is the remedy for new rows that refer to each other. It inserts them with NULL
// in their foreign keys, and turns the task into an update that sets those.
func (r *resolver) insertWithoutReferences(ctx context.Context, blocked *task) (bool, error) {
	if blocked.Op != plan.Insert || isDuplicate(blocked.rejection) {
		return false, nil
	}
	refers := r.nullableReferences(blocked.write, func(parent task) bool { return parent.Op != plan.Remove })
	unlinked, err := r.derive(ctx, blocked, plan.Insert, refers)
	if err != nil {
		return false, err
	}
	inserted, err := blocked.write.try(ctx, unlinked)
	if !inserted {
		return false, err
	}
	links, err := r.derive(ctx, blocked, plan.Update, refers)
	if err != nil {
		return false, err
	}
	steps, err := blocked.write.steps(ctx, links)
	if err != nil {
		return false, err
	}
	blocked.step = steps[0]
	blocked.plan = links
	return true, nil
}

// clearDeletedReferences is the remedy for deleted rows that refer to each other. It sets their foreign keys
// to NULL. The row of a delete action is NULL apart from its key, so it serves as that update as it is.
func (r *resolver) clearDeletedReferences(ctx context.Context, blocked *task) (bool, error) {
	if blocked.Op != plan.Remove {
		return false, nil
	}
	refers := r.nullableReferences(blocked.write, func(parent task) bool { return parent.Op == plan.Remove })
	update, err := r.derive(ctx, blocked, plan.Update, refers)
	if err != nil {
		return false, err
	}
	return blocked.write.try(ctx, update)
}

// nullableReferences picks the columns of a table that allow NULL, and that refer to a table which has a waiting task of some kind.
func (r *resolver) nullableReferences(child *tableWrite, isOfKind func(task) bool) func(*mapping.Column) bool {
	var referring []engine.ForeignKey
	for _, key := range r.keys {
		parentWaits := slices.ContainsFunc(r.waiting, func(other task) bool { return other.write.Name == key.Parent && isOfKind(other) })
		if key.Child == child.Name && parentWaits {
			referring = append(referring, key)
		}
	}
	return func(column *mapping.Column) bool {
		return !column.NotNull && slices.ContainsFunc(referring, func(key engine.ForeignKey) bool { return includes(key.Columns, column) })
	}
}

// referringKeys returns the foreign keys that refer to the table.
func (t *lockedTable) referringKeys(ctx context.Context) ([]engine.ForeignKey, error) {
	lister := t.writer.WriteAbilities().ReferenceLister
	if lister == nil || !t.Exists {
		return nil, nil
	}
	return lister.ForeignKeysTo(ctx, t.Name)
}
