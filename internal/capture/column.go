package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

const (
	defaultOverlap = time.Minute
	// furthestZone is how far ahead of UTC a clock can be.
	furthestZone = 14 * time.Hour
	momentLayout = "2006-01-02 15:04:05.999999999"
)

// cursor is --by column. Its position is the column's highest value.
type cursor struct {
	name, overlap string
}

func newColumn(job *Job) (method, error) {
	_, name, _ := strings.Cut(job.By, ":")
	if name == "" {
		return nil, errors.New("--by column needs a name, as in --by column:updated_at")
	}
	job.Options.ByColumn = name
	c := cursor{name, job.Overlap}
	if _, isDuration := c.overlapOfTime(); !isDuration && c.overlapOfNumber() == nil {
		return nil, fmt.Errorf("--overlap %q is not a span; give a duration such as 5m or 2h, or a number for a counter", c.overlap)
	}
	return watermark{strategy: byColumn, window: c.window}, nil
}

func (c cursor) overlapOfTime() (time.Duration, bool) {
	span, err := time.ParseDuration(cmp.Or(c.overlap, defaultOverlap.String()))
	return span, err == nil && span >= 0
}

func (c cursor) overlapOfNumber() *big.Rat {
	if span := parseNumber(cmp.Or(c.overlap, "0")); span != nil && span.Sign() >= 0 {
		return span
	}
	return nil
}

// parseNumber returns nil for anything but a decimal number.
func parseNumber(text string) *big.Rat {
	if strings.Trim(text, "0123456789.-+eE") != "" {
		return nil
	}
	number, _ := new(big.Rat).SetString(text)
	return number
}

func (c cursor) window(ctx context.Context, t *engine.Table, previous string) (window engine.Window, err error) {
	column, isTime, err := c.find(ctx, t)
	if err != nil {
		return window, err
	}
	bounded := c.numberBound
	if isTime {
		bounded = c.timeBound
	}
	next, lowest, err := bounded(ctx, t, column, previous)
	switch window.Next = next; {
	case err != nil || previous == "":
	case lowest == "":
		window.Reason = fmt.Sprintf("column %q has gone back from %s", column.Name, previous)
	default:
		// Rows that tie with the position may have been committed since, and NULL says nothing of when.
		if window.Condition = column.SQL + " >= " + lowest; !column.NotNull {
			window.Condition = "(" + window.Condition + " OR " + column.SQL + " IS NULL)"
		}
	}
	return window, err
}

// find returns the column as something that rises, and whether that is a time or else a number.
func (c cursor) find(ctx context.Context, t *engine.Table) (_ engine.Operand, isTime bool, err error) {
	names := source.Names(t.Info().Columns)
	place := source.FindName(c.name, names)
	if place < 0 {
		return engine.Operand{}, false, fmt.Errorf("it has no column %q for --by; %s", c.name, display.Suggest(c.name, names))
	}
	column := t.Operand(place)
	isTime = value.Family(column.Kind) == table.Timestamp
	orderer, ok := t.Session.Dialect().(engine.Orderer)
	if !ok || !column.Mixed {
		if !isTime && (!engine.IsNumber(column.Kind) || column.Kind == table.Boolean) {
			err = fmt.Errorf("its column %q has the type %s; give --by column one that holds times or numbers", column.Name, column.Declared)
		}
		return column, isTime, err
	}
	// Only the cells can tell what such a column holds.
	sample, err := highest(ctx, t, column, "")
	plain := &engine.Column{Column: source.Column{Name: column.Name, Kind: table.Decimal}}
	if _, isDuration := c.overlapOfTime(); parseNumber(sample) != nil || sample == "" && !isDuration {
		return engine.Operand{Column: plain, SQL: orderer.AsNumber(column)}, false, err
	}
	if _, unreadable := value.ParseTime([]byte(sample)); sample != "" && unreadable != nil {
		err = fmt.Errorf("its column %q holds %q; give --by column one that holds times or numbers", column.Name, display.Cut(sample, 40))
	}
	plain.Kind = table.Timestamp
	return engine.Operand{Column: plain, SQL: orderer.AsMoment(column)}, true, err
}

// highest returns the column's greatest value among the rows that pass a condition, or nothing.
func highest(ctx context.Context, t *engine.Table, column engine.Operand, condition string) (found string, err error) {
	layout := source.TypedLayout(1)
	row, output := record.New(&layout), t.Session.Dialect().Output(engine.Operand{Column: column.Column, SQL: "MAX(" + column.SQL + ")"})
	err = t.Session.Query(ctx, t.Select([]string{output}, condition), []*engine.Column{column.Column}, func(raw []byte) error {
		row.Load(raw)
		text, isNull := row.Cell(0)
		if column.Mixed && !isNull {
			_, text = source.CutMixed(text)
		}
		found = string(text)
		return nil
	})
	return found, err
}

// numberBound returns the next position, and the least value to read as SQL. That is
// empty if the column no longer reaches it, as after a restore.
func (c cursor) numberBound(ctx context.Context, t *engine.Table, column engine.Operand, previous string) (next, lowest string, err error) {
	overlap := c.overlapOfNumber()
	if overlap == nil {
		return "", "", fmt.Errorf("its column %q holds numbers; give --overlap a number, not %s", column.Name, c.overlap)
	}
	next, err = highest(ctx, t, column, "")
	from, to := parseNumber(previous), parseNumber(next)
	if to == nil {
		return "", "", err
	}
	if from != nil && from.Sub(from, overlap).Cmp(to) <= 0 {
		digits, _ := from.FloatPrec()
		lowest = from.FloatString(digits)
	}
	return next, lowest, err
}

// timeBound is numberBound for times. One that is in the future does not become the
// position, which would hide every change until then.
func (c cursor) timeBound(ctx context.Context, t *engine.Table, column engine.Operand, previous string) (next, lowest string, err error) {
	overlap, ok := c.overlapOfTime()
	if !ok {
		return "", "", fmt.Errorf("its column %q holds times; give --overlap a unit, as in %ss", column.Name, c.overlap)
	}
	now, layout := time.Now().UTC().Truncate(time.Second).Add(time.Second), momentLayout
	if column.Kind != table.Instant {
		now = now.Add(furthestZone)
	}
	if column.Kind == table.Date {
		layout = time.DateOnly
	}
	moment := t.Session.Dialect().Traits().Moment
	next, err = highest(ctx, t, column, column.SQL+" <= "+moment(now.Format(layout)))
	to, unreadable := value.ParseTime([]byte(next))
	if unreadable != nil {
		return "", "", err
	}
	if from, unreadable := value.ParseTime([]byte(previous)); unreadable == nil && !from.Add(-overlap).After(to) {
		// The position may have been rounded up from what the server compares, by less than a step.
		// The first day of year 1 often stands for "never", and engines know no day before it.
		if from = from.Add(-overlap - column.Step); from.Before(time.Time{}) {
			from = time.Time{}
		}
		lowest = moment(from.Format(layout))
	}
	return to.Format(momentLayout), lowest, err
}
