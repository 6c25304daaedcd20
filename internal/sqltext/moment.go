package sqltext

import (
	"bytes"
	"strconv"

	"github.com/rowdrift/rowdrift/table"
)

// Moment is a date, a timestamp or an instant in UTC, taken apart.
type Moment struct {
	Value
	// Year is 0 for 1 BC.
	Year int
	// day is -MM-DD, and clock is empty for a date.
	day, clock []byte
}

func splitMoment(v Value) (m Moment, ok bool) {
	date, clock, _ := bytes.Cut(bytes.TrimSuffix(v.Text, []byte("Z")), []byte("T"))
	at := len(date) - len("-01-05")
	if at < len("2026") || date[at] != '-' || !consistsOf(date, digits+"-") || !consistsOf(clock, digits+":.") {
		return Moment{}, false
	}
	year, err := strconv.Atoi(string(date[:at]))
	return Moment{v, year, date[at:], clock}, err == nil
}

// HasZeroPart reports whether the month or the day is 0.
func (m Moment) HasZeroPart() bool { return bytes.Contains(m.day, []byte("-00")) }

// IsStandard reports whether it is a day of the years 1 to 9999.
func (m Moment) IsStandard() bool { return m.Year >= 1 && m.Year <= 9999 && !m.HasZeroPart() }

// AppendQuoted appends it in quotes, with a space for the T and a suffix for any Z.
func (m Moment) AppendQuoted(dst []byte, suffix string) []byte {
	dst = append(dst, '\'')
	for place := 1000; place > max(m.Year, 1); place /= 10 {
		dst = append(dst, '0')
	}
	dst = append(strconv.AppendInt(dst, int64(m.Year), 10), m.day...)
	if len(m.clock) > 0 {
		dst = append(append(dst, ' '), m.clock...)
	}
	return append(append(dst, suffix...), '\'')
}

// AppendStandard appends the standard's literal, with a suffix within its quotes.
func (m Moment) AppendStandard(dst []byte, suffix string) []byte {
	switch m.Kind {
	case table.Date:
		return m.AppendQuoted(append(dst, "DATE "...), suffix)
	case table.Instant:
		suffix = UTC + suffix
	}
	return m.AppendQuoted(append(dst, "TIMESTAMP "...), suffix)
}

// UTC ends the literal of an instant.
const UTC = " +00:00"

func (d *Dialect) appendMoment(dst []byte, v Value) ([]byte, error) {
	m, ok := splitMoment(v)
	switch {
	case string(bytes.TrimPrefix(v.Text, []byte("-"))) == "infinity":
		return d.appendNonFinite(dst, v)
	case !ok:
		return d.AppendText(dst, v.Text)
	case d.AppendMoment != nil:
		dst, ok = d.AppendMoment(dst, m)
	default:
		dst = m.AppendStandard(dst, "")
		ok = m.IsStandard()
	}
	if !ok {
		return nil, d.cannotHold(v)
	}
	return dst, nil
}
