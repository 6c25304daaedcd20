package value

import (
	"bytes"
	"cmp"
)

// With at most so many parts of so many digits, no sum overflows.
const (
	maxParts      = 8
	maxPartDigits = 13
)

// The units of an interval.
var (
	aYear   = interval{months: 12}
	aMonth  = interval{months: 1}
	aWeek   = interval{days: 7}
	aDay    = interval{days: 1}
	anHour  = interval{seconds: 3600}
	aMinute = interval{seconds: 60}
	aSecond = interval{seconds: 1}
)

func readInterval(dst, text []byte) ([]byte, bool) {
	v, ok := scanInterval(text)
	return v.append(dst), ok
}

func scanInterval(text []byte) (v interval, ok bool) {
	c := cursor(text)
	if negative := c.skipText("-P"); negative || c.skip('P') {
		ok = c.isoInterval(&v)
		if negative {
			v = v.negated()
		}
	} else {
		ok = c.sqlInterval(&v)
	}
	v.seconds += v.nanoseconds / 1e9
	v.nanoseconds %= 1e9
	if sign := int64(cmp.Compare(v.seconds, 0)); sign*v.nanoseconds < 0 {
		v.seconds -= sign
		v.nanoseconds += sign * 1e9
	}
	return v, ok && len(c) == 0 && max(magnitude(v.months), magnitude(v.days), magnitude(v.seconds)/3600) < 1e13
}

func (v interval) negated() interval {
	return interval{-v.months, -v.days, -v.seconds, -v.nanoseconds}
}

// amount is a count of some unit. Only seconds can have a fraction.
type amount struct{ sign, whole, nanoseconds int64 }

func (c *cursor) amount(defaultSign int64) (a amount, ok bool) {
	a.sign = cmp.Or(c.sign(), defaultSign)
	whole := c.digits()
	var fraction []byte
	if c.skip('.') {
		fraction = trimTrailingZeros(c.digits())
	}
	a.whole = atoi(whole)
	a.nanoseconds = atoi(fraction)
	for range 9 - len(fraction) {
		a.nanoseconds *= 10
	}
	return a, 0 < len(whole) && len(whole) <= maxPartDigits && len(fraction) <= 9
}

func (v *interval) add(a amount, unit interval) bool {
	count := a.sign * a.whole
	v.months += count * unit.months
	v.days += count * unit.days
	v.seconds += count * unit.seconds
	v.nanoseconds += a.sign * a.nanoseconds
	return unit != interval{} && (a.nanoseconds == 0 || unit == aSecond)
}

func (c *cursor) isoInterval(v *interval) bool {
	letters := "YMWD"
	units := [...]interval{aYear, aMonth, aWeek, aDay}
	for range maxParts {
		if len(letters) == 4 && c.skip('T') {
			letters = "HMS"
			units = [...]interval{anHour, aMinute, aSecond, {}}
		}
		a, ok := c.amount(1)
		var unit interval
		for i := range len(letters) {
			if c.skip(letters[i]) {
				unit = units[i]
				break
			}
		}
		ok = ok && v.add(a, unit)
		if !ok || len(*c) == 0 {
			return ok
		}
	}
	return false
}

// sqlInterval reads "1 year 2 mons 3 days 04:05:06", "@ 3 days 4 hours ago" and "1-2 3 4:05:06".
func (c *cursor) sqlInterval(v *interval) bool {
	if string(*c) == "0" || string(*c) == "@ 0" {
		*c = nil
		return true
	}
	// In the standard's style, a lone leading minus is the sign of every part.
	sign := int64(1)
	if bytes.HasPrefix(*c, []byte("-")) && !bytes.Contains(*c, []byte(" -")) && !bytes.ContainsAny(*c, "+adehimnorswyADEHIMNORSWY") {
		sign = -1
	}
	c.skipAny("@ ")
	for range maxParts {
		a, ok := c.amount(sign)
		if !ok || !c.intervalPart(v, a) {
			return false
		}
		if c.skipWord("ago") {
			*v = v.negated()
			return true
		}
		if !c.skipAny(", ") {
			return true
		}
	}
	return false
}

// intervalPart reads what follows an amount, and adds both.
func (c *cursor) intervalPart(v *interval, a amount) bool {
	switch {
	case c.skip('-'):
		months, ok := c.number(1, 2)
		return ok && months < 12 && v.add(a, aYear) && v.add(amount{sign: a.sign, whole: int64(months)}, aMonth)
	case c.skip(':'):
		minutes, ok := c.number(2, 2)
		seconds := amount{}
		if ok && c.skip(':') {
			ok = len(*c) > 0 && isDigit((*c)[0])
			if ok {
				seconds, ok = c.amount(a.sign)
			}
		}
		return ok && minutes < 60 && seconds.whole < 60 &&
			v.add(a, anHour) && v.add(amount{sign: a.sign, whole: int64(minutes)}, aMinute) && v.add(seconds, aSecond)
	}
	rest := *c
	rest.skipAny(" ")
	word := rest.letters()
	if len(word) == 0 {
		// A bare number counts days only before a time.
		return bytes.IndexByte(rest, ':') >= 0 && v.add(a, aDay)
	}
	*c = rest
	return v.add(a, unitNamed(word))
}

func unitNamed(word []byte) interval {
	if last := len(word) - 1; word[last]|0x20 == 's' {
		word = word[:last]
	}
	switch {
	case isWord(word, "year"):
		return aYear
	case isWord(word, "mon", "month"):
		return aMonth
	case isWord(word, "week"):
		return aWeek
	case isWord(word, "day"):
		return aDay
	case isWord(word, "hour"):
		return anHour
	case isWord(word, "min", "minute"):
		return aMinute
	case isWord(word, "sec", "second"):
		return aSecond
	}
	return interval{}
}
