package source

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding"
)

// Charset is how a text file stores its characters. The zero value is UTF-8 without a byte-order mark.
type Charset struct {
	// Name is for messages.
	Name string
	// BOM is the bytes of the byte-order mark that the file starts with, if any.
	BOM string
	// Encoding is nil for UTF-8.
	Encoding encoding.Encoding
}

// CanHold reports whether text is read back the same from a file in this charset.
func (c *Charset) CanHold(text []byte) bool {
	if c.Encoding == nil || !slices.ContainsFunc(text, func(b byte) bool { return b >= utf8.RuneSelf }) {
		return true
	}
	encoded, err := c.Encoding.NewEncoder().Bytes(text)
	if err != nil {
		return false
	}
	decoded, err := c.Encoding.NewDecoder().Bytes(encoded)
	return err == nil && bytes.Equal(decoded, text)
}
