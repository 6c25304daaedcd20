package changetable

import (
	"bytes"
	"slices"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/table"
)

// oldHalf and newHalf are the operations of an update's two rows. They never leave this package.
const (
	oldHalf table.Op = 'O'
	newHalf table.Op = 'N'
)

// dialect is one engine's change table. Its columns' names are in lower case.
type dialect struct {
	format, operation string
	operations        map[string]table.Op
	// codes, oldCode and newCode are for messages.
	codes, oldCode, newCode string
	// position has the columns that order the rows, the commit's first. serial tells apart the changes of a commit.
	position []string
	serial   string
	// times are the columns for the commit time, the best first.
	times []string
	// blank, if set, is a column that is always NULL, and so shows how the export writes that.
	blank string
	// mask, if set, is the column that says which others an update has changed.
	mask string
	// others hold no data either.
	others []string
	// appendNumber appends a part of a position, and reports whether the text is one.
	appendNumber func(dst, text []byte) ([]byte, bool)
	// isSparse is set if a new half has only the changed columns, and empty text is NULL.
	isSparse bool
}

var dialects = []dialect{{
	format: feed.OracleCDC, operation: "operation$",
	operations: map[string]table.Op{"I": table.Insert, "D": table.Delete, "UO": oldHalf, "UU": oldHalf, "UN": newHalf},
	codes:      "I, D, UO, UU or UN", oldCode: "UO", newCode: "UN",
	position: []string{"cscn$", "rsid$"}, serial: "rsid$", times: []string{"commit_timestamp$"},
	others: []string{
		"source_colmap$", "target_colmap$", "username$", "timestamp$", "row_id$", "xidusn$", "xidslt$", "xidseq$", "sys_nc_oid$",
		"ddldesc$", "ddloper$", "ddlpdobjn$",
	},
	appendNumber: appendDecimal, isSparse: true,
}, {
	format: feed.SQLServerCDC, operation: "__$operation",
	operations: map[string]table.Op{"1": table.Delete, "2": table.Insert, "3": oldHalf, "4": newHalf, "5": change.Snapshot},
	codes:      "1, 2, 3, 4 or 5", oldCode: "operation 3", newCode: "operation 4",
	position: []string{"__$start_lsn", "__$command_id", "__$seqval"}, serial: "__$seqval", times: []string{"__$commit_time", "tran_end_time"},
	others:       []string{"__$end_lsn", "__$update_mask"},
	blank:        "__$end_lsn",
	mask:         "__$update_mask",
	appendNumber: appendHex,
}}

func (d *dialect) isControl(name string) bool {
	return name == d.operation || name == feed.ReasonField || slices.Contains(d.position, name) || slices.Contains(d.times, name) || slices.Contains(d.others, name)
}

func consistsOf(text []byte, allowed func(byte) bool) bool {
	for _, b := range text {
		if !allowed(b) {
			return false
		}
	}
	return len(text) > 0
}

func isDigit(b byte) bool { return b-'0' < 10 }

func appendDecimal(dst, text []byte) ([]byte, bool) {
	// An export that goes through floats writes 12.0.
	text = bytes.TrimSuffix(text, []byte(".0"))
	return append(dst, text...), consistsOf(text, isDigit)
}

func withoutHexPrefix(text []byte) []byte {
	if len(text) > 1 && text[1]|0x20 == 'x' && (text[0] == '0' || text[0] == '\\') {
		return text[2:]
	}
	return text
}

// appendHex also takes a decimal number, which sorts the same way.
func appendHex(dst, text []byte) ([]byte, bool) {
	text = withoutHexPrefix(text)
	for _, b := range text {
		dst = append(dst, b|0x20)
	}
	return dst, consistsOf(text, func(b byte) bool { return isDigit(b) || b|0x20-'a' < 6 || b == ':' })
}

// Recognise reports whether a text file that starts so names the column of a change table's operations.
func Recognise(head []byte, isJSON bool) bool {
	const fewLines = 20
	for number, line := range bytes.SplitN(bytes.ToLower(head), []byte("\n"), fewLines) {
		// A change file is one, whatever its data's columns are called.
		if number == 0 && (bytes.HasPrefix(line, []byte("_op,")) || isJSON && bytes.Contains(line, []byte(`"op":`))) {
			return false
		}
		if number < fewLines-1 && slices.ContainsFunc(dialects, func(d dialect) bool { return bytes.Contains(line, []byte(d.operation)) }) {
			return true
		}
	}
	return false
}
