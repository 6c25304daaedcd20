package binlog

import (
	"strconv"
	"time"

	"github.com/rowdrift/rowdrift/internal/value"
)

// A decimal has 4 bytes for each 9 digits on either side of its point, and fewer for the rest.
const groupDigits = 9

func digitsSize(digits int) int {
	return digits/groupDigits*4 + [groupDigits]int{0, 1, 1, 2, 2, 3, 3, 4, 4}[digits%groupDigits]
}

// AppendDecimal formats a Decimal with all the digits of its scale.
//
// The groups of digits are big-endian. The first bit is inverted, and for a negative number all the
// bits are inverted as well. In a DECIMAL(4,2), 1.50 is 81 32 and -1.50 is 7e cd.
func AppendDecimal(dst, data []byte, precision, scale int) []byte {
	digits := make([]byte, 0, 96)
	mask := byte(0)
	if data[0]&0x80 == 0 {
		digits = append(digits, '-')
		mask = 0xff
	}
	signBit := byte(0x80)
	group := func(width int) {
		number := 0
		size := digitsSize(width)
		for _, b := range data[:size] {
			number = number<<8 | int(b^mask^signBit)
			signBit = 0
		}
		data = data[size:]
		if width > 0 {
			digits = appendPadded(digits, number, width)
		}
	}
	group((precision - scale) % groupDigits)
	for range (precision-scale)/groupDigits + scale/groupDigits {
		group(groupDigits)
	}
	group(scale % groupDigits)
	return value.AppendScaled(dst, digits, scale)
}

func appendPadded(dst []byte, number, width int) []byte {
	limit := 10
	for range width - 1 {
		if number < limit {
			dst = append(dst, '0')
		}
		limit *= 10
	}
	return strconv.AppendInt(dst, int64(number), 10)
}

func appendDate(dst []byte, year, month, day int) []byte {
	dst = appendPadded(dst, year, 4)
	dst = appendPadded(append(dst, '-'), month, 2)
	return appendPadded(append(dst, '-'), day, 2)
}

func appendClock(dst []byte, hour, minute, second, microsecond int) []byte {
	dst = appendPadded(dst, hour, 2)
	dst = appendPadded(append(dst, ':'), minute, 2)
	dst = appendPadded(append(dst, ':'), second, 2)
	return appendPadded(append(dst, '.'), microsecond, 6)
}

// appendPackedTime formats the server's packed form of a time. From the lowest bit, that has 24 bits
// of microseconds, 6 of seconds, 6 of minutes, and then the hours. A packed date and time has
// 5 bits of hours, then 5 of the day, and then year*13 + month.
func appendPackedTime(dst []byte, packed int64) []byte {
	if packed < 0 {
		dst = append(dst, '-')
		packed = -packed
	}
	return appendClock(dst, int(packed>>36), int(packed>>30&63), int(packed>>24&63), int(packed&0xffffff))
}

func appendPackedDate(dst []byte, packed int64) []byte {
	months := int(packed >> 46)
	return appendDate(dst, months/13, months%13, int(packed>>41&31))
}

func appendPackedDatetime(dst []byte, packed int64) []byte {
	return appendPackedTime(append(appendPackedDate(dst, packed), ' '), packed&(1<<41-1))
}

// microseconds has the unit of a fraction of a second, by the length of the fraction in bytes.
var microseconds = [...]int64{0, 10_000, 100, 1}

// AppendTemporal formats a Date, Time, Datetime or Timestamp as SQL does, in UTC and with six digits of fraction.
func AppendTemporal(dst, data []byte, stored Type) []byte {
	whole := int64(BigEndian(data[:fixedSizes[stored]]))
	fraction := data[fixedSizes[stored]:]
	micros := int64(BigEndian(fraction)) * microseconds[len(fraction)]
	switch {
	case stored == Date:
		packed := int(LittleEndian(data))
		return appendDate(dst, packed>>9, packed>>5&15, packed&31)
	case stored == Datetime:
		return appendPackedDatetime(dst, (whole&^(1<<39))<<24+micros)
	case stored == Time:
		// The sign covers the fraction too.
		bits := 8 * len(fraction)
		size := int64(BigEndian(data)) - 1<<(23+bits)
		if size < 0 {
			dst = append(dst, '-')
			size = -size
		}
		return appendPackedTime(dst, size>>bits<<24+size&(1<<bits-1)*microseconds[len(fraction)])
	case whole == 0 && micros == 0:
		return appendPackedDatetime(dst, 0)
	}
	at := time.Unix(whole, 0).UTC()
	year, month, day := at.Date()
	hour, minute, second := at.Clock()
	return appendClock(append(appendDate(dst, year, int(month), day), ' '), hour, minute, second, int(micros))
}
