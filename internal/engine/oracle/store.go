package oracle

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// An index entry holds some 6,400 bytes, of which some are left for its other columns.
const keyBytes = 6000

func (w *writer) ColumnsFor(origins []engine.Origin) []engine.Column {
	columns := make([]engine.Column, len(origins))
	keyRoom := keyBytes / engine.LongKeys(origins)
	for i, origin := range origins {
		room := math.MaxInt32
		if origin.Key {
			room = keyRoom
		}
		declared := w.declare(origin, room)
		// Text is declared anew, because the origin's database may have another character set.
		anew := origin.Kind == table.Text || origin.Kind == table.Binary || origin.Key && origin.Type == typeZoned || serializers[origin.Type] != ""
		if origin.Engine == w.dialect.Traits().Name && origin.Declared != "" && !anew {
			declared = origin.Declared
		}
		columns[i] = w.dialect.describe(origin.Name, declared)
	}
	return columns
}

// declare returns a type for a column, of at most so many bytes.
func (w *writer) declare(origin engine.Origin, room int) string {
	kind := origin.Kind
	timestamp := fmt.Sprintf("TIMESTAMP(%d)", min(max(origin.Scale, 6), 9))
	switch {
	case kind == table.Boolean:
		return "NUMBER(1,0)"
	case kind == table.Integer && origin.Digits > 0:
		return fmt.Sprintf("NUMBER(%d,0)", origin.Digits)
	case kind == table.Integer && origin.Size > 0 && origin.Size <= 32:
		return "NUMBER(10,0)"
	case kind == table.Integer:
		return "NUMBER(38,0)"
	case kind == table.Decimal && origin.Size > 0 && origin.Size <= mostDigits:
		return fmt.Sprintf("NUMBER(%d,%d)", origin.Size, origin.Scale)
	case kind == table.Decimal:
		return "NUMBER"
	case kind == table.Float && origin.Size == 32:
		return typeSingle
	case kind == table.Float:
		return typeDouble
	case kind == table.Date:
		return "DATE"
	case kind == table.Timestamp:
		return timestamp
	case kind == table.Instant && origin.Key:
		// A timestamp with a zone of its own cannot be in a primary key.
		return timestamp + " WITH LOCAL TIME ZONE"
	case kind == table.Instant:
		return timestamp + " WITH TIME ZONE"
	case kind == table.Time || kind == table.Interval || kind == table.UUID:
		return "VARCHAR2(64 CHAR)"
	case kind == table.Binary && (origin.Key || origin.Type == "RAW"):
		return fmt.Sprintf("RAW(%d)", min(room, longestRaw))
	case kind == table.Binary:
		return "BLOB"
	}
	return w.declareText(origin, room)
}

// declareText avoids LOBs where it can: they are slow, and SQL cannot compare them.
func (w *writer) declareText(origin engine.Origin, room int) string {
	longest := longestVarchar
	lob := "CLOB"
	if !w.dialect.utf8 {
		longest = longestVarchar / 2
		lob = "NCLOB"
	}
	isLong := origin.Kind == table.JSON || origin.Size > longest || origin.Opaque && origin.Size == 0
	switch {
	case isLong && !origin.Key:
		return lob
	case !w.dialect.utf8:
		return fmt.Sprintf("NVARCHAR2(%d)", min(cmp.Or(2*origin.Size, longest), longest, room/2))
	case origin.Size > 0 && 4*origin.Size <= min(room, longest):
		return fmt.Sprintf("VARCHAR2(%d CHAR)", origin.Size)
	}
	return fmt.Sprintf("VARCHAR2(%d BYTE)", min(room, longest))
}

// Fit formats a value as its placeholder parses it.
func (w *writer) Fit(dst []byte, column *engine.Column, text []byte) ([]byte, error) {
	if serializers[column.Type] != "" {
		return dst, engine.FitError(column, "cannot be written in that type, which rowdrift only reads")
	}
	if column.Kind != table.Interval {
		if err := cmp.Or(engine.CheckSize(column, text), engine.CheckCalendar(column, text)); err != nil {
			return dst, err
		}
	}
	switch column.Kind {
	case table.Integer, table.Decimal:
		return fitNumber(dst, column, text)
	case table.Float:
		return append(dst, bytes.Replace(text, []byte("Infinity"), []byte("INF"), 1)...), nil
	case table.Timestamp, table.Instant:
		return fitTimestamp(dst, column, text)
	case table.Interval:
		return fitInterval(dst, column, text)
	case table.Binary:
		if column.Type != "BLOB" && len(text) == len(`\x`) {
			return dst, engine.FitError(column, "is empty, which counts as NULL")
		}
		return append(dst, text...), nil
	}
	if column.KeepsEmpty && len(text) == 0 {
		return append(dst, ' '), nil
	}
	return append(dst, text...), w.checkCharacters(column, text)
}

func (w *writer) checkCharacters(column *engine.Column, text []byte) error {
	if (column.Type == "CHAR" || column.Type == "NCHAR") && bytes.HasSuffix(text, []byte(" ")) {
		return engine.FitError(column, "ends in a space, which counts as padding")
	}
	if column.Type == "NCLOB" && w.garblesNCLOB {
		return engine.FitError(column, "would be garbled by the driver under the national character set UTF8")
	}
	// Such a column is written with the database's converter, which makes no surrogate pairs.
	sharesUTF8 := w.dialect.utf8 && w.nationalSet == cesu8Charset && isNational(column) && column.Type != "NCLOB"
	if sharesUTF8 && bytes.ContainsFunc(text, func(r rune) bool { return r > 0xFFFF }) {
		return engine.FitError(column, "has a character beyond U+FFFF, which the driver cannot send in the national character set UTF8")
	}
	// The driver would send a question mark for it.
	if w.lossyCharset != nil && !isNational(column) && w.lossyCharset.Decode(w.lossyCharset.Encode(string(text))) != string(text) {
		return engine.FitError(column, "has a character that is not in the database's character set")
	}
	return nil
}

// fitNumber finds what Oracle would round. What is too large, the server rejects.
func fitNumber(dst []byte, column *engine.Column, text []byte) ([]byte, error) {
	formatted := value.AppendCanonical(dst, column.Kind, text)
	mantissa, exponent, _ := bytes.Cut(bytes.TrimPrefix(formatted[len(dst):], []byte("-")), []byte("e"))
	if mantissa[0] > '9' {
		return dst, engine.FitError(column, "is not a finite number")
	}
	whole, fraction, _ := bytes.Cut(mantissa, []byte("."))
	// The number's digits are for the powers of ten from lowest up to, but not including, highest.
	highest := len(whole)
	lowest := -len(fraction)
	if string(whole) == "0" {
		highest = len(bytes.TrimLeft(fraction, "0")) - len(fraction)
	} else if len(fraction) == 0 {
		lowest = len(whole) - len(bytes.TrimRight(whole, "0"))
	}
	if len(exponent) > 0 {
		shift, _ := strconv.Atoi(string(exponent))
		highest += shift
		lowest += shift
	}
	// A NUMBER has twenty pairs of digits, counted from the point.
	finest := highest + highest&1 - 40
	if column.Type == "FLOAT" {
		if _, bits, _ := splitType(column.Declared); bits > 0 {
			finest = highest - int(math.Ceil(float64(bits)*0.30103))
		}
	} else if strings.Contains(column.Declared, ",-") {
		_, _, scale := splitType(column.Declared)
		finest = -scale
	}
	switch {
	case string(mantissa) == "0":
	case highest > 126 || column.Digits > 0 && highest > column.Digits:
		return dst, engine.FitError(column, "is out of range")
	case lowest < finest || highest < -129:
		return dst, engine.FitError(column, "is too precise")
	}
	return formatted, nil
}

func fitTimestamp(dst []byte, column *engine.Column, text []byte) ([]byte, error) {
	day, clock, _ := bytes.Cut(bytes.TrimSuffix(text, []byte("Z")), []byte("T"))
	// Oracle's calendar goes from 4 October 1582 to the 15th, and moves the days between to the latter.
	skipped := string(day) > "1582-10-04" && string(day) < "1582-10-15"
	if len(day) != len("2026-01-05") || string(day) < "0001" || bytes.Contains(day, []byte("-00")) || skipped {
		return dst, engine.FitError(column, "is out of range")
	}
	dst = append(append(append(dst, day...), ' '), clock...)
	if column.Type != "DATE" && !bytes.Contains(clock, []byte(".")) {
		dst = append(dst, ".0"...)
	}
	if column.Kind == table.Instant {
		dst = append(dst, " +00:00"...)
	}
	return dst, nil
}

// fitInterval gives ISO 8601 as Oracle reads it, with one sign for all parts.
func fitInterval(dst []byte, column *engine.Column, text []byte) ([]byte, error) {
	days, clock, _ := bytes.Cut(text, []byte("T"))
	_, fraction, _ := bytes.Cut(clock, []byte("."))
	parts := bytes.FieldsFunc(text, func(r rune) bool { return r >= 'A' })
	isZero := string(text) == "PT0S"
	negatives := bytes.Count(text, []byte("-"))
	hasMonths := bytes.ContainsAny(days, "YM")
	switch {
	case isZero && column.Type == typeMonths:
		return append(dst, "P0M"...), nil
	case hasMonths != (column.Type == typeMonths) || hasMonths && bytes.ContainsAny(text, "DT") || negatives > 0 && negatives < len(parts):
		return dst, engine.FitError(column, "has parts or signs that do not go together")
	case len(fraction)-len("S") > column.Scale:
		return dst, engine.FitError(column, "is too precise")
	case negatives > 0:
		dst = append(dst, '-')
	}
	return append(dst, bytes.ReplaceAll(text, []byte("-"), nil)...), nil
}
