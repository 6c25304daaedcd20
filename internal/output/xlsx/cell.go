package xlsx

import (
	"bytes"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// startCell leaves the cell's tag open. It reports whether the row has room for the cell.
func (s *sheet) startCell(cellStyle, width int) bool {
	if s.column == mostColumns {
		return false
	}
	if s.column == len(s.widths) {
		s.widths = append(s.widths, 0)
	}
	s.widths[s.column] = max(s.widths[s.column], width)
	s.row = append(s.row, `<c r="`...)
	s.row = appendColumnName(s.row, s.column)
	s.row = append(s.row, s.rowName...)
	s.row = append(s.row, `" s="`...)
	s.row = strconv.AppendInt(s.row, int64(cellStyle), 10)
	s.row = append(s.row, '"')
	s.column++
	return true
}

func appendColumnName(dst []byte, column int) []byte {
	if column >= 26 {
		dst = appendColumnName(dst, column/26-1)
	}
	return append(dst, byte('A'+column%26))
}

func (s *sheet) text(text []byte, cellLook look) { s.textAs(text, style(cellLook, asText)) }

var nullWord = []byte("NULL")

func (s *sheet) null(cellLook look) { s.textAs(nullWord, style(cellLook, asNull)) }

func (s *sheet) textAs(text []byte, cellStyle int) {
	start := text[:min(len(text), 3*widest)]
	// Most characters of three bytes are twice as wide as a letter.
	if !s.startCell(cellStyle, (len(start)+utf8.RuneCount(start))/2) {
		return
	}
	if len(text) == 0 {
		s.row = append(s.row, "/>"...)
		return
	}
	s.row = append(s.row, ` t="inlineStr"><is><t`...)
	if text[0] <= ' ' || text[len(text)-1] <= ' ' {
		s.row = append(s.row, ` xml:space="preserve"`...)
	}
	kept := fitCell(text)
	s.row = appendEscaped(append(s.row, '>'), kept)
	if len(kept) < len(text) {
		s.row = append(s.row, "…"...)
		s.cutValues++
	}
	s.row = append(s.row, "</t></is></c>"...)
}

// fitCell returns text if a cell holds it, and else as much as leaves room for an ellipsis.
func fitCell(text []byte) []byte {
	if len(text) <= mostCharacters {
		return text
	}
	units := 0
	end := 0
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		units += utf16.RuneLen(r)
		i += size
		if units < mostCharacters {
			end = i
		} else if units > mostCharacters {
			return text[:end]
		}
	}
	return text
}

// appendEscaped writes a character that XML cannot hold as _xHHHH_. Text that looks like
// such an escape has its underscore escaped in turn: _x0041_ becomes _x005F_x0041_.
func appendEscaped(dst, text []byte) []byte {
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		switch {
		case r == '<':
			dst = append(dst, "&lt;"...)
		case r == '>':
			dst = append(dst, "&gt;"...)
		case r == '&':
			dst = append(dst, "&amp;"...)
		case r < ' ' && r != '\n' && r != '\t', r == 0xFFFE, r == 0xFFFF, r == '_' && startsEscape(text[i:]):
			dst = fmt.Appendf(dst, "_x%04X_", r)
		default:
			dst = utf8.AppendRune(dst, r)
		}
		i += size
	}
	return dst
}

// startsEscape does not require the closing underscore, which the next character's escape could supply.
func startsEscape(text []byte) bool {
	return len(text) > 6 && text[1]|0x20 == 'x' && len(bytes.TrimLeft(text[2:6], "0123456789abcdefABCDEF")) == 0
}

// number writes as text what Excel would round, or show with other digits.
func (s *sheet) number(text []byte, cellLook look) {
	whole, fraction, _ := bytes.Cut(bytes.TrimPrefix(text, []byte("-")), []byte("."))
	isDigits := len(bytes.TrimLeft(whole, "0123456789"))+len(bytes.TrimLeft(fraction, "0123456789")) == 0
	if !isDigits || len(whole) == 0 || len(whole)+len(fraction) > mostDigits || string(text) == "-0" {
		s.text(text, cellLook)
		return
	}
	s.numberAs(text, style(cellLook, asNumber+form(len(fraction))))
}

func (s *sheet) numberAs(text []byte, cellStyle int) {
	if s.startCell(cellStyle, len(text)) {
		s.row = append(s.row, "><v>"...)
		s.row = append(s.row, text...)
		s.row = append(s.row, "</v></c>"...)
	}
}
