package json

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// string reads a string. Its text is valid until the next call.
func (p *parser) string() (text, quoted []byte, err error) {
	start := p.at
	p.at = skipPlain(p.data, start+1)
	text = p.data[start+1 : p.at]
	if p.at < len(p.data) && p.data[p.at] == '\\' {
		for p.text = append(p.text[:0], text...); p.at < len(p.data) && p.data[p.at] == '\\'; {
			if err := p.escape(); err != nil {
				return nil, nil, err
			}
			from := p.at
			p.at = skipPlain(p.data, from)
			p.text = append(p.text, p.data[from:p.at]...)
		}
		text = p.text
	}
	switch {
	case p.at == len(p.data):
		return nil, nil, errCutShort
	case p.data[p.at] != '"':
		return nil, nil, fmt.Errorf("a string holds the control character %s; close the string, or escape the character", p.found())
	}
	p.at++
	return text, p.data[start:p.at], nil
}

func (p *parser) escape() error {
	if p.at+1 == len(p.data) {
		return errCutShort
	}
	if i := strings.IndexByte(`"\/bfnrt`, p.data[p.at+1]); i >= 0 {
		p.text = append(p.text, "\"\\/\b\f\n\r\t"[i])
		p.at += 2
		return nil
	}
	r, ok := p.codeUnit()
	if !ok {
		return errors.New(`a backslash in a string starts no escape; write a backslash as \\`)
	}
	if first := r; utf16.IsSurrogate(first) {
		second, _ := p.codeUnit()
		r = utf16.DecodeRune(first, second)
		if r == utf8.RuneError {
			return fmt.Errorf(`\u%04x is half of a surrogate pair, and no character; repair the string`, first)
		}
	}
	p.text = utf8.AppendRune(p.text, r)
	return nil
}

func (p *parser) codeUnit() (rune, bool) {
	digits, found := bytes.CutPrefix(p.data[p.at:], []byte(`\u`))
	if !found || len(digits) < 4 {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(digits[:4]), 16, 16)
	if err != nil {
		return 0, false
	}
	p.at += len(`\u0000`)
	return rune(unit), true
}

// word reads one of the words, or returns nil.
func (p *parser) word(words ...string) []byte {
	for _, word := range words {
		if rest := p.data[p.at:]; len(rest) >= len(word) && rest[0] == word[0] && string(rest[:len(word)]) == word {
			p.at += len(word)
			return rest[:len(word)]
		}
	}
	return nil
}

func (p *parser) number() ([]byte, error) {
	start := p.at
	p.word("-")
	ok := p.word("0") != nil || p.digits()
	if ok && p.word(".") != nil {
		ok = p.digits()
	}
	if ok && p.word("e+", "e-", "e", "E+", "E-", "E") != nil {
		ok = p.digits()
	}
	if !ok {
		return nil, p.expected("a value")
	}
	return p.data[start:p.at], nil
}

func (p *parser) digits() bool {
	start := p.at
	for p.at < len(p.data) && p.data[p.at]-'0' <= 9 {
		p.at++
	}
	return p.at > start
}

// nested appends a value to p.spelled, without its white space.
func (p *parser) nested(depth int) (err error) {
	var text []byte
	switch b := p.peek(); {
	case (b == '{' || b == '[') && depth > mostDepth:
		return fmt.Errorf("a value is nested deeper than the limit of %d levels; flatten it, or store it as a string", mostDepth)
	case b == '{':
		return p.nestedObject(depth)
	case b == '[':
		return p.nestedMembers('[', ']', func() error { return p.nested(depth + 1) })
	case b == '"':
		_, text, err = p.string()
	default:
		text = p.word("true", "false", "null")
		if text == nil {
			text, err = p.number()
		}
	}
	p.spelled = append(p.spelled, text...)
	return err
}

func (p *parser) nestedMembers(opener, closer byte, read func() error) error {
	p.spelled = append(p.spelled, opener)
	start := len(p.spelled)
	err := p.members(closer, func() error {
		if len(p.spelled) > start {
			p.spelled = append(p.spelled, ',')
		}
		return read()
	})
	p.spelled = append(p.spelled, closer)
	return err
}

func (p *parser) nestedObject(depth int) error {
	outer := len(p.nestedNames)
	err := p.nestedMembers('{', '}', func() error {
		name, quoted, err := p.name()
		if err != nil {
			return err
		}
		if len(name) != len(quoted)-len(`""`) {
			name = slices.Clone(name)
		}
		p.nestedNames = append(p.nestedNames, name)
		p.spelled = append(append(p.spelled, quoted...), ':')
		return p.nested(depth + 1)
	})
	if err != nil {
		return err
	}
	names := p.nestedNames[outer:]
	p.nestedNames = p.nestedNames[:outer]
	slices.SortFunc(names, bytes.Compare)
	for i := 1; i < len(names); i++ {
		if bytes.Equal(names[i-1], names[i]) {
			return repeated(names[i])
		}
	}
	return nil
}

const mostExponent = 1000

// appendNumber spells a JSON number without losing a digit. One with an exponent
// is a Float if that is the shortest spelling of one, and is written out otherwise.
func appendNumber(dst, number []byte) (table.Kind, []byte, error) {
	at := bytes.IndexAny(number, "eE")
	if at < 0 {
		if len(bytes.Trim(number, "-0.")) == 0 {
			number = bytes.TrimPrefix(number, []byte("-"))
		}
		if bytes.IndexByte(number, '.') < 0 {
			return table.Integer, append(dst, number...), nil
		}
		return table.Decimal, append(dst, number...), nil
	}
	exponent, err := strconv.Atoi(string(number[at+1:]))
	if err != nil || exponent > mostExponent || exponent < -mostExponent {
		return 0, dst, fmt.Errorf("the exponent of %.40s is beyond the limit of %d; write the number as a string", number, mostExponent)
	}
	var rooms [3][32]byte
	digits, scale := unscale(rooms[0][:0], number[:at])
	if f, err := strconv.ParseFloat(string(number), 64); err == nil {
		shortest := strconv.AppendFloat(rooms[1][:0], f, 'e', -1, 64)
		shortest, _ = unscale(rooms[2][:0], shortest[:bytes.IndexByte(shortest, 'e')])
		if bytes.Equal(bytes.TrimRight(digits, "0"), bytes.TrimRight(shortest, "0")) {
			return table.Float, value.AppendFloat(dst, f, 64), nil
		}
	}
	for scale -= exponent; scale < 0; scale++ {
		digits = append(digits, '0')
	}
	return table.Decimal, value.AppendScaled(dst, digits, scale), nil
}

// unscale appends a decimal's sign and digits, without its point or leading zeros.
func unscale(dst, decimal []byte) (digits []byte, scale int) {
	decimal, negative := bytes.CutPrefix(decimal, []byte("-"))
	if negative {
		dst = append(dst, '-')
	}
	whole, fraction, _ := bytes.Cut(decimal, []byte("."))
	if string(whole) == "0" {
		return append(dst, bytes.TrimLeft(fraction, "0")...), len(fraction)
	}
	return append(append(dst, whole...), fraction...), len(fraction)
}
