package source

import (
	"bytes"

	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// MeetsArray reports whether exactly one of two columns is an SQL array, and the other may hold JSON.
func (c *Column) MeetsArray(other *Column) bool {
	if other.Array {
		c, other = other, c
	}
	return c.Array && !other.Array && (other.Kind == table.JSON || other.Mixed || other.Untyped)
}

// ConvertArray converts a cell of the column from for storing in c: JSON to an array literal if c is an array, and an
// array literal to JSON if c holds JSON. It returns any other cell unchanged.
func (c *Column) ConvertArray(from *Column, kind table.Kind, text []byte) (table.Kind, []byte, error) {
	if !c.MeetsArray(from) || len(text) == 0 {
		return kind, text, nil
	}
	isDocument := kind == table.JSON || bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) && !value.HasBounds(text)
	switch {
	case c.Array && isDocument:
		literal, err := value.JSONToArray(text, c.Element)
		return table.Text, literal, err
	case from.Array && kind == table.Text && c.Kind == table.JSON:
		return table.JSON, value.ArrayToJSON(text, from.Element), nil
	}
	return kind, text, nil
}
