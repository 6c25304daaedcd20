package write

import (
	"context"
	"fmt"
	"slices"

	"github.com/rowdrift/rowdrift/internal/apply/decide"
)

// mostAttempts bounds the search for an order of so many rows. Each attempt reads a whole stage.
func mostAttempts(rows int64) int64 { return min(5000, 64+20_000_000/rows) }

// runPiecemeal is the last resort for unique values that move between rows where no stand-in is allowed,
// as under a foreign key. It halves the steps and tries the parts until each has passed: if a takes
// the value of b, which takes a free one, b passes in one round and a in the next. No remedy may follow,
// since those take a step for all of its rows.
func (k *knot) runPiecemeal(ctx context.Context) (*member, error) {
	var rows int64
	for _, stuck := range k.waiting {
		rows += stuck.To - stuck.From
	}
	attempts := mostAttempts(rows)
	for advanced := true; advanced && attempts > 0 && len(k.waiting) > 0; {
		advanced = false
		var left []task
		for _, stuck := range k.waiting {
			parts := halves(stuck)
			advanced = advanced || len(parts) > 1
			for _, part := range parts {
				attempts--
				part.rejection = part.member.attempt(ctx, part.step, part.Span)
				switch {
				case part.rejection == nil:
					advanced = true
				case isRejection(part.rejection):
					left = append(left, part)
				default:
					return part.member, part.rejection
				}
			}
		}
		// A chain that runs against the order of its rows then takes one round, and not one for each row.
		slices.Reverse(left)
		k.waiting = left
	}
	if len(k.waiting) == 0 {
		return nil, nil
	}
	// A row that repeats a value may only be waiting for one with another fault.
	culprit := k.waiting[max(0, slices.IndexFunc(k.waiting, func(stuck task) bool { return !isRepeat(stuck.rejection) }))]
	err := culprit.blame(ctx)
	if column := culprit.member.takesNoStandIn; column != "" && isRepeat(culprit.rejection) {
		err = fmt.Errorf("%w; if rows are to swap the values of column %q, allow NULL in it, since no stand-in fits there meanwhile", err, column)
	}
	return culprit.member, err
}

// halves returns a task of one row as it is.
func halves(whole task) []task {
	if whole.To-whole.From < 2 {
		return []task{whole}
	}
	first, second := whole, whole
	first.To = (whole.From + whole.To) / 2
	second.From = first.To
	return []task{first, second}
}

func (t task) blame(ctx context.Context) error {
	return t.member.blame(ctx, t.of.Layout, t.of.Actions, t.step, t.rejection)
}

func (t task) isRepeatingUpdate() bool { return t.Op == decide.Update && isRepeat(t.rejection) }
