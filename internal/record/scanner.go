package record

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

// Scanner iterates over the records of a block. It skips blank ones and validates the rest.
type Scanner struct {
	data []byte
	next int
	// Offset and Line locate the current record or error in the block. Both count from 0.
	Offset, Line int
	// Lines counts the line ends that were passed.
	Lines int
	err   error
}

// Reset starts on a block of whole records.
func (s *Scanner) Reset(data []byte) { *s = Scanner{data: data} }

// Err returns the error that stopped Next, if any.
func (s *Scanner) Err() error { return s.err }

// Next splits the next row of the table into r.
func (s *Scanner) Next(r *Record) bool {
	for s.next < len(s.data) && s.err == nil {
		err := r.Split(s.data[s.next:])
		if err == nil && r.saw&sawQuotedLineEnd == 0 && r.isSurelyRow(r.Raw, r.count) {
			s.passLine(len(r.Raw))
			return true
		}
		if !s.pass(r, err) {
			return false
		}
		layout := r.layout
		if r.isBlank() {
			continue
		}
		if r.isHeader() {
			if !layout.SkipsHeader {
				s.err = ErrRepeatedHeader
			}
			continue
		}
		if r.count == layout.Columns || r.count > layout.Columns && r.count <= layout.Columns+layout.Padding && r.EmptyFrom(layout.Columns) {
			return true
		}
		s.err = r.countError()
	}
	return false
}

// NextAny splits the next record into r, whatever its number of cells.
func (s *Scanner) NextAny(r *Record) bool {
	if s.next >= len(s.data) || s.err != nil {
		return false
	}
	return s.pass(r, r.Split(s.data[s.next:]))
}

// Accept is Next for a record that the caller has measured, and found free of quotes. It leaves r as it is. If
// only splitting can tell whether the record is a row, it does nothing and reports false.
func (s *Scanner) Accept(r *Record, size, cells int) bool {
	if s.err != nil || !r.isSurelyRow(s.Rest()[:size], cells) {
		return false
	}
	s.passLine(size)
	return true
}

// isSurelyRow reports whether a record of one line needs no closer look.
func (r *Record) isSurelyRow(raw []byte, cells int) bool {
	if cells != r.layout.Columns || len(raw) < 2 || len(raw) > MaxSize || lastTwo(raw) == r.headerEnd {
		return false
	}
	// An empty cell takes at most three bytes ("" and a delimiter), so a longer record cannot be blank.
	return len(raw) >= 3*cells || raw[0] != r.layout.Delimiter && raw[0] != quote
}

func (s *Scanner) passLine(size int) {
	s.Offset = s.next
	s.Line = s.Lines
	s.Lines++
	s.next = afterLineEnd(s.data, s.next+size)
}

// pass moves past a record of any kind, given the result of splitting it.
func (s *Scanner) pass(r *Record, err error) bool {
	s.Offset = s.next
	s.Line = s.Lines
	if err != nil {
		s.err = err
		s.Line += CountLines(r.Raw)
		return false
	}
	if len(r.Raw) > MaxSize {
		s.err = ErrTooLong
		return false
	}
	if r.saw&sawQuotedLineEnd != 0 && !r.layout.CountsRows {
		if r.layout.DoubtsQuotes && r.isRowsByLine() {
			s.err = errDoubtfulQuote
			return false
		}
		s.Lines += CountLines(r.Raw)
	}
	s.Lines++
	s.next = afterLineEnd(s.data, s.next+len(r.Raw))
	return true
}

// Rest returns the part of the block after the current record.
func (s *Scanner) Rest() []byte { return s.data[s.next:] }

// Skip advances over the first size bytes of Rest. The caller must know that they are valid records, and how many
// lines they take.
func (s *Scanner) Skip(size, lines int) {
	s.next += size
	s.Lines += lines
}

// isBlank reports whether the record is a blank line rather than a row.
func (r *Record) isBlank() bool {
	layout := r.layout
	switch {
	case layout.Columns == 1:
		return false
	case r.count == 1 && len(bytes.Trim(r.Raw, " \t")) == 0:
		return true
	}
	return layout.SkipsEmptyRows && r.EmptyFrom(0)
}

// The records that are well formed, but may not be what they seem.
var (
	ErrRepeatedHeader = errors.New("this repeats the header, as where two files were joined; " +
		"pass --repeated-headers skip to leave such rows out, or --repeated-headers keep if they are data")
	errDoubtfulQuote = errors.New("a quote opens here and takes in the next lines, though each of them would be a row; " +
		`pass --quote none if quotes are data in this file, or --quote '"' if this is one cell`)
)

func lastTwo(text []byte) int32 { return int32(binary.LittleEndian.Uint16(text[len(text)-2:])) }

// isHeader allows for the byte-order mark of a second file.
func (r *Record) isHeader() bool {
	return r.layout.Header != "" && string(bytes.TrimPrefix(r.Raw, []byte("\ufeff"))) == r.layout.Header
}

// isRowsByLine reports whether each line of the record has the delimiters of a whole row.
func (r *Record) isRowsByLine() bool {
	for line := range bytes.FieldsFuncSeq(r.Raw, func(c rune) bool { return c == '\n' || c == '\r' }) {
		cells := bytes.Count(line, []byte{r.layout.Delimiter}) + 1
		if cells < r.layout.Columns || cells > r.layout.Columns+r.layout.Padding {
			return false
		}
	}
	return r.layout.Columns > 1
}

func (r *Record) countError() error {
	remedy := "check that the file was not cut short; --short-rows makes the missing cells NULL, and --skip-footer N leaves out the last N lines"
	if r.count > r.layout.Columns {
		remedy = fmt.Sprintf("quote any cell that holds %q, or check --delimiter, --skip-rows and --skip-footer", r.layout.Delimiter)
		if r.count <= r.layout.Columns+r.layout.Padding {
			remedy = "if the last is a column of its own, name it in the header; else " + remedy
		}
	}
	if bytes.HasPrefix(r.Raw, []byte("#")) {
		remedy = "if the line is a comment, pass --comment '#'; else " + remedy
	}
	return fmt.Errorf("expected %d fields, found %d; %s", r.layout.Columns, r.count, remedy)
}
