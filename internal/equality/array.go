package equality

import (
	"bytes"

	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// arrayKey returns the canonical form of a cell under an asArray rule. The result is in *scratch.
func (r *rule) arrayKey(side Side, c cell, scratch *[]byte) (text []byte, null bool) {
	if c.null || len(c.text) == 0 {
		return nil, true
	}
	if own := r.sides[side]; own.Kind == table.JSON && own.Storage != source.AsGiven {
		// SQLite keeps a document as text.
		c.kind = table.JSON
	}
	element := max(r.sides[Old].Element, r.sides[New].Element)
	text, ok := value.AppendCanonicalArray((*scratch)[:0], c.kind, c.text, element)
	if !ok {
		text = append(append(text, otherKindTag), c.text...)
	}
	*scratch = text
	return text, false
}

func (m *Matcher) equalArrays(r *rule, cells [2]cell) bool {
	isText := max(cells[Old].kind, cells[New].kind, r.sides[Old].Kind, r.sides[New].Kind) == table.Text
	if isText && m.equalText(r, cells) {
		return true
	}
	older, oldNull := r.arrayKey(Old, cells[Old], &m.scratch[Old])
	newer, newNull := r.arrayKey(New, cells[New], &m.scratch[New])
	return oldNull == newNull && bytes.Equal(older, newer)
}
