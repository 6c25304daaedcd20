package parquet

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"math"
	"strconv"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// encoding is a Parquet type, and the conversion from canonical text to it.
type encoding struct {
	node   pq.Node
	encode encodeFunc
}

// encodeFunc reports whether its type holds the value exactly.
type encodeFunc func(text []byte, a *arena) (_ pq.Value, fits bool)

const (
	secondsPerDay = 24 * 60 * 60
	zoneless      = "2006-01-02T15:04:05"
)

// arena is scratch space for encoded values that are not slices of their text.
type arena []byte

// keep stores the result of an append to the arena, and returns the appended bytes.
func (a *arena) keep(grown []byte) []byte {
	start := len(*a)
	*a = grown
	return grown[start:]
}

// encodingsOf leaves out decimals, whose type depends on all their values, and text, which always fits.
func encodingsOf(kind table.Kind) []encoding {
	switch kind {
	case table.Boolean:
		return []encoding{{pq.Leaf(pq.BooleanType), encodeBoolean}}
	case table.Integer:
		return []encoding{{pq.Int(64), encodeInteger}}
	case table.Float:
		return []encoding{floatEncoding(64)}
	case table.Date:
		return []encoding{{pq.Date(), encodeDate}}
	case table.Time:
		return []encoding{timeEncoding(pq.Microsecond), timeEncoding(pq.Nanosecond)}
	case table.Timestamp, table.Instant:
		return []encoding{timestampEncoding(pq.Microsecond, kind), timestampEncoding(pq.Nanosecond, kind)}
	case table.UUID:
		return []encoding{{pq.UUID(), encodeUUID}}
	case table.JSON:
		return []encoding{{pq.JSON(), encodeJSON}}
	case table.Binary:
		return []encoding{{pq.Leaf(pq.ByteArrayType), encodeBinary}}
	}
	return nil
}

func textEncoding() encoding { return encoding{pq.String(), encodeText} }

func encodeText(text []byte, _ *arena) (pq.Value, bool) { return pq.ByteArrayValue(text), true }

func encodeJSON(text []byte, _ *arena) (pq.Value, bool) {
	return pq.ByteArrayValue(text), json.Valid(text)
}

func encodeBoolean(text []byte, _ *arena) (pq.Value, bool) {
	return pq.BooleanValue(string(text) == "true"), string(text) == "true" || string(text) == "false"
}

func encodeInteger(text []byte, _ *arena) (pq.Value, bool) {
	n, err := strconv.ParseInt(string(text), 10, 64)
	return pq.Int64Value(n), err == nil
}

func floatEncoding(bits int) encoding {
	node := pq.Leaf(pq.DoubleType)
	if bits == 32 {
		node = pq.Leaf(pq.FloatType)
	}
	return encoding{node, func(text []byte, a *arena) (pq.Value, bool) {
		f, err := strconv.ParseFloat(string(text), bits)
		if bits == 32 {
			return pq.FloatValue(float32(f)), err == nil && bytes.Equal(a.keep(value.AppendFloat(*a, f, bits)), text)
		}
		return pq.DoubleValue(f), err == nil
	}}
}

func encodeBinary(text []byte, a *arena) (pq.Value, bool) {
	digits, prefixed := bytes.CutPrefix(text, []byte(`\x`))
	grown, err := hex.AppendDecode(*a, digits)
	return pq.ByteArrayValue(a.keep(grown)), prefixed && err == nil
}

func encodeUUID(text []byte, a *arena) (pq.Value, bool) {
	grown := []byte(*a)
	fits := len(text) == 36
	for group := range bytes.SplitSeq(text, []byte("-")) {
		var err error
		grown, err = hex.AppendDecode(grown, group)
		fits = fits && err == nil
	}
	id := a.keep(grown)
	return pq.FixedLenByteArrayValue(id), fits && len(id) == 16
}

// parseTime refuses infinity, zero dates, years without four digits and digits past the nanosecond.
func parseTime(layout string, text []byte) (time.Time, bool) {
	const nanosecondDigits = len(".123456789")
	t, err := time.Parse(layout, string(text))
	return t, err == nil && len(text) <= len(layout)+nanosecondDigits
}

func encodeDate(text []byte, _ *arena) (pq.Value, bool) {
	t, ok := parseTime(time.DateOnly, text)
	return pq.Int32Value(int32(t.Unix() / secondsPerDay)), ok
}

func timeEncoding(unit pq.TimeUnit) encoding {
	return encoding{pq.TimeAdjusted(unit, false), func(text []byte, _ *arena) (pq.Value, bool) {
		t, ok := parseTime(time.TimeOnly, text)
		elapsed := t.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC))
		return pq.Int64Value(int64(elapsed / unit.Duration())), ok && elapsed%unit.Duration() == 0
	}}
}

func timestampEncoding(unit pq.TimeUnit, kind table.Kind) encoding {
	return encoding{pq.TimestampAdjusted(unit, kind == table.Instant), func(text []byte, _ *arena) (pq.Value, bool) {
		ticks, fits := ticksOf(text, unit.Duration(), kind)
		return pq.Int64Value(ticks), fits
	}}
}

// ticksOf counts from 1970 to a timestamp or an instant.
func ticksOf(text []byte, tick time.Duration, kind table.Kind) (_ int64, fits bool) {
	var t time.Time
	var ok bool
	if kind == table.Instant {
		// The library has a fast path for this layout.
		t, ok = parseTime(time.RFC3339, text)
		ok = ok && text[len(text)-1] == 'Z' && len(text) <= len(zoneless+".123456789Z")
	} else {
		t, ok = parseTime(zoneless, text)
	}
	perSecond := int64(time.Second / tick)
	seconds := t.Unix()
	fraction := time.Duration(t.Nanosecond())
	inRange := max(seconds, -seconds) < math.MaxInt64/perSecond
	return seconds*perSecond + int64(fraction/tick), ok && inRange && fraction%tick == 0
}
