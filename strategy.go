package rowdrift

// Strategy names a way to compare two tables. One that cannot be exact for the
// tables at hand is an error that says why.
type Strategy string

// The strategies are those of "rowdrift diff --strategy".
const (
	// StrategyAuto, the default, picks the fastest.
	StrategyAuto Strategy = "auto"
	// StrategyLocal reads both tables and compares them here. It is always possible.
	StrategyLocal Strategy = "local"
	// StrategyUnion and StrategyJoin need one engine that sees both tables.
	StrategyUnion Strategy = "union"
	StrategyJoin  Strategy = "join"
	// StrategyChecksum compares sums of digests in two databases.
	StrategyChecksum Strategy = "checksum"
)

// Compare says how StrategyJoin compares the columns outside the key.
type Compare string

// The comparisons are those of "rowdrift diff --compare". The default is CompareColumns.
const (
	CompareColumns Compare = "columns"
	CompareConcat  Compare = "concat"
	CompareHash    Compare = "hash"
)

// Explanation says how changes are going to be found.
type Explanation struct {
	Strategy Strategy
	Reason   string
	// SQL holds the statements that are known before any has run.
	SQL []string
}

// Explain reads no rows, and leaves the changes unread. It is empty unless they come from [Diff].
func (c *Changes) Explain() Explanation {
	explanation := c.changes.Explain()
	return Explanation{Strategy: Strategy(explanation.Strategy), Reason: explanation.Reason, SQL: explanation.SQL}
}
