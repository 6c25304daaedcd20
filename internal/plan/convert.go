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
	// number is a buffer for restyleNumberText.
	number []byte
}

func (s *styler) newConverter() converter {
	return converter{styler: s, Incoming: &stream.NewRows(&s.Comparison.Shape).After, values: value.Converter{Zone: s.Equality.Timezone}}
}

func (c *converter) storesEmptyAsNull(index int) bool {
	cell := c.Comparison.Shape.After.Cells[c.Columns[index].SourceIndex]
	return !c.Target.IsStyled && (c.Comparison.Tables[equality.New].NullIsEmptyIn(cell) || c.Info.NullIsEmptyIn(index))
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
	var err error
	if column.Array || column.Kind == table.JSON {
		kind, text, err = c.convertArray(column, kind, text)
		if err != nil {
			return mapping.Null, err
		}
	}
	wanted, isRequired := wantedBy(column, kind)
	if c.Equality.Trim && wanted != table.Text {
		text = bytes.TrimSpace(text)
	}
	rejectsEmpty := isRequired && wanted != table.Text
	if isNull || len(text) == 0 && (rejectsEmpty || c.storesEmptyAsNull(index)) {
		return mapping.Null, nil
	}
	switch {
	case c.Target.IsStyled:
		return c.cellForFile(index, kind, text)
	case wanted == table.Text && !column.Mixed:
		return mapping.Cell{Text: text, Set: true}, nil
	case wanted == table.Text || wanted == kind:
		if isRequired {
			kind = wanted
		}
		return c.newCell(column, kind, text), nil
	}
	converted, err := c.convertKind(column, wanted, kind, text)
	switch {
	case err == nil:
		return c.newCell(column, wanted, converted), nil
	case isRequired || errors.Is(err, value.ErrPoint) || errors.Is(err, value.ErrComma):
		return mapping.Null, fmt.Errorf("%s %w", showText(text), explainConversion(err, column, wanted, text))
	}
	// A Mixed column takes the value as it came.
	return c.newCell(column, kind, text), nil
}

func (c *converter) convertArray(column *mapping.Column, kind table.Kind, text []byte) (table.Kind, []byte, error) {
	after := &c.Comparison.Shape.After
	kind, converted, err := column.ConvertArray(&after.Columns[after.Cells[column.SourceIndex]], kind, text)
	if err != nil {
		return kind, nil, fmt.Errorf("%s %w, %s; correct the value, or change the column to jsonb", showText(text), err, column.Declared)
	}
	return kind, converted, nil
}

// convertKind turns a value into the kind that a column wants. Text is read in the source's style.
func (c *converter) convertKind(column *mapping.Column, wanted, kind table.Kind, text []byte) ([]byte, error) {
	style := value.Style{Decimal: value.DecimalPoint}
	if kind == table.Text {
		style = c.Comparison.Shape.After.Style(column.SourceIndex)
	}
	if column.Kind == table.Integer && style.Decimal == value.AnyMark && hasAmbiguousFraction(text) {
		return nil, value.ErrPoint
	}
	converted, err := c.values.Convert(wanted, kind, text, style)
	if err == nil && wanted == table.Float && column.Size == 32 && kind != table.Float {
		converted = value.AsSingle(converted)
	}
	return converted, err
}

// newCell copies a value into the arena, with the options for zero dates and --time-precision applied.
func (c *converter) newCell(column *mapping.Column, kind table.Kind, text []byte) mapping.Cell {
	if c.Equality.ZeroDatesAreNull && value.Family(kind) == table.Timestamp && value.IsZeroDate(value.AppendCanonical(nil, kind, text)) {
		return mapping.Null
	}
	cell := mapping.CellOf(&c.arena, &column.Column, kind, text)
	hasSeconds := kind == table.Time || kind == table.Timestamp || kind == table.Instant
	if hasSeconds && c.Equality.TimePrecision > 0 {
		cell.Text = value.CutFraction(cell.Text, value.SecondDigits(c.Equality.TimePrecision))
	}
	return cell
}

// asStored returns a converted cell as the target would give it back, since that is what it will be compared with.
// A Mixed column outside the key may store a value as another kind. A cell that does not fit stays as it is, and
// fails when it is written.
func (c *converter) asStored(index int, cell mapping.Cell) mapping.Cell {
	column := &c.Columns[index]
	if !cell.Set || !column.Mixed || column.IsKey {
		return cell
	}
	start := len(c.arena)
	if fitted, err := c.Target.Storage.Fit(c.arena, &column.Column, cell.Text); err == nil {
		c.arena = fitted
		cell.Text = fitted[start:]
	}
	return cell
}

// showText formats one of the source's values for a message.
func showText(text []byte) string {
	return mapping.Cell{Text: text, Set: true}.Show(&mapping.PlainColumn)
}

// hasAmbiguousFraction is true of text such as 1.500, which is a whole number only if its point separates thousands.
func hasAmbiguousFraction(text []byte) bool {
	return value.HasAmbiguousPoint(text) && !bytes.Contains(text, []byte(".000"))
}

// wantedBy returns the kind that a column takes a value of some kind as, and whether it takes no other.
func wantedBy(c *mapping.Column, kind table.Kind) (wanted table.Kind, isRequired bool) {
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

// explainConversion says why a value cannot be turned into a column's kind.
func explainConversion(err error, column *mapping.Column, kind table.Kind, text []byte) error {
	switch {
	case !errors.Is(err, value.ErrUnreadable):
		return fmt.Errorf("%w; %s", err, value.Remedy(err))
	case value.Family(kind) == table.Decimal && column.GivenKind != table.Decimal && value.IsAmount(text):
		return fmt.Errorf("is no plain number; if it is an amount, pass --type %s", display.ShellWord(column.Name+"=decimal"))
	case column.Missing:
		return fmt.Errorf("cannot be stored exactly as %s; correct it, name it with --null if it means NULL, or pass --type %s",
			kind, display.ShellWord(column.Name+"=text"))
	}
	return fmt.Errorf("cannot be stored exactly as %s; correct it, name it with --null if it means NULL, or change the column's type", kind)
}
