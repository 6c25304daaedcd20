package subscription

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/stream"
)

// A row of the window is a change. Its rows are records of the subscription's
// Columns, and changed lists indexes into those, with spaces between them.
const windowDefinition = "(number INTEGER PRIMARY KEY, op TEXT NOT NULL, at TEXT NOT NULL, changed TEXT NOT NULL, old_row TEXT, new_row TEXT)"

var windowFields = []string{"number", "op", "at", "changed", "old_row", "new_row"}

const (
	numberField = iota
	opField
	atField
	changedField
	oldField
	newField
)

// position names a change by its number, in a form that sorts as text.
func (s *Subscription) position(number int64) string { return fmt.Sprintf("%s:%012d", s.ID, number) }

// parsePosition returns the number in a position, and whether that is a position of this subscription.
func (s *Subscription) parsePosition(position string) (number int64, isValid bool) {
	digits, hasID := strings.CutPrefix(position, s.ID+":")
	number, err := strconv.ParseInt(digits, 10, 64)
	return number, hasID && err == nil && number >= 0 && number <= s.Last
}

// append adds a journal's changes to the window.
func (s *Subscription) append(ctx context.Context, writer engine.Writer, journal *stream.Journal) error {
	var fields []*engine.Column
	for i, name := range windowFields {
		fields = append(fields, &engine.Column{Column: source.Column{Name: name, Mixed: i != numberField}})
	}
	e := newEncoder(s.Layout.Columns, journal.Columns)
	return writer.Load(ctx, s.windowTable(), fields, func(ctx context.Context, emit func([]byte) error) error {
		return journal.Each(ctx, func(c *change.Change) error {
			s.Last++
			return emit(e.encode(s.Last, c))
		})
	})
}

// Purge takes changes out of the window, up to a position or else those that were
// last read. It returns how many it took, and how many are left.
func (s Store) Purge(ctx context.Context, name, through string) (purged, left int64, err error) {
	known, err := s.Find(ctx, name)
	if err != nil {
		return 0, 0, err
	}
	err = s.update(ctx, known, func(writer engine.Writer, found *Subscription) error {
		last := found.Read
		if through != "" {
			var isValid bool
			last, isValid = found.parsePosition(through)
			if !isValid {
				return fmt.Errorf("--through %q is no position of %q; give that of the last change that was stored, as read printed it", through, name)
			}
		}
		purged = max(last-found.Purged, 0)
		found.Purged += purged
		left = found.Pending()
		if err := writer.Exec(ctx, fmt.Sprintf("DELETE FROM %s WHERE number <= %d", found.windowTable(), found.Purged)); err != nil {
			return err
		}
		return found.save(ctx, writer)
	})
	return purged, left, err
}
