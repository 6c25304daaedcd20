package plan

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// converter turns the source's cells into the target's. It belongs to one goroutine.
type converter struct {
	*styler
	// Incoming is the source's row.
	Incoming *stream.Row
	values   value.Converter
	// arena holds the cells that were made for the current key.
	arena []byte
}

func (s *styler) newConverter() converter {
	return converter{styler: s, Incoming: &stream.NewRows(&s.Comparison.Shape).After, values: value.Converter{Zone: s.Equality.Timezone}}
}

func (c *converter) storesEmptyAsNull(index int) bool {
	cell := c.Comparison.Shape.After.Cells[c.Columns[index].SourceIndex]
	return !c.Target.IsFile && (c.Comparison.Tables[equality.New].NullIsEmptyIn(cell) || c.Info.NullIsEmptyIn(index))
}

// copied is convert for a column that takes the source's text as it is.
func (c *converter) copied(index int, text []byte, isNull bool) mapping.Cell {
	if isNull || len(text) == 0 && c.storesEmptyAsNull(index) {
		return mapping.Null
	}
	return mapping.Cell{Text: text, Set: true}
}

// convert returns the incoming row's value for a column. It never rounds.
func (c *converter) convert(index int) (mapping.Cell, error) {
	column := &c.Columns[index]
	kind, text, isNull := c.Incoming.Typed(column.SourceIndex)
	if column.CopiedFrom != mapping.None || c.written[index].verbatim {
		return c.copied(index, text, isNull), nil
	}
	if column.Array || column.Kind == table.JSON {
		after := &c.Comparison.Shape.After
		sent := mapping.Cell{Text: text, Set: true}
		var err error
		if kind, text, err = column.ConvertArray(&after.Columns[after.Cells[column.SourceIndex]], kind, text); err != nil {
			return mapping.Null, fmt.Errorf("%s %w, %s; correct the value, or change the column to jsonb", sent.Show(&mapping.PlainColumn), err, column.Declared)
		}
	}
	wanted, must := wantedBy(column, kind)
	if c.Equality.Trim && wanted != table.Text {
		text = bytes.TrimSpace(text)
	}
	switch {
	case isNull, len(text) == 0 && (must && wanted != table.Text || c.storesEmptyAsNull(index)):
		return mapping.Null, nil
	case c.Target.IsFile:
		return c.cellForFile(index, kind, text)
	case wanted == table.Text && !column.Mixed:
		return mapping.Cell{Text: text, Set: true}, nil
	case wanted != kind && wanted != table.Text:
		style := value.Style{Decimal: value.DecimalPoint}
		if kind == table.Text {
			style = c.Comparison.Shape.After.Style(column.SourceIndex)
		}
		converted, err := c.values.Convert(wanted, kind, text, style)
		if column.Kind == table.Integer && style.Decimal == value.AnyMark && hasAmbiguousFraction(text) {
			err = value.ErrPoint
		}
		if err == nil && wanted == table.Float && column.Size == 32 && kind != table.Float {
			converted = value.AsSingle(converted)
		}
		if err == nil {
			kind = wanted
			text = converted
		} else if must || errors.Is(err, value.ErrPoint) || errors.Is(err, value.ErrComma) {
			return mapping.Null, fmt.Errorf("%s %w", mapping.Cell{Text: text, Set: true}.Show(&mapping.PlainColumn), explainUnread(err, column, wanted))
		}
	case must:
		kind = wanted
	}
	if value.Family(kind) == table.Timestamp && c.Equality.ZeroDatesAreNull && value.IsZeroDate(value.AppendCanonical(nil, kind, text)) {
		return mapping.Null, nil
	}
	made := mapping.CellOf(&c.arena, &column.Column, kind, text)
	if precision := c.Equality.TimePrecision; precision > 0 && (kind == table.Time || kind == table.Timestamp || kind == table.Instant) {
		made.Text = value.CutFraction(made.Text, value.SecondDigits(precision))
	}
	return made, nil
}

// hasAmbiguousFraction is true of text such as 1.500, which is a whole number only if its point separates thousands.
func hasAmbiguousFraction(text []byte) bool {
	return value.HasAmbiguousPoint(text) && !bytes.Contains(text, []byte(".000"))
}

// wantedBy returns the kind that a column takes a value of some kind as, and whether it takes no other.
func wantedBy(c *mapping.Column, kind table.Kind) (wanted table.Kind, must bool) {
	switch {
	case !c.Mixed:
		return c.Kind, true
	case c.HasGivenKind:
		return c.GivenKind, true
	case kind == table.Text:
		return c.ReadsTextAs(), false
	}
	return kind, false
}

// explainUnread says why a value cannot be turned into a column's kind.
func explainUnread(err error, column *mapping.Column, kind table.Kind) error {
	switch {
	case !errors.Is(err, value.ErrUnreadable):
		return fmt.Errorf("%w; %s", err, value.Remedy(err))
	case column.Missing:
		return fmt.Errorf("cannot be stored exactly as %s; correct it, name it with --null if it means NULL, or pass --type %s",
			kind, display.ShellWord(column.Name+"=text"))
	}
	return fmt.Errorf("cannot be stored exactly as %s; correct it, name it with --null if it means NULL, or change the column's type", kind)
}
