package plan

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// digester computes row digests. It belongs to one goroutine.
type digester struct{ joined, canonical, fitted []byte }

func (g *digester) appendDigest(dst []byte, m *mapping.Mapping, row []mapping.Cell) []byte {
	g.joined = g.joined[:0]
	for _, index := range m.DigestColumns {
		g.add(m, &m.Columns[index].Column, row[index])
	}
	return g.appendSum(dst)
}

func (g *digester) add(m *mapping.Mapping, column *engine.Column, c mapping.Cell) {
	switch {
	case !c.Set || column.Kind == table.Text && !column.Mixed:
	case column.Mixed:
		g.canonical = g.appendMixed(g.canonical[:0], m, column, c.Text)
		c.Text = g.canonical
	default:
		g.canonical = value.AppendCanonical(g.canonical[:0], column.Kind, c.Text)
		c.Text = g.canonical
	}
	g.joined = engine.AppendCell(g.joined, c.Text, !c.Set)
}

// addFields adds cells of a row without quotes, up to the first that is None, and returns how many.
func (g *digester) addFields(row record.AllFields, cells []int) (count int) {
	joined := g.joined
	for _, cell := range cells {
		if cell == mapping.None {
			break
		}
		text := row.At(cell)
		joined = engine.AppendCell(joined, text, len(text) == 0)
		count++
	}
	g.joined = joined
	return count
}

func (g *digester) appendSum(dst []byte) []byte {
	sum := sha256.Sum256(g.joined)
	return hex.AppendEncode(dst, sum[:mapping.DigestDigits/2])
}

// appendMixed goes by what the column would store, with a letter for a number, binary data or text.
func (g *digester) appendMixed(dst []byte, m *mapping.Mapping, column *engine.Column, tagged []byte) []byte {
	if fitted, err := m.Target.Storage.Fit(g.fitted[:0], column, tagged); err == nil {
		g.fitted = fitted
		tagged = fitted
	}
	kind, text := source.CutMixed(tagged)
	switch {
	case engine.IsNumber(kind):
		return value.AppendCanonical(append(dst, 'n'), kind, text)
	case kind == table.Binary:
		return append(append(dst, 'b'), text...)
	default:
		return append(append(dst, 't'), text...)
	}
}

// NewDigestAppender gives each source row the digest that it would have in the target.
func (p *Planner) NewDigestAppender() source.Appender {
	m := p.mapping
	c := p.styler.newConverter()
	var g digester
	copies := make([]int, len(m.DigestColumns))
	for i, index := range m.DigestColumns {
		copies[i] = m.Columns[index].CopiedFrom
	}
	layout := m.Comparison.Shape.After.Layout
	return func(dst []byte, from *record.Record) []byte {
		c.arena = c.arena[:0]
		g.joined = g.joined[:0]
		loaded := false
		isMinimal := layout.IsMinimal(from.Raw)
		for i := 0; i < len(copies); i++ {
			cell := copies[i]
			if cell != mapping.None && isMinimal {
				i += g.addFields(from.AllFields(), copies[i:]) - 1
				continue
			}
			if cell != mapping.None {
				text, isNull := from.Cell(cell)
				stored := c.copied(m.DigestColumns[i], text, isNull)
				g.joined = engine.AppendCell(g.joined, stored.Text, !stored.Set)
				continue
			}
			if !loaded {
				c.Incoming.Load(from.Raw)
				loaded = true
			}
			converted, err := c.convert(m.DigestColumns[i])
			if err != nil {
				// No digest is like this, so the whole row is compared.
				return append(dst, "unreadable"...)
			}
			g.add(m, &m.Columns[m.DigestColumns[i]].Column, converted)
		}
		return g.appendSum(dst)
	}
}
