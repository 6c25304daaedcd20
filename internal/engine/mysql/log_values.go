package mysql

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/engine/mysql/binlog"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// errUnknownValue means that the binlog and the table's definition do not determine a value.
var errUnknownValue = errors.New("the binlog does not determine a value")

// valueFormatter turns the stored form of a value into the text that Session.Query returns for it,
// so that rows from the log compare equal to rows from a query. It asks the server for what only
// the server knows: character sets, defaults, and labels that the catalog garbles.
type valueFormatter struct {
	*changeLog
	// queryRow returns the one row of a query as a record, or errUnknownValue if there is none.
	queryRow func(query string, column *engine.Column) ([]byte, error)
	// These caches are filled on first use.
	labels       [][]string
	defaults     [][]byte
	alphabets    map[string][]rune
	storedLabels map[labelKey][]byte
	scratch      []byte
}

func newValueFormatter(ctx context.Context, l *changeLog) *valueFormatter {
	width := len(l.table.Columns)
	v := &valueFormatter{changeLog: l, labels: make([][]string, width), defaults: make([][]byte, width), alphabets: map[string][]rune{}, storedLabels: map[labelKey][]byte{}}
	v.queryRow = func(query string, column *engine.Column) (row []byte, err error) {
		err = l.session.Query(ctx, query, []*engine.Column{column}, func(found []byte) error {
			row = append([]byte{}, found...)
			return nil
		})
		if err == nil && row == nil {
			err = errUnknownValue
		}
		return row, err
	}
	return v
}

func (v *valueFormatter) appendQueried(dst []byte, query string) ([]byte, error) {
	row, err := v.queryRow("SELECT "+asText("("+query+")"), nil)
	if err != nil || len(row) == 0 {
		return nil, cmp.Or(err, errUnknownValue)
	}
	layout := source.TypedLayout(1)
	cells := record.New(&layout)
	cells.Load(row)
	text, _ := cells.Cell(0)
	return append(dst, text...), nil
}

func (v *valueFormatter) format(dst []byte, index int, field *binlog.Field, data []byte) ([]byte, error) {
	column := &v.table.Columns[index]
	switch field.Type {
	case binlog.Tiny, binlog.Short, binlog.Medium, binlog.Long, binlog.LongLong:
		if column.Unsigned {
			return strconv.AppendUint(dst, binlog.LittleEndian(data), 10), nil
		}
		return strconv.AppendInt(dst, binlog.Signed(data), 10), nil
	case binlog.Year:
		year := int64(data[0]) + 1900*int64(min(data[0], 1))
		if column.Declared == "year(2)" {
			year %= 100
		}
		return strconv.AppendInt(dst, year, 10), nil
	// As in Output, adding 0 drops the sign of a zero.
	case binlog.Float:
		return value.AppendFloat(dst, float64(math.Float32frombits(uint32(binlog.LittleEndian(data))))+0, 32), nil
	case binlog.Double:
		number := math.Float64frombits(binlog.LittleEndian(data))
		if column.Rounds {
			number = asPrinted(number, column.Declared)
		}
		return value.AppendFloat(dst, number+0, 64), nil
	case binlog.Decimal:
		return binlog.AppendDecimal(dst, data, field.Precision, field.Scale), nil
	case binlog.Date, binlog.Time, binlog.Datetime, binlog.Timestamp:
		v.scratch = binlog.AppendTemporal(v.scratch[:0], data, field.Type)
		return engine.AppendISOTime(dst, v.scratch, column.Kind), nil
	case binlog.Bit:
		bits := binlog.BigEndian(data)
		if column.Kind == table.Boolean {
			return strconv.AppendBool(dst, bits != 0), nil
		}
		for i := column.Size - 1; i >= 0; i-- {
			dst = append(dst, '0'+byte(bits>>i&1))
		}
		return dst, nil
	case binlog.Enum, binlog.Set:
		return v.appendLabels(dst, index, binlog.LittleEndian(data), field.Type == binlog.Set)
	case binlog.JSON:
		return binlog.AppendJSON(dst, data)
	}
	if field.Type == binlog.Char && (column.Collation == "" || column.Kind == table.Binary) {
		// The binlog drops the padding, which is part of a binary value.
		v.scratch = append(append(v.scratch[:0], data...), make([]byte, max(field.Size-len(data), 0))...)
		data = v.scratch
	}
	switch {
	case column.Kind == table.Binary:
		return value.AppendBinary(dst, data), nil
	case column.Type == "uuid" && len(data) == 16:
		return value.AppendUUID(dst, [16]byte(data)), nil
	case strings.HasPrefix(column.Type, "inet"):
		return v.appendQueried(dst, fmt.Sprintf("CAST(x'%x' AS %s)", data, column.Type))
	}
	return v.appendText(dst, column, data)
}

func isASCII(text []byte) bool {
	return !slices.ContainsFunc(text, func(b byte) bool { return b >= utf8.RuneSelf })
}

// appendText converts text to UTF-8. For a single-byte character set, the server converts all 256 bytes
// once, and that table is cached. For the others it converts each value that is not plain ASCII.
func (v *valueFormatter) appendText(dst []byte, column *engine.Column, text []byte) ([]byte, error) {
	charset, _, _ := strings.Cut(column.Collation, "_")
	if charset == "" {
		return nil, errUnknownValue
	} else if strings.HasPrefix(charset, "utf8") {
		return append(dst, text...), nil
	}
	alphabet, known := v.alphabets[charset]
	if !known {
		width, err := v.queryRow("SELECT maxlen FROM information_schema.character_sets WHERE character_set_name = "+v.session.dialect.Text(charset), nil)
		if err != nil {
			return nil, err
		}
		if string(width) == "1" {
			all := make([]byte, 256)
			for b := range all {
				all[b] = byte(b)
			}
			// This fails if some byte is not a character. Each value is then converted separately.
			letters, _ := v.appendConverted(nil, all, charset)
			alphabet = bytes.Runes(letters)
		}
		v.alphabets[charset] = alphabet
	}
	switch {
	case len(alphabet) == 256:
		for _, b := range text {
			dst = utf8.AppendRune(dst, alphabet[b])
		}
		return dst, nil
	case isASCII(text) && !strings.HasPrefix(charset, "utf") && charset != "ucs2" && charset != "swe7":
		return append(dst, text...), nil
	}
	return v.appendConverted(dst, text, charset)
}

// appendConverted has the server convert text. A query beyond max_allowed_packet is not sent, since the server would disconnect.
func (v *valueFormatter) appendConverted(dst, text []byte, charset string) ([]byte, error) {
	const alwaysFits, driverLimit, spare = 16 << 10, 64 << 20, 256
	query := fmt.Sprintf("CONVERT(x'%x' USING %s)", text, charset)
	if len(query) > alwaysFits {
		limit, err := v.queryRow("SELECT @@max_allowed_packet", nil)
		if err != nil || int64(len(query)+spare) > min(engine.Number(string(limit)), driverLimit) {
			return nil, cmp.Or(err, errUnknownValue)
		}
	}
	return v.appendQueried(dst, query)
}

func (v *valueFormatter) appendLabels(dst []byte, index int, number uint64, isSet bool) ([]byte, error) {
	column := &v.table.Columns[index]
	start := len(dst)
	if v.labels[index] == nil {
		v.labels[index] = parseLabels(column.Declared)
	}
	labels := v.labels[index]
	switch {
	case isSet:
		for i, label := range labels {
			if number>>i&1 == 0 {
				continue
			}
			if len(dst) > start {
				dst = append(dst, ',')
			}
			dst = append(dst, label...)
		}
	case number > uint64(len(labels)):
		return nil, errUnknownValue
	case number > 0:
		dst = append(dst, labels[number-1]...)
	}
	// The catalog shows a four-byte character as "?", so the real label has to be read from a row.
	if bytes.IndexByte(dst[start:], '?') >= 0 || column.Collation == "binary" {
		return v.appendStored(dst[:start], index, number)
	}
	return dst, nil
}

type labelKey struct {
	index  int
	number uint64
}

func (v *valueFormatter) appendStored(dst []byte, index int, number uint64) (_ []byte, err error) {
	text := v.storedLabels[labelKey{index, number}]
	if text == nil {
		name := v.session.dialect.Quote(v.table.Columns[index].Name)
		text, err = v.appendQueried(nil, fmt.Sprintf("SELECT %s FROM %s WHERE CAST(%[1]s AS UNSIGNED) = %[3]d LIMIT 1", name, v.table.From, number))
		v.storedLabels[labelKey{index, number}] = text
	}
	return append(dst, text...), err
}

// asPrinted rounds the value of a DOUBLE(M,D) to D digits, as dialect.Output does.
func asPrinted(number float64, declared string) float64 {
	_, rest, _ := strings.Cut(declared, ",")
	digits, _, _ := strings.Cut(rest, ")")
	printed, _ := strconv.ParseFloat(strconv.FormatFloat(number, 'f', int(engine.Number(digits)), 64), 64)
	if math.Abs(printed-number) < max(math.Abs(number), 1)*1e-15 {
		return printed
	}
	return number
}

// parseLabels reads enum('a','b') or set('a','b').
func parseLabels(declared string) (labels []string) {
	var label []byte
	quoted := false
	for i := 0; i < len(declared)-1; i++ {
		b := declared[i]
		next := declared[i+1]
		switch {
		case !quoted:
			quoted = b == '\''
		case b == '\'' && next != '\'':
			labels = append(labels, string(label))
			label = nil
			quoted = false
		case b == '\'' || b == '\\':
			if escape := strings.IndexByte("0nr", next); escape >= 0 {
				next = "\x00\n\r"[escape]
			}
			label = append(label, next)
			i++
		default:
			label = append(label, b)
		}
	}
	return labels
}

// appendDefault appends the cell of a column that a minimal image of an insert leaves out.
func (v *valueFormatter) appendDefault(row []byte, index int) (_ []byte, err error) {
	if v.defaults[index] == nil {
		v.defaults[index], err = v.findDefault(index)
	}
	return append(row, v.defaults[index]...), err
}

func (v *valueFormatter) findDefault(index int) ([]byte, error) {
	column := &v.table.Columns[index]
	traits := v.traits[index]
	dialect := v.session.dialect
	switch {
	case column.Generated || column.AutoIncrement || traits.isComputed:
		return nil, errUnknownValue
	case traits.hasDefault:
	case !column.NotNull:
		return []byte{}, nil
	case column.Type == "enum":
		first, err := v.appendLabels(nil, index, 1, false)
		return record.AppendCell(nil, first, false), err
	default:
		return nil, errUnknownValue
	}
	// DEFAULT() needs a row. If the table is empty, the NULL row of an outer join works for some columns.
	output := "SELECT " + dialect.Output(engine.Operand{Column: column, SQL: "DEFAULT(t." + dialect.Quote(column.Name) + ")"})
	cell, err := v.queryRow(output+" FROM "+v.table.From+" t LIMIT 1", column)
	if errors.Is(err, errUnknownValue) {
		cell, err = v.queryRow(output+" FROM (SELECT 1) one LEFT JOIN "+v.table.From+" t ON TRUE", column)
	}
	if err == nil && len(cell) == 0 {
		return nil, errUnknownValue
	}
	return cell, err
}
