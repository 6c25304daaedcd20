// Package sqltext spells names and values as SQL, in the Dialect that an engine defines.
//
// A literal means the same whatever the session's escaping mode, and holds no
// control character nor anything that the engine's command-line client acts on.
package sqltext

import (
	"fmt"
	"strings"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/table"
)

// Dialect is how an engine writes names, literals and a script of changes.
type Dialect struct {
	// Flag is the value of --dialect, which also takes any Alias.
	Flag, Alias string
	// Quote encloses one part of a name.
	Quote func(name string) string
	// Unsafe, if set, is text that no name in a script may hold, and UnsafeProblem says so.
	Unsafe, UnsafeProblem string
	Literals
	Statements
}

// Literals spell values. Only AppendText must be set: the others have the standard's spelling
// as their default, and are given only what is finite and spelled as its kind prescribes.
type Literals struct {
	// AppendText appends an expression for UTF-8 text.
	AppendText func(dst, text []byte) ([]byte, error)
	// NumericBooleans is set where they are written as 1 and 0.
	NumericBooleans bool
	// NonFinite has the literals for those that the engine can hold of NaN, the
	// numbers Infinity and -Infinity, and the times infinity and -infinity.
	NonFinite map[string]string
	// AppendWide takes an integer or a decimal that is no integer of 64 bits.
	AppendWide  func(dst, text []byte) []byte
	AppendFloat func(dst []byte, v Value) []byte
	// AppendMoment reports whether the engine can hold it.
	AppendMoment func(dst []byte, m Moment) ([]byte, bool)
	// AppendBinary takes hex digits.
	AppendBinary func(dst, digits []byte) ([]byte, error)
	// Typed has what goes around the text of a time, a UUID or JSON, where text would not do.
	Typed map[table.Kind]Affixes
}

// Affixes stand on either side of a piece of SQL.
type Affixes struct{ Before, After string }

// Statements are what a script needs beyond INSERT, UPDATE and DELETE.
type Statements struct {
	// Transaction goes around a script, so that one which is cut off commits nothing.
	Transaction Affixes
	// OnConflict follows INSERT and UPDATE, where a table can be declared to pass over a conflict.
	OnConflict string
	// Tolerate goes around a statement that must give so many warnings, and no more. See Column.WarnsOfEmpty.
	Tolerate func(warnings int) Affixes
	// DeleteOne, if the engine can, returns what goes around a condition to delete one of the rows
	// that meet it. It takes the table as SQL, and the names of its columns.
	DeleteOne func(target string, columns []string) (Affixes, error)
	// In these conditions @ stands for a column and ? for a value. IsNullOrEmpty is valid whatever
	// the column's type. The others are set where = will not do, as under a case-blind collation.
	IsNullOrEmpty, IsSameText, IsSameJSON string
	// EmptyIsNull is set when empty text is NULL.
	EmptyIsNull bool
	// ComparesAnyText is set when IsSameText is valid for a column of numbers too.
	ComparesAnyText bool
	// ShortLines puts each item of a list on a line of its own.
	ShortLines bool
}

// Dialects are those that --dialect can name.
type Dialects []*Dialect

// Flags returns their names.
func (all Dialects) Flags() (flags []string) {
	for _, d := range all {
		flags = append(flags, d.Flag)
	}
	return flags
}

// Named returns the one of a name, which is not empty.
func (all Dialects) Named(name string) (*Dialect, error) {
	for _, d := range all {
		if lower := strings.ToLower(name); lower == d.Flag || lower == d.Alias {
			return d, nil
		}
	}
	return nil, fmt.Errorf("unknown --dialect %q; %s", name, display.Suggest(name, all.Flags()))
}
