package engine

import (
	"bytes"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// FitError is the error for a value that a column would not store as it is.
func FitError(column *Column, problem string) error {
	return fmt.Errorf("%s for the target's %s; correct the value, or change the column's type", problem, column.Declared)
}

// CheckSize fails for a value that exceeds a column's Size or Scale. Servers tend to truncate or round those
// silently.
func CheckSize(column *Column, text []byte) error {
	switch column.Kind {
	case table.Text:
		if column.Size > 0 && len(text) > column.Size && utf8.RuneCount(text) > column.Size {
			return FitError(column, "is too long")
		}
	case table.Integer:
		return checkRange(column, text)
	case table.Decimal:
		if column.Size > 0 {
			return CheckDigits(column, text, column.Size, column.Scale)
		}
	case table.Float:
		return checkFloat(column, text)
	case table.Time, table.Timestamp, table.Instant:
		if secondDigits(text) > column.Scale {
			return fmt.Errorf("is too precise for the target's %s; cut it with --time-precision, or change the column's type", column.Declared)
		}
	case table.Interval:
		if secondDigits(text) > 6 {
			return FitError(column, "is too precise")
		}
	}
	return nil
}

// CheckCalendar fails for a date whose month or day is 0.
func CheckCalendar(column *Column, text []byte) error {
	const year, day = len("2026"), len("2026-01-05")
	if value.Family(column.Kind) != table.Timestamp || len(text) < day || !bytes.Contains(text[year:day], []byte("-00")) {
		return nil
	}
	return fmt.Errorf("%w, as the target's %s needs; %s", value.ErrZeroDate, column.Declared, value.Remedy(value.ErrZeroDate))
}

func secondDigits(text []byte) int {
	_, fraction, _ := bytes.Cut(text, []byte("."))
	return len(fraction) - len(bytes.TrimLeft(fraction, "0123456789"))
}

func checkRange(column *Column, text []byte) (err error) {
	if column.Unsigned {
		_, err = strconv.ParseUint(string(text), 10, column.Size)
	} else {
		_, err = strconv.ParseInt(string(text), 10, column.Size)
	}
	if err != nil {
		return FitError(column, "is out of range")
	}
	return nil
}

// CheckDigits fails for a number with more digits than a size and a scale allow.
func CheckDigits(column *Column, text []byte, size, scale int) error {
	var room [64]byte
	canonical := value.AppendCanonical(room[:0], column.Kind, text)
	whole, fraction, _ := bytes.Cut(bytes.TrimLeft(canonical, "-0"), []byte("."))
	switch {
	case string(canonical) == "NaN":
	case len(fraction) > scale || bytes.Contains(canonical, []byte("e-")):
		return FitError(column, "is too precise")
	case len(whole) > size-scale || bytes.ContainsAny(canonical, "eI"):
		return FitError(column, "is out of range")
	}
	return nil
}

func checkFloat(column *Column, text []byte) error {
	if column.Size != 32 {
		return nil
	}
	var shortest [32]byte
	narrow, _ := strconv.ParseFloat(string(text), 32)
	if !bytes.Equal(value.AppendFloat(shortest[:0], narrow, 32), text) {
		return FitError(column, "is too precise")
	}
	return nil
}
