package mysql

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/table"
)

// An index holds 768 characters, of which some are left for its other columns.
const keyCharacters = 700

func (w writer) ColumnsFor(origins []engine.Origin) []engine.Column {
	columns := make([]engine.Column, len(origins))
	keys := engine.LongKeys(origins)
	for i, origin := range origins {
		if origin.Key {
			origin.Size = keySize(origin, keyCharacters/keys)
		}
		isString := strings.HasSuffix(origin.Type, "text") || strings.HasSuffix(origin.Type, "blob") || strings.HasSuffix(origin.Type, "char")
		if origin.Engine == w.dialect.Traits().Name && origin.Declared != "" && !isString {
			columns[i] = engine.Column{Column: origin.Column.Column, Type: origin.Type, Declared: origin.Declared, Rounds: origin.Rounds}
		} else {
			columns[i] = columnFor(origin)
		}
		if columns[i].Type == "json" && w.dialect.mariaDB {
			// It is text with a check, and so rounds no number.
			columns[i].Type = "longtext"
		}
	}
	fitRow(columns, func(i int) bool { return origins[i].Key })
	for i := range columns {
		if columns[i].Kind == table.Text && columns[i].Type != "bit" && !strings.HasPrefix(columns[i].Type, "inet") {
			columns[i].Collation = w.exactCollation()
			columns[i].Declared += " COLLATE " + w.exactCollation()
		}
	}
	return columns
}

func keySize(origin engine.Origin, most int) int {
	if origin.Kind == table.Binary {
		const bytesPerCharacter = 4
		most *= bytesPerCharacter
	}
	if origin.Kind == table.Text || origin.Kind == table.JSON || origin.Kind == table.Binary {
		return min(cmp.Or(origin.Size, most), most)
	}
	return origin.Size
}

func columnFor(origin engine.Origin) engine.Column {
	name := "longtext"
	size := 0
	scale := 0
	unsigned := false
	kind := origin.Kind
	switch {
	case kind == table.Boolean:
		name = "tinyint"
		size = 1
	case kind == table.Integer:
		name = "bigint"
		unsigned = origin.Unsigned
		if origin.Size > 0 && origin.Size <= 32 {
			name = "int"
		}
	case kind == table.Decimal && origin.Size > 0 && origin.Size <= 65 && origin.Scale <= 30:
		name = "decimal"
		size = origin.Size
		scale = origin.Scale
	case kind == table.Decimal:
		name = "decimal"
		size = 65
		scale = 30
	case kind == table.Float && origin.Size == 32:
		name = "float"
	case kind == table.Float:
		name = "double"
	case kind == table.Date:
		name = "date"
	case kind == table.Time && origin.Type != "timetz":
		name = "time"
		scale = 6
	case kind == table.Timestamp || kind == table.Instant:
		// TIMESTAMP ends in 2038.
		name = "datetime"
		scale = 6
	case kind == table.Time || kind == table.Interval || kind == table.UUID:
		name = "varchar"
		size = 64
	case kind == table.Binary && origin.Key:
		name = "varbinary"
		size = origin.Size
	case kind == table.Binary:
		name = "longblob"
	case kind == table.JSON && !origin.Key:
		name = "json"
	case origin.Size > 0 && origin.Size <= keyCharacters:
		name = "varchar"
		size = origin.Size
	}
	column := describeColumn(origin.Name, name, unsigned, size, scale)
	column.Declared = name
	switch {
	case name == "decimal":
		column.Declared += fmt.Sprintf("(%d,%d)", size, scale)
	case size+scale > 0:
		column.Declared += fmt.Sprintf("(%d)", size+scale)
	case unsigned:
		column.Declared += " unsigned"
	}
	return column
}

func (w writer) Fit(dst []byte, column *engine.Column, text []byte) ([]byte, error) {
	if len(text) > w.packetBytes && storedBytes(column, text) > w.packetBytes {
		return dst, fmt.Errorf("is longer than the server's max_allowed_packet of %s bytes; raise that setting", display.Count(int64(w.packetBytes)))
	}
	if err := cmp.Or(engine.CheckSize(column, text), checkSilentChanges(column, text)); err != nil {
		return dst, err
	}
	switch column.Kind {
	case table.Boolean:
		return engine.AppendBit(dst, text), nil
	case table.Timestamp, table.Instant:
		day, clock, _ := bytes.Cut(bytes.TrimSuffix(text, []byte("Z")), []byte("T"))
		return append(append(append(dst, day...), ' '), clock...), nil
	}
	return append(dst, text...), nil
}

func storedBytes(column *engine.Column, text []byte) int {
	if column.Kind == table.Binary {
		return (len(text) - len(`\x`)) / 2
	}
	return len(text)
}

// checkSilentChanges fails for a value that the server would silently change, even in strict mode.
func checkSilentChanges(column *engine.Column, text []byte) error {
	var size, scale int
	switch column.Type {
	case "char":
		if bytes.HasSuffix(text, []byte(" ")) {
			return engine.FitError(column, "ends in a space, which counts as padding")
		}
	case "binary":
		_, _ = fmt.Sscanf(column.Declared, "binary(%d)", &size)
		if len(text) != len(`\x`)+2*size {
			return engine.FitError(column, "has the wrong length")
		}
	case "bit":
		if column.Kind == table.Text && (len(text) != column.Size || len(bytes.Trim(text, "01")) > 0) {
			return engine.FitError(column, "is not the right number of binary digits")
		}
	case "year":
		if year, _ := strconv.Atoi(string(text)); year != 0 && year < 1901 {
			return engine.FitError(column, "is out of range")
		}
	case "time":
		if bytes.ContainsAny(text[1:], "+-Z") {
			return engine.FitError(column, "has a zone, which is not allowed")
		}
	case "float", "double":
		if !strings.Contains(column.Declared, ",") {
			break
		}
		_, _ = fmt.Sscanf(column.Declared, column.Type+"(%d,%d)", &size, &scale)
		return engine.CheckDigits(column, text, size, scale)
	case "json":
		return checkJSONNumbers(column, text)
	case "enum", "set":
		return checkMembers(column, string(text))
	}
	return nil
}

// checkMembers requires the exact labels of an ENUM or SET, in their declared order. The server would also
// accept another case or a number, and store something else.
func checkMembers(column *engine.Column, text string) error {
	// Every SET can be empty, and every ENUM has '' as its error value.
	if text == "" {
		return nil
	}
	members := []string{text}
	if column.Type == "set" {
		members = strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
	}
	rest := column.Declared
	for _, member := range members {
		var found bool
		quoted := "'" + strings.NewReplacer("'", "''", `\`, `\\`).Replace(member) + "'"
		if _, rest, found = strings.Cut(rest, quoted); !found {
			return engine.FitError(column, "is not one of the choices, as spelled")
		}
	}
	return nil
}
