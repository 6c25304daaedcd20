// Package jsontext appends values as JSON. Unlike encoding/json it allocates nothing.
package jsontext

import (
	"bytes"
	"encoding/json"

	"github.com/rowdrift/rowdrift/table"
)

// AppendString quotes valid UTF-8.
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

// AppendValue writes a value bare only where every reader gets it back exactly,
// and otherwise as a string of its spelling. Of JSON documents only objects and
// arrays are embedded, so null is always SQL's NULL and a string always a spelling.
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
		if start := bytes.TrimLeft(text, " \t\r\n"); len(start) > 0 && (start[0] == '{' || start[0] == '[') && json.Valid(text) {
			return appendCompact(dst, text)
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
	return len(text) > 0 && (text[0] == '-' || isDigit(text[0])) && isDigit(text[len(text)-1]) && json.Valid(text)
}

// appendCompact drops the white space between the tokens of a valid document.
func appendCompact(dst, document []byte) []byte {
	inString := false
	escaped := false
	for _, b := range document {
		switch {
		case escaped:
			escaped = false
		case b == '\\':
			escaped = true
		case b == '"':
			inString = !inString
		case b <= ' ' && !inString:
			continue
		}
		dst = append(dst, b)
	}
	return dst
}
