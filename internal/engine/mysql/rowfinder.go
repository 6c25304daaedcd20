package mysql

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/table"
)

// maxKeyListBytes is the most bytes of keys that are worth looking up one by one.
const maxKeyListBytes = 1 << 18

// NoteRows returns the value of group_concat_max_len, a colon, and the keys. The server truncates the list at
// that length with only a warning, and NotedRows must detect that. The hint raises the limit on MySQL, where it
// is 1,024 by default.
func (d dialect) NoteRows(indexed engine.Operand, condition string) string {
	var constant string
	switch {
	case indexed.Kind == table.Integer && indexed.Type != "year" && indexed.Type != "bit":
		constant = d.Output(indexed)
	case isString(indexed.Column), isBytes(indexed.Column):
		constant = "HEX(" + indexed.SQL + ")"
	default:
		return ""
	}
	return fmt.Sprintf("/*+ SET_VAR(group_concat_max_len = %d) */ CONCAT(@@group_concat_max_len, ':', IFNULL(GROUP_CONCAT(IF(%s, CONCAT(%s, ';'), NULL) SEPARATOR ''), ''))",
		maxKeyListBytes, condition, constant)
}

func (dialect) NotedRows(indexed engine.Operand, noted string) string {
	const longestCharacter = 4
	limit, list, _ := strings.Cut(noted, ":")
	cutAt, err := strconv.ParseUint(limit, 10, 64)
	if err != nil || uint64(len(list)+longestCharacter) >= min(cutAt, maxKeyListBytes) {
		return ""
	}
	if list == "" {
		return "1 = 0"
	}
	// Such a constant is taken to be in the character set of the column.
	format := "x'%s'"
	if indexed.Kind == table.Integer {
		format = "%s"
	}
	var constants []string
	for key := range strings.SplitSeq(strings.TrimSuffix(list, ";"), ";") {
		constants = append(constants, fmt.Sprintf(format, key))
	}
	return indexed.SQL + " IN (" + strings.Join(constants, ", ") + ")"
}
