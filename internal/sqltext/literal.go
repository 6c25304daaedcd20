package sqltext

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/rowdrift/rowdrift/table"
)

// Value is a value that is not NULL, in the standard text form of its kind.
type Value struct {
	Kind table.Kind
	Text []byte
	// Single marks a float of 32 bits.
	Single bool
}

// AppendLiteral appends an expression for the value. It fails for one that the engine cannot store. A value that is
// malformed for its kind is written as text.
func (d *Dialect) AppendLiteral(dst []byte, v Value) ([]byte, error) {
	switch v.Kind {
	case table.Boolean:
		return d.appendBoolean(dst, v.Text)
	case table.Integer, table.Decimal, table.Float:
		return d.appendNumber(dst, v)
	case table.Date, table.Timestamp, table.Instant:
		return d.appendMoment(dst, v)
	case table.Binary:
		return d.appendBinary(dst, v.Text)
	}
	var around Affixes
	if v.Kind == table.JSON || v.Kind != table.Text && consistsOf(v.Text, hexDigits+":.+-") {
		around = d.Typed[v.Kind]
	}
	dst, err := d.AppendText(append(dst, around.Before...), v.Text)
	return append(dst, around.After...), err
}

const (
	digits    = "0123456789"
	hexDigits = digits + "abcdef"
)

func consistsOf(text []byte, allowed string) bool { return len(bytes.TrimLeft(text, allowed)) == 0 }

func (d *Dialect) cannotHold(v Value) error {
	return fmt.Errorf("%s has no %s such as %s", d.Flag, v.Kind, v.Text)
}

func (d *Dialect) appendBoolean(dst, text []byte) ([]byte, error) {
	yes := "TRUE"
	no := "FALSE"
	if d.NumericBooleans {
		yes = "1"
		no = "0"
	}
	switch string(text) {
	case "true":
		return append(dst, yes...), nil
	case "false":
		return append(dst, no...), nil
	}
	return d.AppendText(dst, text)
}

func isNumber(text []byte) bool {
	mantissa, exponent, scaled := bytes.Cut(bytes.TrimPrefix(text, []byte("-")), []byte("e"))
	whole, fraction, _ := bytes.Cut(mantissa, []byte("."))
	if scaled && (len(exponent) < 2 || !consistsOf(exponent[:1], "+-") || !consistsOf(exponent[1:], digits)) {
		return false
	}
	return len(whole) > 0 && consistsOf(whole, digits) && consistsOf(fraction, digits)
}

func isInt64(text []byte) bool {
	if !consistsOf(text, "-"+digits) {
		return false // without the cost of an error
	}
	_, err := strconv.ParseInt(string(text), 10, 64)
	return err == nil
}

func (d *Dialect) appendNumber(dst []byte, v Value) ([]byte, error) {
	switch {
	case string(v.Text) == "NaN" || string(v.Text) == "Infinity" || string(v.Text) == "-Infinity":
		return d.appendNonFinite(dst, v)
	case !isNumber(v.Text):
		return d.AppendText(dst, v.Text)
	case v.Kind == table.Float && d.AppendFloat != nil:
		return d.AppendFloat(dst, v), nil
	case v.Kind == table.Float:
		return appendApproximate(dst, v.Text), nil
	case d.AppendWide != nil && !isInt64(v.Text):
		return d.AppendWide(dst, v.Text), nil
	}
	return append(dst, v.Text...), nil
}

// appendApproximate gives a number an exponent, which makes it a float.
func appendApproximate(dst, text []byte) []byte {
	dst = append(dst, text...)
	if !bytes.ContainsRune(text, 'e') {
		dst = append(dst, "e0"...)
	}
	return dst
}

// CastSingles returns an AppendFloat that casts a float of 32 bits to the named type.
func CastSingles(typeName string) func([]byte, Value) []byte {
	closing := " AS " + typeName + ")"
	return func(dst []byte, v Value) []byte {
		if !v.Single {
			return appendApproximate(dst, v.Text)
		}
		return append(appendApproximate(append(dst, "CAST("...), v.Text), closing...)
	}
}

func (d *Dialect) appendNonFinite(dst []byte, v Value) ([]byte, error) {
	literal, found := d.NonFinite[string(v.Text)]
	if !found {
		return nil, d.cannotHold(v)
	}
	return append(dst, literal...), nil
}

func (d *Dialect) appendBinary(dst, text []byte) ([]byte, error) {
	data, prefixed := bytes.CutPrefix(text, []byte(`\x`))
	switch {
	case !prefixed || len(data)%2 != 0 || !consistsOf(data, hexDigits):
		return d.AppendText(dst, text)
	case d.AppendBinary != nil:
		return d.AppendBinary(dst, data)
	default:
		return AppendQuoted(append(dst, 'X'), data), nil
	}
}
