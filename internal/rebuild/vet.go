package rebuild

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// isDoubted reports whether neither the feed nor the base gives a column a type, which would show an encoded value.
func (r *Rebuilder) isDoubted(place int) bool {
	fed := r.columns[place].fed
	return r.properties.Validator != nil && fed != none && r.Plan.Shape.Before.Columns[place].Kind == table.Text && r.properties.Validator.MayBeEncoded(fed)
}

const mostExamples = 16

// SampleBase reads some values of the doubted columns from a base in a database, of which LoadBase
// may see no row. It follows ReadFeed, and needs the session to itself.
func (r *Rebuilder) SampleBase(ctx context.Context, base *engine.Table) error {
	const rows = 4 * mostExamples
	var places []int
	var list []string
	var columns []*engine.Column
	dialect := base.Session.Dialect()
	for i := range base.Columns {
		place := slices.IndexFunc(r.Plan.Shape.Before.Columns, func(own source.Column) bool { return own.Name == base.Columns[i].Name })
		if place >= 0 && r.isDoubted(place) {
			places = append(places, place)
			list = append(list, fmt.Sprintf("%s AS c%d", dialect.Output(base.Operand(i)), i))
			columns = append(columns, &base.Columns[i])
		}
	}
	if len(places) == 0 {
		return nil
	}
	layout := source.TypedLayout(len(columns))
	row := record.New(&layout)
	return base.Session.Query(ctx, dialect.Traits().Limit(base.Select(list, ""), rows), columns, func(raw []byte) error {
		row.Load(raw)
		for i, place := range places {
			text, _ := untagged(&columns[i].Column, row, i)
			r.columns[place].addExample(text)
		}
		return nil
	})
}

// takeExamples is for a block of the base's rows.
func (r *Rebuilder) takeExamples(block []byte) {
	var rows record.Scanner
	for place := range r.columns {
		own := &r.columns[place]
		if len(own.examples) > 0 || !r.isDoubted(place) {
			continue
		}
		for rows.Reset(block); len(own.examples) < mostExamples && rows.Next(r.older); {
			text, _ := untagged(&r.Plan.Shape.Before.Columns[place], r.older, place)
			own.addExample(text)
		}
	}
}

func (c *column) addExample(text []byte) {
	if len(text) > 0 && len(c.examples) < mostExamples {
		c.examples = append(c.examples, bytes.Clone(text))
	}
}

// vet fails if a cell seems to be encoded, going by the one that it replaces or, without one, by all the examples.
func (m *merger) vet(place int, replaced *record.Record) error {
	if m.properties.Validator == nil {
		return nil
	}
	shape := &m.Plan.Shape
	own := &m.columns[place]
	sent, _ := untagged(&shape.After.Columns[own.fed], m.after, own.fed)
	if replaced != nil {
		if stored, _ := untagged(&shape.Before.Columns[place], replaced, place); len(stored) > 0 {
			return m.properties.Validator.Validate(own.fed, stored, sent)
		}
	}
	passes := func(example []byte) bool { return m.properties.Validator.Validate(own.fed, example, sent) == nil }
	if len(own.examples) == 0 || slices.ContainsFunc(own.examples, passes) {
		return nil
	}
	return m.properties.Validator.Validate(own.fed, own.examples[0], sent)
}
