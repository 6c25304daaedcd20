package feed

import (
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// Encodings is a set of ways in which a connector may have written a column's values.
type Encodings uint8

// The first four are the units in which a date or a time is counted. Plain is a decimal written in digits.
const (
	Days Encodings = 1 << iota
	Milliseconds
	Microseconds
	Nanoseconds
	Base64
	Hex
	Plain
)

// EncodingNames are the values of --feed-encoding, in the order of the constants.
var EncodingNames = []string{"days", "ms", "us", "ns", "base64", "hex", "plain"}

// Names returns those of the set's members.
func (e Encodings) Names() (names []string) {
	for bit, name := range EncodingNames {
		if e&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// Validate fails for an unknown encoding, or a malformed placeholder.
func (o *Options) Validate() error {
	if digits, isHex := strings.CutPrefix(o.Placeholder, "hex:"); isHex {
		if _, err := hex.DecodeString(digits); err != nil {
			return fmt.Errorf("--unavailable-value %q has no pairs of hex digits after hex:; give it as the connector's unavailable.value.placeholder", o.Placeholder)
		}
	}
	for _, column := range slices.Sorted(maps.Keys(o.Encodings)) {
		if name := o.Encodings[column]; !slices.Contains(EncodingNames, name) {
			return fmt.Errorf("unknown --feed-encoding %q for column %q; %s", name, column, display.Suggest(name, EncodingNames))
		}
	}
	return nil
}

// EncodingOf returns the one that the user has given for a column, or 0.
func (o *Options) EncodingOf(column string) Encodings {
	for given, name := range o.Encodings {
		if bit := slices.Index(EncodingNames, name); bit >= 0 && strings.EqualFold(given, column) {
			return 1 << bit
		}
	}
	return 0
}

// AsFloat32 returns the shortest text of a 32-bit float that was widened to 64, as 3.14 is to 3.140000104904175.
func AsFloat32(number []byte) (narrow []byte, isFloat32 bool) {
	wide, err := strconv.ParseFloat(string(number), 64)
	if err != nil || float64(float32(wide)) != wide {
		return nil, false
	}
	// A longer decimal may only round to that float.
	encoded := value.AppendFloat(nil, wide, 64)
	if string(value.AppendCanonical(nil, table.Float, encoded)) != string(value.ShortenFloat(value.AppendCanonical(nil, table.Float, number), 64)) {
		return nil, false
	}
	return value.AppendFloat(nil, wide, 32), true
}
