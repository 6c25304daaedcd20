package value

import (
	"encoding/binary"

	"github.com/rowdrift/rowdrift/table"
)

// The first byte of an ordered value.
const (
	orderLeast = iota
	orderNegative
	orderZero
	orderPositive
	orderGreatest
	orderNaN
)

// AppendOrdered appends bytes that sort the canonical forms of a family by
// value, and none of which start with another's. It fails for a family whose
// order is that of its text, and for anything but a canonical form.
func AppendOrdered(dst []byte, family table.Kind, canonical []byte) ([]byte, bool) {
	if family == table.Decimal || family == table.Timestamp {
		switch string(canonical) {
		case "-" + infinity, "-infinity":
			return append(dst, orderLeast), true
		case infinity, "infinity":
			return append(dst, orderGreatest), true
		case notANumber:
			return append(dst, orderNaN), true
		}
	}
	switch family {
	case table.Decimal:
		n, ok := splitNumber(canonical)
		return n.appendOrdered(dst), ok
	case table.Timestamp:
		m, err := scanMoment(canonical, AnyOrder)
		dst = appendInt(append(dst, orderZero), (((int64(m.year)*13+int64(m.month))*32+int64(m.day))*24+int64(m.hour))*60+int64(m.minute))
		return append(append(append(dst, byte(m.second)), m.fraction...), 0), err == nil
	case table.Time:
		c := cursor(canonical)
		n := number{negative: c.skip('-')}
		t := clock{}
		ok := c.clock(&t, 9)
		var seconds [20]byte
		n.whole = appendPadded(seconds[:0], uint64(t.hour)*3600+uint64(t.minute*60+t.second))
		n.fraction = t.fraction
		return appendInt(n.appendOrdered(dst), int64(t.offset)), ok
	case table.Interval:
		v, ok := scanInterval(canonical)
		return appendInt(appendInt(appendInt(appendInt(dst, v.months), v.days), v.seconds), v.nanoseconds), ok
	}
	return dst, false
}

func appendInt(dst []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(n)^1<<63)
}

// appendOrdered packs two digits a byte, so that most numbers differ in their first few bytes.
func (n number) appendOrdered(dst []byte) []byte {
	head, tail, point := n.significant()
	if len(head) == 0 {
		return append(dst, orderZero)
	}
	start := len(dst)
	dst = append(dst, orderPositive)
	switch {
	case point < -100:
		dst = appendInt(append(dst, 0), int64(point))
	case point > 100:
		dst = appendInt(append(dst, 0xff), int64(point))
	default:
		dst = append(dst, byte(point+128))
	}
	half := false
	for _, digits := range [...][]byte{head, tail} {
		for _, digit := range digits {
			half = !half
			if half {
				dst = append(dst, (digit-'0'+1)<<4)
			} else {
				dst[len(dst)-1] |= digit - '0' + 1
			}
		}
	}
	if !half {
		dst = append(dst, 0)
	}
	if n.negative {
		dst[start] = orderNegative
		for i := start + 1; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
	}
	return dst
}
