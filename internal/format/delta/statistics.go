package delta

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// statistics is what is kept of a file's, which are optional.
type statistics struct {
	Rows *int64 `json:"numRecords"`
	// text is all of them, as JSON.
	text string
}

// UnmarshalJSON takes a string that holds JSON. Statistics that cannot be read are as good as none.
func (s *statistics) UnmarshalJSON(quoted []byte) error {
	type fields statistics
	if json.Unmarshal(quoted, &s.text) != nil || json.Unmarshal([]byte(s.text), (*fields)(s)) != nil {
		*s = statistics{}
	}
	return nil
}

// columnStatistics is the form of statistics.text.
type columnStatistics struct {
	Rows     int64                      `json:"numRecords"`
	Least    map[string]json.RawMessage `json:"minValues,omitempty"`
	Greatest map[string]json.RawMessage `json:"maxValues,omitempty"`
	Nulls    map[string]json.RawMessage `json:"nullCount"`
}

// Bounds is what is known of one column of a file.
type Bounds struct {
	// Nulls is -1 if it is not known.
	Nulls int64
	// Least and Greatest hold if AreKnown. As other writers store them, either may be cut short: a time to
	// milliseconds, and text to its first characters.
	Least, Greatest string
	AreKnown        bool
}

// BoundsOf returns what the log says of a column.
func (f *File) BoundsOf(column string) Bounds {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if known, found := f.bounds[column]; found {
		return known
	}
	bounds := Bounds{Nulls: -1}
	var stored columnStatistics
	if json.Unmarshal([]byte(f.Stats.text), &stored) == nil {
		// A count that is missing or null leaves it unknown.
		_ = json.Unmarshal(stored.Nulls[column], &bounds.Nulls)
		var hasLeast, hasGreatest bool
		bounds.Least, hasLeast = textOfBound(stored.Least[column])
		bounds.Greatest, hasGreatest = textOfBound(stored.Greatest[column])
		bounds.AreKnown = hasLeast && hasGreatest
	}
	if f.bounds == nil {
		f.bounds = map[string]Bounds{}
	}
	f.bounds[column] = bounds
	return bounds
}

// textOfBound takes a number or a string. A writer that cuts text within a character may have left a replacement for it, which bounds nothing.
func textOfBound(bound json.RawMessage) (text string, isKnown bool) {
	if bytes.HasPrefix(bound, []byte(`"`)) {
		err := json.Unmarshal(bound, &text)
		return text, err == nil && !strings.ContainsRune(text, utf8.RuneError)
	}
	var number json.Number
	err := json.Unmarshal(bound, &number)
	return number.String(), err == nil && number != ""
}

// IndexedColumns returns how many of the first columns readers expect statistics of.
func (h *Head) IndexedColumns() int {
	const usual = 32
	count, err := strconv.Atoi(h.Property("delta.dataSkippingNumIndexedCols"))
	switch {
	case count < 0 || h.Property("delta.dataSkippingStatsColumns") != "":
		return math.MaxInt
	case err != nil:
		return usual
	}
	return count
}

// ColumnBounds is Bounds as a new file's statistics have them.
type ColumnBounds struct {
	name            string
	nulls           int64
	least, greatest json.RawMessage
	// isOrdered is set for a type of which readers expect bounds.
	isOrdered bool
}

// Shorten takes bounds that are exact, in the column's standard form.
func Shorten(column source.Column, exact Bounds) ColumnBounds {
	short := ColumnBounds{name: column.Name, nulls: exact.Nulls, isOrdered: column.Kind != table.Binary}
	if least, greatest := exact.asJSON(column); exact.AreKnown && json.Valid(least) && json.Valid(greatest) {
		short.least = least
		short.greatest = greatest
	}
	return short
}

// formatStatistics has bounds for all columns or for none. delta-rs takes a missing one
// for NULL, and then finds no row in the file for any filter on that column.
func formatStatistics(rows int64, columns []ColumnBounds) string {
	all := columnStatistics{rows, map[string]json.RawMessage{}, map[string]json.RawMessage{}, map[string]json.RawMessage{}}
	for _, c := range columns {
		all.Nulls[c.name] = mustMarshal(c.nulls)
		if c.least != nil {
			all.Least[c.name] = c.least
			all.Greatest[c.name] = c.greatest
		}
	}
	if slices.ContainsFunc(columns, func(c ColumnBounds) bool { return c.isOrdered && c.least == nil && c.nulls < rows }) {
		all.Least = nil
		all.Greatest = nil
	}
	return string(mustMarshal(all))
}

// mustMarshal is for values that hold only strings, whole numbers, booleans and valid JSON.
func mustMarshal[T any](v T) []byte {
	text, _ := json.Marshal(v)
	return text
}

// asJSON returns no valid JSON for bounds that cannot be stored, such as infinity.
func (b Bounds) asJSON(column source.Column) (least, greatest []byte) {
	kind := column.Kind
	switch {
	case kind == table.Integer || kind == table.Float || kind == table.Boolean:
		return []byte(b.Least), []byte(b.Greatest)
	case kind == table.Decimal:
		return decimalBound(b.Least, column, decimal.Decimal.RoundFloor), decimalBound(b.Greatest, column, decimal.Decimal.RoundCeil)
	case kind == table.Date:
		return mustMarshal(b.Least), mustMarshal(b.Greatest)
	case kind == table.Timestamp || kind == table.Instant:
		return timeBound(b.Least, 0, kind), timeBound(b.Greatest, time.Millisecond-1, kind)
	case kind == table.Text && utf8.ValidString(b.Least) && utf8.ValidString(b.Greatest):
		return mustMarshal(string(prefixOf(b.Least))), textAbove(b.Greatest)
	}
	return nil, nil
}

// decimalBound rounds outward to the digits of a double, as which some readers take any number in the statistics.
func decimalBound(text string, column source.Column, round func(decimal.Decimal, int32) decimal.Decimal) []byte {
	const digitsOfDouble = 15
	exact, err := decimal.NewFromString(text)
	if err != nil {
		return nil
	}
	rounded := round(exact, digitsOfDouble-int32(exact.NumDigits())-exact.Exponent())
	if rounded.Abs().GreaterThanOrEqual(decimal.New(1, int32(column.Size-column.Scale))) {
		rounded = exact
	}
	return []byte(rounded.String())
}

// timeBound cuts a time to milliseconds, after adding a margin. The last millisecond of all has no room for that.
func timeBound(text string, margin time.Duration, kind table.Kind) []byte {
	const lastYear = 9999
	at, err := value.ParseTime([]byte(text))
	if err != nil {
		return nil
	}
	at = at.UTC()
	bound := at.Add(margin).Format("2006-01-02T15:04:05.000")
	if at.Add(margin).Year() > lastYear {
		bound = at.Format("2006-01-02T15:04:05.000000")
	}
	if kind == table.Instant {
		bound += "Z"
	}
	return mustMarshal(bound)
}

func prefixOf(text string) (prefix []rune) {
	const longest = 32
	for _, character := range text {
		if len(prefix) == longest {
			break
		}
		prefix = append(prefix, character)
	}
	return prefix
}

// textAbove returns short text that is not less than the given one.
func textAbove(text string) []byte {
	prefix := prefixOf(text)
	if string(prefix) == text {
		return mustMarshal(text)
	}
	for last := len(prefix) - 1; last >= 0; last-- {
		if next := prefix[last] + 1; utf8.ValidRune(next) {
			return mustMarshal(string(append(prefix[:last], next)))
		}
	}
	return nil
}
