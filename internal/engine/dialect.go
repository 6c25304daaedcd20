package engine

import (
	"strings"

	"github.com/rowdrift/rowdrift/internal/sqltext"
	"github.com/rowdrift/rowdrift/table"
)

// Operand is a column where a statement refers to it, as SQL.
type Operand struct {
	*Column
	SQL string
}

// Dialect writes the pieces of SQL that differ between engines.
//
// The engine only has to rule out rows that are surely equal, because the rest
// are compared again here. So each comparison must be sound: what it takes for
// equal is equal by the rules. It may take equal values for different, at a
// cost in speed, except within one column of a key.
type Dialect interface {
	Traits() Traits
	Abilities() DialectAbilities
	Quote(name string) string
	// Output selects a column for Session.Query. It must pass through MAX unchanged.
	Output(Operand) string
	// Integer is a column of that kind as a number that has a remainder.
	Integer(Operand) string
	// Canonical is UTF-8 text that spells the column's value as value.AppendCanonical
	// does for the given kind. The partner may be in another engine. An instant has no
	// Z where its partner is Zoneless.
	Canonical(c Operand, partner *Column, as table.Kind) string
	// Groupable is fit for GROUP BY in a union with the partner. It reports whether
	// it can stand in for Output.
	Groupable(c Operand, partner *Column, as table.Kind) (sql string, isOutput bool)
	// Match is a join condition, which may fail for NULL. Differs is never NULL.
	Match(a, b Operand, as table.Kind) string
	Differs(a, b Operand, as table.Kind) string
	// Concat joins canonical cells: each is its length in bytes, a colon and its
	// text, or a hyphen if it is NULL. The result compares by its bytes, and is
	// NULL if the engine cannot build it.
	Concat(cells []Cell) string
	// Digest is the first 60 bits of a hash of text, as a number. It is NULL if the text is.
	Digest(hash Hash, text string) string
	// Sum adds up digests, exactly or modulo SumModulus. NULL counts as a random number.
	Sum(digest string) string
	// Text is a text constant.
	Text(text string) string
}

// Cell is the Canonical of a column, with something that is NULL exactly when the column is.
type Cell struct{ Canonical, Nullness string }

// RowJoiner is a Dialect with a quicker way than Concat, which only it can reproduce.
type RowJoiner interface {
	// JoinRow gives different text for different cells, unless one holds the
	// boundary: letters and digits that are chosen at random for each run.
	JoinRow(cells []Cell, boundary string) string
}

// StyleFinder is a Dialect with Mixed columns.
type StyleFinder interface {
	// Styled is a condition that holds for text which settles or needs a value.Style.
	Styled(Operand) string
}

// MixedOrderer is a Dialect with Mixed columns, whose own order depends on how each cell is spelled.
type MixedOrderer interface {
	// AsNumber is the cell as a number. AsMoment is text in UTC that compares with a
	// constant of Syntax.Moment, or NULL for a cell that is no time.
	AsNumber(Operand) string
	AsTime(Operand) string
}

// Traits are an engine's abilities and, from measurements, its strengths.
type Traits struct {
	Name string
	// Script is the dialect of --format sql.
	Script   *sqltext.Dialect
	FullJoin bool
	// JoinsFast is set when a join of two tables takes less time than reading them.
	JoinsFast bool
	// Embedded is set when the engine runs in this process, so that reading a
	// table moves nothing over a network.
	Embedded bool
	// DDLCommits is set when CREATE and ALTER end the transaction.
	DDLCommits bool
	// LongestName, if set, is the number of bytes to which a name is cut without a word.
	LongestName int
	// ForFewGroups, if set, prepares a session for grouping many rows into few groups.
	ForFewGroups string
	// QuickHashes are those that the server may have, the cheapest first.
	QuickHashes []QuickHash
	// EmptyIsNull is set when empty text is stored as NULL.
	EmptyIsNull bool
	// NullsNotDistinct is set when a unique index takes NULL only once.
	NullsNotDistinct bool
	// CannotCompare, if set, is why this server cannot be trusted to compare values.
	CannotCompare string
	Syntax
}

// Nest joins operands so that no call or chain has more than some dozens, which
// is what engines allow.
func Nest(operands []string, open, between, closing string) string {
	const widest = 64
	if len(operands) > widest {
		half := len(operands) / 2
		operands = []string{Nest(operands[:half], open, between, closing), Nest(operands[half:], open, between, closing)}
	}
	return open + strings.Join(operands, between) + closing
}

// Compare puts an operator between the Groupable forms of two columns.
func Compare(dialect Dialect, a Operand, operator string, b Operand, as table.Kind) string {
	left, _ := dialect.Groupable(a, b.Column, as)
	right, _ := dialect.Groupable(b, a.Column, as)
	return left + operator + right
}
