package value

import (
	"bytes"
	"time"
)

// Midnight ends the canonical form of a date.
const Midnight = "T00:00:00"

// moment is a date or a timestamp. Its month or day may be 0.
type moment struct {
	year, month, day int
	clock
}

type clock struct {
	hour, minute, second int
	// fraction is borrowed digits, without trailing zeros.
	fraction []byte
	// offset is in seconds east of UTC, if zoned.
	offset int
	zoned  bool
}

func (m *moment) isZero() bool { return m.month == 0 || m.day == 0 }

// wall returns the time in UTC that shows the same day and clock.
func (m *moment) wall() time.Time {
	return time.Date(m.year, time.Month(m.month), m.day, m.hour, m.minute, m.second, 0, time.UTC)
}

// shift moves the clock, and with it the day.
func (m *moment) shift(seconds int) {
	t := m.wall().Add(time.Duration(seconds) * time.Second)
	year, month, day := t.Date()
	m.year = year
	m.month = int(month)
	m.day = day
	m.hour, m.minute, m.second = t.Clock()
}

func (m *moment) append(dst []byte) []byte {
	dst = m.appendTime(append(appendDay(dst, m.year, m.month, m.day), 'T'))
	if m.zoned {
		dst = append(dst, 'Z')
	}
	return dst
}

func (c *clock) appendTime(dst []byte) []byte {
	dst = appendClock(dst, uint64(c.hour), c.minute, c.second)
	if len(c.fraction) > 0 {
		dst = append(append(dst, '.'), c.fraction...)
	}
	return dst
}

// IsZeroDate reports whether a canonical date has 0 for its month or its day.
func IsZeroDate(canonical []byte) bool {
	end := bytes.IndexByte(canonical, 'T')
	return end >= 5 && (string(canonical[end-2:end]) == "00" || string(canonical[end-5:end-3]) == "00")
}

// IsInstant reports whether a canonical date is in UTC.
func IsInstant(canonical []byte) bool {
	return len(canonical) > 0 && canonical[len(canonical)-1] == 'Z'
}

// IsZoneless reports whether a canonical date needs a zone to be an instant.
// Zero dates and infinities are the same in every zone.
func IsZoneless(canonical []byte) bool {
	return len(canonical) > 0 && isDigit(canonical[len(canonical)-1]) && !IsZeroDate(canonical)
}

// AppendInZone appends what the clocks of a zone show at a canonical instant.
func AppendInZone(dst, instant []byte, zone *time.Location) []byte {
	m, err := scanMoment(instant, AnyOrder)
	if err != nil {
		return append(dst, instant...)
	}
	_, offset := m.wall().In(zone).Zone()
	m.shift(offset)
	m.zoned = false
	return m.append(dst)
}

// AppendInUTC appends the first instant at which the clocks of a zone show a
// canonical timestamp. One that the clocks skip stays as it is.
func AppendInUTC(dst, timestamp []byte, zone *time.Location) []byte {
	if m, err := scanMoment(timestamp, AnyOrder); err == nil {
		wall := m.wall()
		for _, near := range [...]time.Duration{-24 * time.Hour, 0, 24 * time.Hour} {
			_, offset := wall.Add(near).In(zone).Zone()
			if _, then := wall.Add(-time.Duration(offset) * time.Second).In(zone).Zone(); then == offset {
				m.shift(-offset)
				m.zoned = true
				return m.append(dst)
			}
		}
	}
	return append(dst, timestamp...)
}

// CutFraction keeps at most the given number of digits of a second in a canonical time or date, in place.
func CutFraction(canonical []byte, digits int) []byte {
	point := bytes.IndexByte(canonical, '.')
	if point < 0 {
		return canonical
	}
	rest := cursor(canonical[point+1:])
	fraction := rest.digits()
	if kept := len(trimTrailingZeros(fraction[:min(digits, len(fraction))])); kept > 0 {
		point += 1 + kept
	}
	canonical = append(canonical[:point], rest...)
	if string(canonical) == "-00:00:00" {
		return append(canonical[:0], "00:00:00"...)
	}
	return canonical
}
