// Package jsonwrite appends a table's values as JSON.
package jsonwrite

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rowdrift/rowdrift/table"
)

// AppendString quotes valid UTF-8. It differs from jsontext.AppendQuote in writing a backspace and
// a form feed as \u0008 and \u000c. Those bytes are part of the canonical form of an array, and of outputs.
func AppendString(dst, text []byte) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	start := 0
	for i, b := range text {
		if b >= ' ' && b != '"' && b != '\\' {
			continue
		}
		dst = append(dst, text[start:i]...)
		start = i + 1
		switch b {
		case '"', '\\':
			dst = append(dst, '\\', b)
		case '\n':
			dst = append(dst, `\n`...)
		case '\r':
			dst = append(dst, `\r`...)
		case '\t':
			dst = append(dst, `\t`...)
		default:
			dst = append(dst, '\\', 'u', '0', '0', hex[b>>4], hex[b&0xf])
		}
	}
	return append(append(dst, text[start:]...), '"')
}

// verbatim makes jsontext.AppendFormat remove white space and change nothing else.
var verbatim = []jsontext.Options{jsontext.PreserveRawStrings(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// AppendValue writes a value without quotes only if every JSON reader gets it back exactly.
// So the Integer 7 is written as 7, but the Decimal 1.50 and integers beyond 2^53 become strings.
// A JSON document is embedded only if it is an object or an array. The document null is thus
// written as "null", and cannot be taken for SQL's NULL.
func AppendValue(dst []byte, kind table.Kind, text []byte) []byte {
	const largestSafeInteger = "9007199254740992"
	bare := false
	switch kind {
	case table.Boolean:
		bare = string(text) == "true" || string(text) == "false"
	case table.Integer:
		bare = IsIntegerUpTo(text, largestSafeInteger)
	case table.Float:
		bare = isNumber(text)
	case table.JSON:
		if top := jsontext.Value(text).Kind(); top == '{' || top == '[' {
			if compact, err := jsontext.AppendFormat(dst, text, verbatim...); err == nil {
				return compact
			}
		}
	}
	if bare {
		return append(dst, text...)
	}
	return AppendString(dst, text)
}

// IsIntegerUpTo reports whether an integer is a JSON number whose magnitude is at most largest.
func IsIntegerUpTo(text []byte, largest string) bool {
	digits := bytes.TrimPrefix(text, []byte("-"))
	return (len(digits) < len(largest) || len(digits) == len(largest) && string(digits) <= largest) && isNumber(text)
}

func isNumber(text []byte) bool {
	isDigit := func(b byte) bool { return b >= '0' && b <= '9' }
	return len(text) > 0 && (text[0] == '-' || isDigit(text[0])) && isDigit(text[len(text)-1]) && jsontext.Value(text).IsValid()
}
