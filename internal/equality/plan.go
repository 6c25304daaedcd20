// Package equality decides which columns pair up and when two rows are equal.
//
// [NewPlan] pairs the columns of two tables and compiles a rule for each pair. A [Matcher] applies those rules to
// rows, which must come from [Plan.Read].
//
// # Equality across kinds
//
// Two cells are equal if they have the same canonical form, which package value defines. The rule for a pair of
// columns says as which kind their cells are read:
//
//   - Two typed columns of one family, such as integer and decimal, are compared by value. Columns of different
//     families are refused, unless --type names a kind.
//   - An untyped column, as in a CSV file, takes the kind of a typed partner.
//   - Two untyped columns are compared as text, since nothing says that 007 is a number.
//   - Where a column has a kind for each cell, as in SQLite, JSON or a workbook, and its partner has no fixed kind
//     either, each pair of cells decides for itself.
//
// For example:
//
//	old               new                 result
//	integer 1         decimal 1.00        equal
//	date 2026-01-05   untyped 5 Jan 2026  equal
//	integer 7         untyped 007         equal
//	untyped 7         untyped 007         different
//	integer 7         untyped seven       different, or an error in a key
//	date 2026-04-03   untyped 03/04/2026  as the column's other cells show
//
// The last is never guessed. If no cell such as 13/04/2026 and no option gives the date order, the comparison fails
// with a [Fault].
package equality

import (
	"fmt"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// Options choose the columns and the leniency of a comparison.
type Options struct {
	Key, Columns, Ignore []string
	// Rename pairs a column of the old table with one of the new.
	Rename map[string]string
	// Trim, IgnoreCase and Normalize relax the comparison of text.
	Trim, IgnoreCase, Normalize bool
	// Types says as what kind a column is compared.
	Types map[string]table.Kind
	// Tolerance is the distance or the percentage within which numbers are equal, unless Tolerances has one for their
	// column. There it may also be a time, for dates.
	Tolerance  string
	Tolerances map[string]string
	// TimePrecision, if set, is the power of ten to which seconds are cut.
	TimePrecision time.Duration
	// Timezone, if set, is that of the timestamps which have none.
	Timezone         *time.Location
	ZeroDatesAreNull bool
	// Duplicates says what becomes of a key that repeats. Empty means RefuseDuplicates.
	Duplicates string
}

// The values of Options.Duplicates.
const (
	RefuseDuplicates = "error"
	PairDuplicates   = "pair"
)

// Side is Old or New.
type Side int

// The two tables of a comparison.
const (
	Old Side = iota
	New
)

// Plan is the rules of one comparison, compiled. Goroutines may share it.
type Plan struct {
	Shape  stream.Shape
	Tables [2]*source.Info
	// SameBytesAreEqual is set when two records with the same bytes are surely equal, so that they need not be
	// parsed.
	SameBytesAreEqual bool
	// QuotesAreSpelling is set when that also holds for an old record and what WithoutQuotes makes of a new one.
	QuotesAreSpelling bool

	// identity tells rows apart, and payload is what else is compared.
	identity, payload []rule
	payloadCells      []record.Pair
	// ruleOfCell is nil unless CompareUnsplit can work. It has nil for a cell that is not compared.
	ruleOfCell []*rule
	// alwaysCompared are the indexes in payload of the rules under which the same text may be two different values,
	// as 1.500 is with different decimal marks.
	alwaysCompared []int32
	// isRead is set for a side whose rows have been through another plan's Read.
	isRead [2]bool
	// contents has an entry for each of a side's own columns.
	contents [2][]content
	doubts   [2]doubt
	// amounts has an entry for each column of the schema, which is nil unless it may hold amounts.
	amounts []*value.Amounts
}

// NewPlan pairs the columns of two tables. A table without any takes the other's.
func NewPlan(older, newer *source.Info, options Options) (*Plan, error) {
	adoptColumns(older, newer)
	adoptColumns(newer, older)
	p := &Plan{Tables: [2]*source.Info{older, newer}}
	if err := p.pairColumns(options.Rename); err != nil {
		return nil, err
	}
	if err := p.chooseColumns(options); err != nil {
		return nil, err
	}
	if err := p.compileRules(options); err != nil {
		return nil, err
	}
	if len(p.identity) == 0 {
		return nil, fmt.Errorf("%s and %s have no column in common that is compared; pair columns with --rename old=new, "+
			"check --columns and --ignore, or pass --skip-rows if a first line is a title and --no-header if it is data", older.Name, newer.Name)
	}
	p.Shape.KeysRepeat = p.Keyed() && options.Duplicates == PairDuplicates
	p.Shape.Terms = p.terms(options)
	return p, nil
}

func adoptColumns(empty, other *source.Info) {
	if len(empty.Columns) > 0 {
		return
	}
	empty.Columns = other.Columns
	if len(empty.Columns) == 0 {
		empty.Columns = []source.Column{{Name: "column1", Untyped: true}}
	}
	empty.Layout.Columns = len(empty.Columns)
}

// Keyed reports whether rows are matched by a key rather than as a multiset.
func (p *Plan) Keyed() bool { return len(p.Shape.Schema.Key) > 0 }

// Pair describes two columns that are compared.
type Pair struct {
	// Column is the pair's index in the schema, and Cells its index on each side.
	Column int
	Cells  [2]int
	// Key is set for a column that tells rows apart: without a key, all do.
	Key bool
	// Kind is what the cells are compared as.
	Kind table.Kind
	// Native is set when each cell is compared as the kind it has, so that equal
	// canonical forms prove equal values. Both columns are then of one
	// value.Family, and both instants or neither; or both are Mixed, of one Kind.
	Native bool
	// Lenient is set when different canonical forms can be equal values, NULL against empty text aside.
	Lenient bool
	// Declared is set when the user named the Kind. Styled is set when both columns are Mixed and their text is read
	// by a decimal mark or a date order that is detected from other cells.
	Declared, Styled bool
}

// Pairs returns the compared columns: those of the key, in its order, and then the rest.
func (p *Plan) Pairs() []Pair {
	var pairs []Pair
	for _, r := range slices.Concat(p.identity, p.payload) {
		older := r.sides[Old]
		newer := r.sides[New]
		pairs = append(pairs, Pair{
			Column: r.column, Cells: r.cells, Key: r.identity, Kind: r.kind, Native: r.isNative(), Lenient: r.isLenient(), Declared: r.declared,
			Styled: older.Mixed && newer.Mixed && len(older.styledKinds)+len(newer.styledKinds) > 0 && (r.tolerance != nil || !r.isMixedAlike()),
		})
	}
	return pairs
}

func (p *Plan) chooseColumns(options Options) error {
	schema := &p.Shape.Schema
	isNamed := len(options.Key) > 0
	for _, t := range p.Tables {
		if len(options.Key) == 0 {
			options.Key = t.Key
		}
	}
	key, err := p.findAll("key", options.Key)
	if err != nil {
		return err
	}
	wanted, err := p.findAll("columns", options.Columns)
	if err != nil {
		return err
	}
	ignored, err := p.findAll("ignore", slices.DeleteFunc(slices.Clone(options.Ignore), p.isOnlyUnread))
	if err != nil {
		return err
	}
	for i, position := range key {
		if err := p.checkKey(position, key[:i], ignored, isNamed); err != nil {
			return err
		}
	}
	schema.Key = key
	for i := range schema.Columns {
		narrowedOut := len(wanted) > 0 && !slices.Contains(wanted, i) && !slices.Contains(key, i)
		schema.Columns[i].Ignored = narrowedOut || slices.Contains(ignored, i)
	}
	return nil
}

// isOnlyUnread reports whether a column was dropped from a table for its unreadable type, and the other table does
// not have it either.
func (p *Plan) isOnlyUnread(name string) bool {
	older := p.Tables[Old]
	newer := p.Tables[New]
	return source.MatchName(name, slices.Concat(older.Unread, newer.Unread)) != nil &&
		source.MatchName(name, source.Names(slices.Concat(older.Columns, newer.Columns))) == nil
}

func (p *Plan) checkKey(position int, earlier, ignored []int, isNamed bool) error {
	column := p.Shape.Schema.Columns[position]
	problem := &table.ColumnError{Option: "key", Column: column.Name}
	switch {
	case !isNamed && slices.Contains(ignored, position):
		problem.Option = "ignore"
		problem.Reason = "is in the table's own key; name another key with -k, or compare it"
	case column.Added || column.Removed:
		lacking := p.Tables[New]
		if column.Added {
			lacking = p.Tables[Old]
		}
		problem.Reason = fmt.Sprintf("is not in %s (%s); %s Pair columns of different names with --rename old=new",
			lacking.Name, lacking.Side, suggestAsSentence(column.Name, source.Names(lacking.Columns)))
	case slices.Contains(earlier, position):
		problem.Reason = "is named twice; name it once"
	case slices.Contains(ignored, position):
		problem.Reason = "is also in --ignore; take it out of one of the two"
	default:
		return nil
	}
	return problem
}
