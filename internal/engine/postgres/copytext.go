package postgres

import (
	"bytes"

	"github.com/rowdrift/rowdrift/internal/record"
)

// copyTextOptions describe what appendCopyText writes. The server loads that in about a sixth less time than CSV.
const copyTextOptions = "(FORMAT text, DELIMITER ',')"

const copyNull = `\N`

// appendCopyText appends a record in the text format of COPY, without a line end.
func appendCopyText(dst, row []byte) []byte {
	if bytes.IndexByte(row, '"') >= 0 || bytes.IndexByte(row, '\\') >= 0 {
		return appendEscaped(dst, row)
	}
	if !record.MayHaveEmptyCell(row) {
		return append(dst, row...)
	}
	// Only NULL is written otherwise, and the cells between two are copied in one piece.
	copied := 0
	for start := 0; start <= len(row); {
		size := bytes.IndexByte(row[start:], ',')
		if size < 0 {
			size = len(row) - start
		}
		if size == 0 {
			dst = append(append(dst, row[copied:start]...), copyNull...)
			copied = start
		}
		start += size + 1
	}
	return append(dst, row[copied:]...)
}

// appendEscaped is appendCopyText for any record.
func appendEscaped(dst, row []byte) []byte {
	isQuoted := false
	isNull := true
	for i, b := range row {
		switch {
		case b == ',' && !isQuoted:
			if isNull {
				dst = append(dst, copyNull...)
			}
			dst = append(dst, b)
			isNull = true
			continue
		case b == '"':
			// The second of two quotes in a quoted cell stands for one.
			if !isQuoted && i > 0 && row[i-1] == '"' {
				dst = append(dst, b)
			}
			isQuoted = !isQuoted
		case b == '\n':
			dst = append(dst, `\n`...)
		case b == '\r':
			dst = append(dst, `\r`...)
		case b == '\\' || b == ',':
			dst = append(dst, '\\', b)
		default:
			dst = append(dst, b)
		}
		isNull = false
	}
	if isNull {
		dst = append(dst, copyNull...)
	}
	return dst
}
