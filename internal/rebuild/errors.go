package rebuild

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
)

// ErrUnsent is wrapped in the error for a cell that cannot be copied down.
var ErrUnsent = errors.New("was not sent, and the row has no earlier version to take it from; load that row first, or have the source log whole rows")

// ConflictError is the error for an event that conflicts with the row that it finds.
type ConflictError struct{ problem, remedy string }

func (c *ConflictError) Error() string { return c.problem + "; " + c.remedy }

func (r *Rebuilder) conflict(problem string) error { return &ConflictError{problem, r.options.Remedy} }

// cellText returns a cell without the tag that it has in a Mixed column.
func cellText(column *source.Column, row *record.Record, index int) (text []byte, null bool) {
	text, null = row.Cell(index)
	if null {
		return nil, true
	}
	if column.Mixed {
		_, text = source.CutMixed(text)
	}
	return text, false
}

// showCell formats a cell for a message.
func showCell(column *source.Column, row *record.Record, index int) string {
	const longest = 60
	text, null := cellText(column, row, index)
	if null {
		return "NULL"
	}
	start := string(text[:min(len(text), utf8.UTFMax*longest)])
	return display.Cut(display.Text(strings.ToValidUTF8(start, "")), longest)
}

// errorAt adds an event's line, position and key to its fault.
func (r *Rebuilder) errorAt(e *event, fault error) error {
	r.loadImages(e)
	columns := r.feedSide.Columns
	var where, key []string
	for _, column := range r.key {
		if e.HasBefore(column) {
			key = append(key, columns[column].Name+"="+showCell(&columns[column], r.before, column))
		} else if e.HasAfter(column) {
			key = append(key, columns[column].Name+"="+showCell(&columns[column], r.after, column))
		}
	}
	if len(e.Meta.Position) > 0 {
		where = append(where, "position "+display.Text(string(e.Meta.Position)))
	}
	if len(key) > 0 {
		where = append(where, "key "+strings.Join(key, ", "))
	}
	if len(where) > 0 {
		fault = fmt.Errorf("%s: %w", strings.Join(where, ", "), fault)
	}
	return r.plan.Tables[equality.New].ErrorAt(e.Meta.Line, fault)
}
