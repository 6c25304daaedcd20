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

// mayBeEncoded reports whether neither the feed nor the base gives a column a type. A type would
// show that 20454 is an encoded date; without one, only the base's values can.
func (r *Rebuilder) mayBeEncoded(index int) bool {
	feedIndex := r.columns[index].feedIndex
	return r.properties.Validator != nil && feedIndex != none && r.baseSide.Columns[index].Kind == table.Text && r.properties.Validator.MayBeEncoded(feedIndex)
}

const maxSamples = 16

// SampleBase reads a few values of each column that may be encoded. It is for a base in a database,
// of which LoadBase may see no row. It follows ReadFeed, and needs the session to itself.
func (r *Rebuilder) SampleBase(ctx context.Context, base *engine.Table) error {
	const rows = 4 * maxSamples
	var indexes []int
	var list []string
	var columns []*engine.Column
	dialect := base.Session.Dialect()
	for i := range base.Columns {
		index := slices.IndexFunc(r.baseSide.Columns, func(column source.Column) bool { return column.Name == base.Columns[i].Name })
		if index >= 0 && r.mayBeEncoded(index) {
			indexes = append(indexes, index)
			list = append(list, fmt.Sprintf("%s AS c%d", dialect.Output(base.Operand(i)), i))
			columns = append(columns, &base.Columns[i])
		}
	}
	if len(indexes) == 0 {
		return nil
	}
	layout := source.TypedLayout(len(columns))
	row := record.New(&layout)
	return base.Session.Query(ctx, dialect.Traits().Limit(base.Select(list, ""), rows), columns, func(raw []byte) error {
		row.Load(raw)
		for i, index := range indexes {
			text, _ := cellText(&columns[i].Column, row, i)
			r.columns[index].addSample(text)
		}
		return nil
	})
}

// takeSamples is SampleBase for a block of rows that is being read anyway.
func (r *Rebuilder) takeSamples(block []byte) {
	var rows record.Scanner
	for index := range r.columns {
		column := &r.columns[index]
		if len(column.samples) > 0 || !r.mayBeEncoded(index) {
			continue
		}
		rows.Reset(block)
		for len(column.samples) < maxSamples && rows.Next(r.baseRow) {
			text, _ := cellText(&r.baseSide.Columns[index], r.baseRow, index)
			column.addSample(text)
		}
	}
}

func (c *column) addSample(text []byte) {
	if len(text) > 0 && len(c.samples) < maxSamples {
		c.samples = append(c.samples, bytes.Clone(text))
	}
}

// validate fails if a cell that was sent looks encoded beside the one that it replaces or,
// without one, beside every sample.
func (m *merger) validate(index int, replaced *record.Record) error {
	if m.properties.Validator == nil {
		return nil
	}
	column := &m.columns[index]
	sent, _ := cellText(&m.feedSide.Columns[column.feedIndex], m.after, column.feedIndex)
	if replaced != nil {
		if stored, _ := cellText(&m.baseSide.Columns[index], replaced, index); len(stored) > 0 {
			return m.properties.Validator.Validate(column.feedIndex, stored, sent)
		}
	}
	passes := func(sample []byte) bool {
		return m.properties.Validator.Validate(column.feedIndex, sample, sent) == nil
	}
	if len(column.samples) == 0 || slices.ContainsFunc(column.samples, passes) {
		return nil
	}
	return m.properties.Validator.Validate(column.feedIndex, column.samples[0], sent)
}
