package xlsx

import (
	"bytes"
	"math"
	"strconv"
	"time"

	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

const (
	millisecondsPerDay = 24 * 60 * 60 * 1000
	// afterLastDay is the serial of the year 10000.
	afterLastDay = 2958466
	// longestElapsed, in days, is about what a time.Duration holds.
	longestElapsed = 100_000
)

// appendNumber formats a stored number as the kind that its cell format implies: a time, a date or a number. A
// format never rounds it: 0.125 stays 0.125 when shown as 13%.
func appendNumber(dst, stored []byte, format shows, from1904 bool) (_ table.Kind, _ []byte, ok bool) {
	f, err := strconv.ParseFloat(string(stored), 64)
	if err != nil {
		return 0, dst, false
	}
	// A serial is a binary fraction of a day, and so a little off the time that was typed.
	milliseconds := int64(math.Round(f * millisecondsPerDay))
	switch {
	case format&showsElapsed != 0 && math.Abs(f) < longestElapsed, format == showsClock && math.Abs(f) < 1:
		return table.Time, value.AppendTime(dst, time.Duration(milliseconds)*time.Millisecond), true
	case format != 0 && format&showsElapsed == 0 && math.Abs(f) < afterLastDay:
		kind, dst := appendSerial(dst, milliseconds, format, from1904)
		return kind, dst, true
	case f == math.Trunc(f) && math.Abs(f) < 1<<53:
		return table.Integer, strconv.AppendInt(dst, int64(f), 10), true
	case isInteger(stored):
		// A program may write more digits than a spreadsheet would keep.
		return table.Integer, append(dst, stored...), true
	}
	return table.Float, value.AppendFloat(dst, f, 64), true
}

func isInteger(text []byte) bool {
	digits := bytes.TrimPrefix(text, []byte("-"))
	return len(bytes.Trim(digits, "0123456789")) == 0 && digits[0] != '0'
}

// appendSerial makes a Date only where that loses no time of day.
func appendSerial(dst []byte, milliseconds int64, format shows, from1904 bool) (table.Kind, []byte) {
	const (
		epoch1900 = -25569 * millisecondsPerDay
		epoch1904 = -24107 * millisecondsPerDay
	)
	epoch := int64(epoch1900)
	day := milliseconds / millisecondsPerDay
	// The 1900 system counts a 29 February that 1900 did not have, as day 60.
	if from1904 {
		epoch = epoch1904
	} else if milliseconds >= 0 && day < 60 {
		epoch += millisecondsPerDay
	}
	kind := table.Timestamp
	start := len(dst)
	moment := time.UnixMilli(epoch + milliseconds).UTC()
	if format == showsDay && milliseconds%millisecondsPerDay == 0 {
		kind = table.Date
		dst = value.AppendDate(dst, moment)
	} else {
		dst = value.AppendTimestamp(dst, moment)
	}
	switch {
	case from1904 || milliseconds < 0:
	case day == 0:
		copy(dst[start:], "1900-01-00")
	case day == 60:
		kind = table.Text
		copy(dst[start:], "1900-02-29")
	}
	return kind, dst
}

// appendISO formats a date that is stored as text, as strict workbooks do.
func appendISO(dst, stored []byte, format shows) (table.Kind, []byte) {
	text := string(bytes.TrimSuffix(stored, []byte("Z")))
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return table.Date, value.AppendDate(dst, day)
	}
	if clock, err := time.Parse(time.TimeOnly, text); err == nil {
		return table.Time, value.AppendTime(dst, clock.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)).Round(time.Millisecond))
	}
	moment, err := time.Parse("2006-01-02T15:04:05", text)
	if err != nil {
		return table.Text, append(dst, stored...)
	}
	moment = moment.Round(time.Millisecond)
	if format == showsDay && moment.UnixMilli()%millisecondsPerDay == 0 {
		return table.Date, value.AppendDate(dst, moment)
	}
	return table.Timestamp, value.AppendTimestamp(dst, moment)
}
