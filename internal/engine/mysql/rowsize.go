package mysql

import (
	"fmt"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/table"
)

// A row has two limits. The server allows 65,535 bytes outside its long texts and blobs, and InnoDB
// 8,126 in the page that holds the row. Both figures leave room for columns that are added later.
const (
	rowBytes  = 56000
	pageBytes = 7000
)

const (
	// InnoDB moves a value out of a full page only if its column can hold more than this.
	longestInline = 255
	// A value that could be moved still takes this much if it is short enough to stay.
	movableBytes = 41
	// Both limits count this much at most for a long text's pointer, a number or a time.
	smallBytes = 12
)

// fitRow changes short string types to LONGTEXT or LONGBLOB, from the last column to the first, until the
// largest possible row is within both limits. It skips the columns for which isKey is true.
func fitRow(columns []engine.Column, isKey func(i int) bool) {
	var inRow, inPage int
	for i := range columns {
		row, page := maxBytes(&columns[i])
		inRow += row
		inPage += page
	}
	for i := len(columns) - 1; i >= 0; i-- {
		column := &columns[i]
		row, page := maxBytes(column)
		helps := inRow > rowBytes && row > movableBytes || inPage > pageBytes && page > movableBytes
		if !helps || isKey(i) || stringBytes(column) == 0 {
			continue
		}
		convertToLongType(column)
		inRow -= row - smallBytes
		inPage -= page - movableBytes
	}
}

// maxBytes returns what a column can take of each limit.
func maxBytes(column *engine.Column) (inRow, inPage int) {
	const lengthBytes = 2
	size := stringBytes(column)
	switch {
	case size > longestInline:
		return size + lengthBytes, movableBytes
	case size > 0:
		return size + lengthBytes, size + lengthBytes
	case column.Kind == table.Decimal:
		return column.Size/2 + 2, column.Size/2 + 2
	case isString(column) || column.Kind == table.JSON || column.Kind == table.Binary:
		return smallBytes, movableBytes
	}
	return smallBytes, smallBytes
}

// stringBytes returns the most that a CHAR, VARCHAR, BINARY or VARBINARY holds, and 0 for other types.
func stringBytes(column *engine.Column) (size int) {
	const longestCharacter = 4
	switch column.Type {
	case "char", "varchar":
		return longestCharacter * column.Size
	case "binary", "varbinary":
		_, _ = fmt.Sscanf(column.Declared, column.Type+"(%d)", &size) // it has no length in a query's result
	}
	return size
}

func convertToLongType(column *engine.Column) {
	name := "longtext"
	if strings.HasSuffix(column.Type, "binary") {
		name = "longblob"
	}
	column.Type = name
	column.Declared = name
	column.Size = 0
}
