package value

import (
	"bytes"
	"math"
	"strconv"

	"github.com/rowdrift/rowdrift/table"
)

// number is a finite decimal whose digits are borrowed.
type number struct {
	negative        bool
	whole, fraction []byte
	exponent        int
}

// maxZeros is how many zeros a canonical number is padded with before it takes
// an exponent. Every float needs fewer.
const maxZeros = 400

// trimPlain is the fast path for numbers such as 12.50, which are canonical once their trailing zeros are dropped.
// point says whether '.' is the decimal mark.
func trimPlain(text []byte, point bool) (canonical []byte, ok bool) {
	c := cursor(text)
	c.skip('-')
	if whole := c.digits(); len(whole) == 0 || whole[0] == '0' || len(whole) > maxZeros {
		return nil, false
	}
	end := len(text) - len(c)
	if point && c.skip('.') {
		if fraction := trimTrailingZeros(c.digits()); len(fraction) > 0 {
			end += 1 + len(fraction)
		}
	}
	return text[:end], len(c) == 0
}

// IsDigits reports whether text is an integer that reads alike in every style.
func IsDigits(text []byte) bool {
	c := cursor(text)
	return len(c.digits()) > 0 && len(c) == 0 && len(text) <= maxZeros
}

// splitNumber takes apart digits with an optional sign, point and exponent.
func splitNumber(text []byte) (n number, ok bool) {
	c := cursor(text)
	n.negative = c.sign() < 0
	n.whole = c.digits()
	if c.skip('.') {
		n.fraction = c.digits()
	}
	n.exponent, ok = c.exponent()
	return n, ok && len(c) == 0 && len(n.whole)+len(n.fraction) > 0
}

func (c *cursor) exponent() (exponent int, ok bool) {
	if !c.skip('e') && !c.skip('E') {
		return 0, true
	}
	negative := c.sign() < 0
	exponent, ok = c.number(1, 9)
	if negative {
		exponent = -exponent
	}
	return exponent, ok
}

// significant drops the zeros at both ends. The value is then 0.digits times ten
// to the power of point, where the digits are head and tail.
func (n number) significant() (head, tail []byte, point int) {
	head = trimLeadingZeros(n.whole)
	tail = trimTrailingZeros(n.fraction)
	point = len(head) + n.exponent
	switch {
	case len(head) == 0:
		head = trimLeadingZeros(tail)
		return head, nil, point - len(tail) + len(head)
	case len(tail) == 0:
		return trimTrailingZeros(head), nil, point
	}
	return head, tail, point
}

func (n number) appendCanonical(dst []byte) []byte {
	head, tail, point := n.significant()
	count := len(head) + len(tail)
	if count == 0 {
		return append(dst, '0')
	}
	dst = appendSign(dst, n.negative)
	switch {
	case point < -maxZeros || point-count > maxZeros:
		return strconv.AppendInt(append(append(append(dst, head...), tail...), 'e'), int64(point-count), 10)
	case point <= 0:
		return append(append(appendZeros(append(dst, "0."...), -point), head...), tail...)
	case point >= count:
		return appendZeros(append(append(dst, head...), tail...), point-count)
	case point <= len(head):
		return append(append(append(append(dst, head[:point]...), '.'), head[point:]...), tail...)
	}
	point -= len(head)
	return append(append(append(append(dst, head...), tail[:point]...), '.'), tail[point:]...)
}

// digit returns the signed digit that counts ten to the power of place. The exponent must be 0.
func (n *number) digit(place int) (digit int) {
	switch {
	case place >= 0 && place < len(n.whole):
		digit = int(n.whole[len(n.whole)-1-place] - '0')
	case place < 0 && -place <= len(n.fraction):
		digit = int(n.fraction[-place-1] - '0')
	}
	if n.negative {
		return -digit
	}
	return digit
}

// Within reports whether two canonical numbers are finite and at most a distance apart, exactly.
func Within(a, b, distance []byte) bool {
	x, xOK := splitNumber(a)
	y, yOK := splitNumber(b)
	d, dOK := splitNumber(distance)
	if !xOK || !yOK || !dOK || x.exponent|y.exponent|d.exponent != 0 {
		return false
	}
	return !exceeds(&x, &y, &d) && !exceeds(&y, &x, &d)
}

// exceeds reports whether x-y-d is positive. It sums the digits from the most significant down. All lower digits
// together change the sum by less than 3, so it can stop once the sum reaches 3 or -3.
func exceeds(x, y, d *number) bool {
	sum := 0
	last := -max(len(x.fraction), len(y.fraction), len(d.fraction))
	for place := max(len(x.whole), len(y.whole), len(d.whole)) - 1; place >= last && -3 < sum && sum < 3; place-- {
		sum = 10*sum + x.digit(place) - y.digit(place) - d.digit(place)
	}
	return sum > 0
}

// ShortenFloat replaces a canonical number that is a float of the given width
// written with more digits than it needs, as in 0.10000000000000001, by the
// float's shortest form. It rounds no other number.
func ShortenFloat(canonical []byte, bits int) []byte {
	// No two numbers this short share a float.
	if len(canonical) <= 6 || bits == 64 && len(canonical) <= 15 {
		return canonical
	}
	f, exact := asFloat(canonical, bits)
	if !exact {
		return canonical
	}
	var buffer [32]byte
	n, finite := splitNumber(strconv.AppendFloat(buffer[:0], f, 'e', -1, bits))
	if !finite {
		return canonical
	}
	return n.appendCanonical(canonical[:0])
}

// AsSingle gives the shortest form of a 32-bit float that is written with more digits
// than it needs, as in 345.678894. It returns any other float as it is.
func AsSingle(text []byte) []byte {
	var room [64]byte
	f, exact := asFloat(AppendCanonical(room[:0], table.Float, text), 32)
	if !exact {
		return text
	}
	return AppendFloat(text[:0], f, 32)
}

// asFloat returns the nearest float, and whether the number is that float written with the fewest digits or
// correctly rounded to more.
func asFloat(canonical []byte, bits int) (f float64, exact bool) {
	f, err := strconv.ParseFloat(string(canonical), bits)
	if err != nil || f == 0 || math.IsNaN(f) || math.IsInf(f, 0) {
		return f, err == nil && (f != 0 || string(canonical) == "0")
	}
	n, _ := splitNumber(canonical)
	head, tail, _ := n.significant()
	var formatted, again [64]byte
	for _, precision := range [...]int{-1, len(head) + len(tail) - 1} {
		n, _ := splitNumber(strconv.AppendFloat(formatted[:0], f, 'e', precision, bits))
		if bytes.Equal(n.appendCanonical(again[:0]), canonical) {
			return f, true
		}
	}
	return f, false
}
