package decide

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// digester computes row digests. It belongs to one goroutine.
type digester struct{ joined, canonical, fitted []byte }

func (g *digester) appendDigest(dst []byte, d *Decisions, row []layout.Cell) []byte {
	g.joined = g.joined[:0]
	for _, place := range d.Covered {
		g.add(d, &d.Columns[place].Column, row[place])
	}
	return g.appendSum(dst)
}

func (g *digester) add(d *Decisions, column *engine.Column, c layout.Cell) {
	switch {
	case !c.Set || column.Kind == table.Text && !column.Mixed:
	case column.Mixed:
		g.canonical = g.appendMixed(g.canonical[:0], d, column, c.Text)
		c.Text = g.canonical
	default:
		g.canonical = value.AppendCanonical(g.canonical[:0], column.Kind, c.Text)
		c.Text = g.canonical
	}
	g.joined = engine.AppendCell(g.joined, c.Text, !c.Set)
}

func (g *digester) appendSum(dst []byte) []byte {
	sum := sha256.Sum256(g.joined)
	return hex.AppendEncode(dst, sum[:layout.DigestDigits/2])
}

// appendMixed goes by what the column would store, and marks which of its three classes that is.
func (g *digester) appendMixed(dst []byte, d *Decisions, column *engine.Column, tagged []byte) []byte {
	if fitted, err := d.fit(g.fitted[:0], column, tagged); err == nil {
		g.fitted = fitted
		tagged = fitted
	}
	switch kind, text := source.CutMixed(tagged); {
	case engine.IsNumber(kind):
		return value.AppendCanonical(append(dst, 'n'), kind, text)
	case kind == table.Binary:
		return append(append(dst, 'b'), text...)
	default:
		return append(append(dst, 't'), text...)
	}
}

// NewDigestAppender gives each source row the digest that it would have in the target.
func (d *Decisions) NewDigestAppender() source.Appender {
	c := d.newConverter()
	var g digester
	copies := make([]int, len(d.Covered))
	for i, place := range d.Covered {
		copies[i] = d.Columns[place].Copies
	}
	return func(dst []byte, from *record.Record) []byte {
		c.arena = c.arena[:0]
		g.joined = g.joined[:0]
		loaded := false
		for i, cell := range copies {
			if cell != layout.None {
				text, isNull := from.Cell(cell)
				stored := c.copied(d.Covered[i], text, isNull)
				g.joined = engine.AppendCell(g.joined, stored.Text, !stored.Set)
				continue
			}
			if !loaded {
				c.Incoming.Load(from.Raw)
				loaded = true
			}
			converted, err := c.convert(d.Covered[i])
			if err != nil {
				// No digest is like this, so the row gets a closer look.
				return append(dst, "unreadable"...)
			}
			g.add(d, &d.Columns[d.Covered[i]].Column, converted)
		}
		return g.appendSum(dst)
	}
}
