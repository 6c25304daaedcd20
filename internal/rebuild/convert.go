package rebuild

import (
	"errors"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// converter is the Converter for a base that is only read.
type converter struct {
	shape  *stream.Shape
	image  *record.Record
	values value.Converter
	tagged []byte
}

func newConverter(plan *equality.Plan) *converter {
	return &converter{shape: &plan.Shape, image: plan.NewRecord(equality.New), values: value.Converter{Zone: plan.Shape.Zone}}
}

func (c *converter) Load(image []byte) { c.image.Load(image) }

func (c *converter) baseColumn(column int) *source.Column {
	return &c.shape.Before.Columns[c.shape.Before.Cells[column]]
}

func (c *converter) Cell(column int) (text []byte, null bool, err error) {
	kind, text, null, err := c.typed(column)
	if c.baseColumn(column).Mixed && !null && err == nil {
		c.tagged = source.AppendMixed(c.tagged[:0], kind, text)
		text = c.tagged
	}
	return text, null, err
}

// typed is Cell with the value's kind in place of a tag. It fails rather than round. A Mixed
// column takes text as a number only if that changes no character, so that 007 stays text.
func (c *converter) typed(column int) (kind table.Kind, text []byte, null bool, err error) {
	base := c.baseColumn(column)
	sent := &c.shape.After.Columns[column]
	text, null = c.image.Cell(column)
	if null {
		return table.Text, nil, true, nil
	}
	kind = sent.Kind
	if sent.Mixed {
		kind, text = source.CutMixed(text)
	}
	kind, text, err = base.ConvertArray(sent, kind, text)
	if err != nil {
		return kind, nil, false, fmt.Errorf("%s %w in the base; correct it", showCell(sent, c.image, column), err)
	}
	switch {
	case len(text) == 0:
		return kind, text, c.shape.After.Layout.NullIsEmpty || base.Kind != table.Text && !base.Mixed, nil
	case base.Kind == kind, base.Kind == table.Text, base.Mixed && (kind != table.Text || sent.Mixed || value.Family(base.Kind) != table.Decimal):
		return kind, text, false, nil
	}
	style := value.Style{Decimal: value.DecimalPoint}
	if kind == table.Text {
		style = c.shape.After.Style(column)
	}
	converted, err := c.values.Convert(base.Kind, kind, text, style)
	switch {
	case err == nil && (!base.Mixed || string(converted) == string(text)):
		return base.Kind, converted, false, nil
	case base.Mixed:
		return kind, text, false, nil
	case errors.Is(err, value.ErrUnreadable):
		err = fmt.Errorf("is no %s, as the base has there; correct it, or name it with --null if it means NULL", base.Kind)
	default:
		err = fmt.Errorf("%w; %s", err, value.Remedy(err))
	}
	return kind, nil, false, fmt.Errorf("%s %w", showCell(sent, c.image, column), err)
}
