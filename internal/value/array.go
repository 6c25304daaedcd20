package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"unicode/utf8"

	"github.com/rowdrift/rowdrift/internal/jsonwrite"
	"github.com/rowdrift/rowdrift/table"
)

// ErrNoArray is the error for JSON that an array would not give back as it is.
var ErrNoArray = errors.New("is no array of the column's type")

const maxDimensions = 6

// Array is an SQL array, or a part of one. It is read from and written as JSON, or
// as PostgreSQL's literal: ["a","b c",null] is {a,"b c",NULL}.
type Array struct {
	shape arrayShape
	items []Array
	// text is that of an element, without quotes or escapes.
	text []byte
}

type arrayShape uint8

const (
	arrayList arrayShape = iota
	arrayNull
	arrayElement
)

// HasBounds reports whether text is the literal of an array that does not start at 1, as in [0:1]={a,b}.
func HasBounds(text []byte) bool {
	rest := bytes.TrimLeft(text, "[]:-0123456789")
	return bytes.HasPrefix(text, []byte("[")) && bytes.HasPrefix(rest, []byte("={"))
}

// ParseArray reads a literal without bounds.
func ParseArray(literal []byte) (Array, bool) {
	in := cursor(literal)
	array, ok := in.arrayList(1)
	return array, ok && len(in) == 0
}

const arraySpace = " \t\n\r\v\f"

func (c *cursor) arrayList(dimension int) (list Array, ok bool) {
	if dimension > maxDimensions || !c.skip('{') {
		return list, false
	}
	if c.skip('}') {
		return list, true
	}
	for {
		var item Array
		c.skipAny(arraySpace)
		if bytes.HasPrefix(*c, []byte("{")) {
			item, ok = c.arrayList(dimension + 1)
		} else {
			item, ok = c.arrayElement()
		}
		if !ok {
			return list, false
		}
		list.items = append(list.items, item)
		c.skipAny(arraySpace)
		if !c.skip(',') {
			return list, c.skip('}')
		}
	}
}

func (c *cursor) arrayElement() (Array, bool) {
	element := Array{shape: arrayElement}
	if !c.skip('"') {
		end := bytes.IndexAny(*c, `,{}"\`)
		if end <= 0 {
			return element, false
		}
		element.text = bytes.TrimRight((*c)[:end], arraySpace)
		*c = (*c)[end:]
		if bytes.EqualFold(element.text, []byte("NULL")) {
			element.shape = arrayNull
		}
		return element, true
	}
	for !c.skip('"') {
		c.skip('\\')
		if len(*c) == 0 {
			return element, false
		}
		element.text = append(element.text, (*c)[0])
		*c = (*c)[1:]
	}
	return element, true
}

// ParseJSONArray reads a document as an array whose elements are of a kind. It fails for
// one that would come back changed, such as [1] as text, or [[]].
func ParseJSONArray(document []byte, element table.Kind) (Array, bool) {
	document = bytes.TrimSpace(document)
	if !bytes.HasPrefix(document, []byte("[")) {
		return Array{}, false
	}
	return parseJSONList(document, element, 1)
}

func parseJSONList(document []byte, element table.Kind, dimension int) (list Array, ok bool) {
	var items []json.RawMessage
	if dimension > maxDimensions || json.Unmarshal(document, &items) != nil || len(items) == 0 && dimension > 1 {
		return list, false
	}
	for _, raw := range items {
		item := Array{shape: arrayElement, text: raw}
		ok := true
		switch {
		case string(raw) == "null":
			item.shape = arrayNull
		case element == table.JSON:
		case raw[0] == '[':
			item, ok = parseJSONList(raw, element, dimension+1)
		case raw[0] == '"':
			item.text, ok = UnquoteJSON(raw)
		default:
			ok = raw[0] != '{' && Family(element) == table.Decimal
		}
		if !ok {
			return list, false
		}
		list.items = append(list.items, item)
	}
	return list, true
}

// UnquoteJSON returns the text of a JSON string. It fails for half of a surrogate pair.
func UnquoteJSON(quoted []byte) ([]byte, bool) {
	var text string
	if json.Unmarshal(quoted, &text) != nil {
		return nil, false
	}
	unquoted := []byte(text)
	if !bytes.ContainsRune(unquoted, utf8.RuneError) {
		return unquoted, true
	}
	again := jsonwrite.AppendString(nil, unquoted)
	return unquoted, bytes.Equal(AppendCanonical(nil, table.JSON, again), AppendCanonical(nil, table.JSON, quoted))
}

// MapElements replaces the text of each element that is not NULL. It stops at the first error.
func (a *Array) MapElements(replace func(text []byte) ([]byte, error)) (err error) {
	if a.shape == arrayElement {
		a.text, err = replace(a.text)
		return err
	}
	for i := range a.items {
		if err := a.items[i].MapElements(replace); err != nil {
			return err
		}
	}
	return nil
}

// AppendLiteral appends the array as a PostgreSQL literal.
func (a *Array) AppendLiteral(dst []byte) []byte {
	switch {
	case a.shape == arrayNull:
		return append(dst, "NULL"...)
	case a.shape == arrayList:
		return a.appendItems(dst, "{}", (*Array).AppendLiteral)
	case len(a.text) > 0 && !bytes.ContainsAny(a.text, `,{}"\`+arraySpace) && !bytes.EqualFold(a.text, []byte("NULL")):
		return append(dst, a.text...)
	}
	dst = append(dst, '"')
	for _, b := range a.text {
		if b == '"' || b == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, b)
	}
	return append(dst, '"')
}

// AppendJSON appends the array as a JSON document. Its elements must be in the standard form of their kind.
func (a *Array) AppendJSON(dst []byte, element table.Kind) []byte {
	switch {
	case a.shape == arrayNull:
		return append(dst, "null"...)
	case a.shape == arrayList:
		return a.appendItems(dst, "[]", func(item *Array, dst []byte) []byte { return item.AppendJSON(dst, element) })
	case (element == table.JSON || Family(element) == table.Decimal && bytes.IndexAny(a.text, "-0123456789tf") == 0) && json.Valid(a.text):
		return append(dst, a.text...)
	}
	return jsonwrite.AppendString(dst, a.text)
}

func (a *Array) appendItems(dst []byte, brackets string, appendItem func(*Array, []byte) []byte) []byte {
	dst = append(dst, brackets[0])
	for i := range a.items {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendItem(&a.items[i], dst)
	}
	return append(dst, brackets[1])
}

// AppendCanonicalArray appends the form that equal arrays share. A cell of the kind JSON is a
// document, and other text may also be a literal. Elements are compared as values of their kind.
func AppendCanonicalArray(dst []byte, kind table.Kind, text []byte, element table.Kind) ([]byte, bool) {
	array, ok := ParseJSONArray(text, element)
	if !ok && kind != table.JSON {
		array, ok = ParseArray(text)
	}
	if !ok {
		literal := boundedLiteral(kind, text)
		return append(dst, literal...), literal != nil
	}
	// An element that cannot be read equals only the same text.
	_ = array.MapElements(func(text []byte) ([]byte, error) {
		if canonical, err := Read(nil, element, text, Style{Decimal: DecimalPoint}); err == nil {
			return canonical, nil
		}
		return text, nil
	})
	return array.AppendJSON(dst, element), true
}

// boundedLiteral returns the literal with bounds that a cell holds, or nil. In JSON, which has no place for bounds, it is a string.
func boundedLiteral(kind table.Kind, text []byte) []byte {
	if kind == table.JSON {
		text, _ = UnquoteJSON(text)
	}
	if !HasBounds(text) {
		return nil
	}
	return text
}

// JSONToArray returns the literal for a document.
func JSONToArray(document []byte, element table.Kind) ([]byte, error) {
	if literal := boundedLiteral(table.JSON, document); literal != nil {
		return literal, nil
	}
	array, ok := ParseJSONArray(document, element)
	if !ok {
		return nil, ErrNoArray
	}
	err := array.MapElements(func(text []byte) ([]byte, error) { return Parse(nil, element, text, Style{Decimal: DecimalPoint}) })
	if err != nil {
		return nil, ErrNoArray
	}
	return array.AppendLiteral(nil), nil
}

// ArrayToJSON returns the document for a literal.
func ArrayToJSON(literal []byte, element table.Kind) []byte {
	array, ok := ParseArray(literal)
	if !ok {
		return jsonwrite.AppendString(nil, literal)
	}
	_ = array.MapElements(func(text []byte) ([]byte, error) {
		if formatted, err := Parse(nil, element, text, Style{Decimal: DecimalPoint}); err == nil {
			return formatted, nil
		}
		return text, nil
	})
	return array.AppendJSON(nil, element)
}
