package record

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// splitPortable defines the grammar. It runs on the records that the kernels decline.
func (r *Record) splitPortable(data []byte) error {
	delimiter := r.layout.Delimiter
	r.count = 0
	r.saw = 0
	r.ends = r.ends[:cap(r.ends)]
	for start := 0; ; {
		var end int
		if start < len(data) && data[start] == quote {
			var err error
			if end, err = r.skipQuoted(data, start); err != nil {
				r.Raw = data[:start]
				return err
			}
		} else {
			end = skipUnquoted(data, start, delimiter)
			if bytes.IndexByte(data[start:end], quote) >= 0 {
				r.saw |= sawStrayQuote
			}
		}
		r.count++
		if r.count == len(r.ends) {
			r.ends = slices.Clip(append(r.ends, make([]int32, len(r.ends))...))
		}
		r.ends[r.count] = int32(end)
		if end == len(data) || data[end] != delimiter {
			r.Raw = data[:end]
			return nil
		}
		start = end + 1
	}
}

// skipQuoted returns the end of the quoted cell that opens at start.
func (r *Record) skipQuoted(data []byte, start int) (int, error) {
	r.saw |= sawQuotedCell
	end := start + 1
	for {
		next := bytes.IndexByte(data[end:], quote)
		if next < 0 {
			if len(data) > MaxSize {
				return 0, ErrTooLong
			}
			return 0, ErrUnclosedQuote
		}
		end += next + 1
		if end == len(data) || data[end] != quote {
			break
		}
		r.saw |= sawEscapedQuote
		end++
	}
	if end < len(data) && data[end] != r.layout.Delimiter && !isLineEnd(data[end]) {
		return 0, ErrAfterQuote
	}
	if skipUnquoted(data[:end], start, '\n') < end {
		r.saw |= sawQuotedLineEnd
	}
	return end, nil
}

// skipUnquoted finds the next delimiter or line end, eight bytes at a time.
func skipUnquoted(data []byte, at int, delimiter byte) int {
	for ; at+8 <= len(data); at += 8 {
		word := binary.LittleEndian.Uint64(data[at:])
		found := zeroBytes(word^(ones*uint64(delimiter))) | zeroBytes(word^(ones*'\n')) | zeroBytes(word^(ones*'\r'))
		if found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(data) && data[at] != delimiter && !isLineEnd(data[at]) {
		at++
	}
	return at
}

func isLineEnd(b byte) bool { return b == '\n' || b == '\r' }

// afterLineEnd returns the position after the line end at data[at], if there is one.
func afterLineEnd(data []byte, at int) int {
	if at+1 < len(data) && data[at] == '\r' && data[at+1] == '\n' {
		return at + 2
	}
	return min(at+1, len(data))
}

// CountLines returns the number of line ends in data.
func CountLines(data []byte) int {
	lines := bytes.Count(data, []byte{'\n'})
	if returns := bytes.Count(data, []byte{'\r'}); returns > 0 {
		lines += returns - bytes.Count(data, []byte("\r\n"))
	}
	return lines
}

// SkipLines returns the position after n lines of data, whatever quotes they hold.
func SkipLines(data []byte, n int) int {
	at := 0
	for ; n > 0 && at < len(data); n-- {
		at = afterLineEnd(data, skipUnquoted(data, at, '\n'))
	}
	return at
}
