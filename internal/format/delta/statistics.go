package delta

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"
	"unicode/utf8"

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
	Least    map[string]json.RawMessage `json:"minValues"`
	Greatest map[string]json.RawMessage `json:"maxValues"`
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

// BoundsOf is for one goroutine at a time.
func (f *File) BoundsOf(column string) Bounds {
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

// ColumnBounds is Bounds as a new file's statistics have them.
type ColumnBounds struct {
	name            string
	nulls           int64
	least, greatest json.RawMessage
}

// Shorten takes bounds that are exact, in the column's standard form.
func Shorten(column source.Column, exact Bounds) ColumnBounds {
	short := ColumnBounds{name: column.Name, nulls: exact.Nulls}
	if least, greatest := exact.asJSON(column); exact.AreKnown && json.Valid(least) && json.Valid(greatest) {
		short.least = least
		short.greatest = greatest
	}
	return short
}

func formatStatistics(rows int64, columns []ColumnBounds) string {
	all := columnStatistics{rows, map[string]json.RawMessage{}, map[string]json.RawMessage{}, map[string]json.RawMessage{}}
	for _, c := range columns {
		all.Nulls[c.name] = mustMarshal(c.nulls)
		if c.least != nil {
			all.Least[c.name] = c.least
			all.Greatest[c.name] = c.greatest
		}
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
	// Some readers take any number in the statistics for a double.
	const digitsOfDouble = 15
	kind := column.Kind
	switch {
	case kind == table.Integer || kind == table.Float || kind == table.Decimal && column.Size <= digitsOfDouble:
		return []byte(b.Least), []byte(b.Greatest)
	case kind == table.Date:
		return mustMarshal(b.Least), mustMarshal(b.Greatest)
	case kind == table.Timestamp || kind == table.Instant:
		return timeBound(b.Least, 0, kind), timeBound(b.Greatest, time.Millisecond-1, kind)
	case kind == table.Text && utf8.ValidString(b.Least) && utf8.ValidString(b.Greatest):
		return mustMarshal(string(prefixOf(b.Least))), textAbove(b.Greatest)
	}
	return nil, nil
}

// timeBound cuts a time to milliseconds, after adding a margin.
func timeBound(text string, margin time.Duration, kind table.Kind) []byte {
	const lastYear = 9999
	layout := "2006-01-02T15:04:05.000"
	if kind == table.Instant {
		layout += "Z"
	}
	at, err := value.ParseTime([]byte(text))
	at = at.Add(margin).UTC()
	if err != nil || at.Year() > lastYear {
		return nil
	}
	return mustMarshal(at.Format(layout))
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
	last := &prefix[len(prefix)-1]
	*last++
	if !utf8.ValidRune(*last) {
		return nil
	}
	return mustMarshal(string(prefix))
}
