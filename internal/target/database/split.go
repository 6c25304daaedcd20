package database

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rowdrift/rowdrift/internal/plan"
)

// mostAttempts bounds the search for an order of so many rows. Each attempt reads a whole stage.
func maxAttempts(rows int64) int64 { return min(5000, 64+20_000_000/rows) }

// runPiecemeal is the last resort for rows of one step that wait for each other: for a unique value where
// no stand-in is allowed, or for a parent where no NULL is. It halves the steps and tries the parts until each
// has passed. If a takes the value of b, which takes a free one, b passes in one round and a in the next.
// No remedy may follow, since those take a step for all of its rows.
func (r *resolver) runInParts(ctx context.Context) (*tableWrite, error) {
	var rows int64
	for _, blocked := range r.waiting {
		rows += blocked.To - blocked.From
	}
	attempts := maxAttempts(rows)
	for advanced := true; advanced && attempts > 0 && len(r.waiting) > 0; {
		advanced = false
		var left []task
		for _, blocked := range r.waiting {
			parts := halves(blocked)
			advanced = advanced || len(parts) > 1
			for _, part := range parts {
				attempts--
				part.rejection = part.write.attempt(ctx, part.step, part.Span)
				switch {
				case part.rejection == nil:
					advanced = true
				case isRejection(part.rejection):
					left = append(left, part)
				default:
					return part.write, part.rejection
				}
			}
		}
		// A chain that runs against the order of its rows then takes one round, and not one for each row.
		slices.Reverse(left)
		r.waiting = left
	}
	if len(r.waiting) == 0 {
		return nil, nil
	}
	rejected := r.likeliestCause()
	err := rejected.findRejectedRow(ctx)
	if column := rejected.write.unswappableColumn; column != "" && isDuplicate(rejected.rejection) {
		err = fmt.Errorf("%w; if rows are to swap the values of column %q, allow NULL in it, since no stand-in fits there meanwhile", err, column)
	}
	return rejected.write, err
}

// likeliestCulprit passes over the tasks that may only be waiting for another: a row for the unique value
// of one that has another fault, and, in a table that refers to itself, a delete for its children to move.
func (r *resolver) likeliestCause() task {
	rank := func(blocked task) int {
		switch {
		case blocked.Op == plan.Remove && len(r.keys) > 0:
			return 3
		case isDuplicate(blocked.rejection):
			return 2
		case blocked.Op == plan.Update:
			// It may refer to a row that could not be inserted.
			return 1
		}
		return 0
	}
	return slices.MinFunc(r.waiting, func(a, b task) int { return rank(a) - rank(b) })
}

// halves returns a task of one row as it is.
func halves(whole task) []task {
	if whole.To-whole.From < 2 {
		return []task{whole}
	}
	first := whole
	second := whole
	first.To = (whole.From + whole.To) / 2
	second.From = first.To
	return []task{first, second}
}

func (t task) findRejectedRow(ctx context.Context) error {
	if errors.Is(t.rejection, errCascadesToKept) {
		// It is the fault of no single row.
		return t.rejection
	}
	return t.write.findRejectedRow(ctx, t.of.Mapping, t.of.Actions, t.step, t.rejection)
}

func (t task) isDuplicateUpdate() bool { return t.Op == plan.Update && isDuplicate(t.rejection) }
