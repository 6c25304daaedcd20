package amount

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// column is one that is summed.
type column struct {
	// index is that in the schema, and so are currencyColumns, whose cells name the currency of a row's amount.
	index           int
	currencyColumns []int
	// isGuess is set if only its cells say that the column holds numbers.
	isGuess bool
	// mayHoldCodes is set if 00123 would show that the guess is wrong.
	mayHoldCodes bool
	// mayHide is set if rows that count as equal can add different amounts to the two totals.
	mayHide bool
	sides   [2]columnSide
}

// columnSide says how to read a column's text in one table.
type columnSide struct {
	// mark is the decimal mark in the column's first rows, and tableMark the one that all columns there agree on.
	mark, tableMark value.DecimalMark
	// currency, if set, is that of the cells which name none.
	currency []byte
}

// sample is what the first rows of both tables show of a column.
type sample struct {
	// cells counts the empty ones too. It is 0 if both tables are in databases.
	cells, numbers, others int
	hasFraction            bool
	hasCode                bool
	// shortest and longest are lengths of the numbers, and years counts those that could be years.
	shortest, longest, years int
	// currencies has those that each table names.
	currencies [2][]string
}

// candidate is a column that its kind does not rule out.
type candidate struct {
	*column
	name words
	// isNamed is set if an option says that it holds amounts, and isFractional if its type does.
	isNamed, isFractional bool
	sample                sample
}

// chooseColumns returns the compared columns that hold amounts.
func chooseColumns(plan *equality.Plan, options Options) (chosen []*column) {
	candidates := candidatesOf(plan, options)
	takeSamples(plan, candidates)
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool {
		return !c.isNamed && !c.sample.holdsAmounts(c.name, c.isGuess, c.isFractional)
	})
	for _, c := range candidates {
		chosen = append(chosen, c.column)
	}
	currencies := currencyColumnsOf(&plan.Shape, chosen)
	for _, c := range candidates {
		c.adoptCurrency(plan, c.sample)
		c.chooseCurrencyColumns(&plan.Shape, currencies)
	}
	return chosen
}

func candidatesOf(plan *equality.Plan, options Options) (candidates []candidate) {
	schema := &plan.Shape.Schema
	ownKeys := slices.Concat(plan.Tables[equality.Old].Key, plan.Tables[equality.New].Key)
	tolerant := slices.Collect(maps.Keys(options.Rules.Tolerances))
	tableMarks := [2]value.DecimalMark{agreedMark(plan.Tables[equality.Old]), agreedMark(plan.Tables[equality.New])}
	for _, pair := range plan.Pairs() {
		name := schema.Columns[pair.Column].Name
		isKey := slices.Contains(schema.Key, pair.Column) || slices.Contains(ownKeys, name)
		isGuess := pair.Kind == table.Text && !pair.Declared
		// A reconciliation that has no references matches its rows on their amounts.
		isMatchedAmount := plan.Shape.KeysRepeat && pair.Declared && pair.Kind == table.Decimal
		if isKey && !isMatchedAmount || !isGuess && !isNumeric(pair.Kind) {
			continue
		}
		c := candidate{
			column: &column{index: pair.Column, isGuess: isGuess, mayHide: options.hasTolerance() && pair.Lenient},
			name:   wordsOf(name), isFractional: hasFractions(plan, pair),
			isNamed: pair.Declared && pair.Kind != table.Integer || source.FindName(name, tolerant) >= 0,
		}
		c.mayHoldCodes = isGuess && !c.name.namesAmount()
		for side, t := range plan.Tables {
			c.sides[side] = columnSide{mark: t.Columns[pair.Cells[side]].Mark, tableMark: tableMarks[side]}
		}
		// Text that is the same in both tables, such as 1.500, is then another number in each.
		c.mayHide = c.mayHide || isGuess && c.hasTwoMarks()
		candidates = append(candidates, c)
	}
	return candidates
}

// hasTwoMarks reports whether the tables show different decimal marks for the column.
func (c *column) hasTwoMarks() bool {
	older := cmp.Or(c.sides[equality.Old].mark, c.sides[equality.Old].tableMark)
	newer := cmp.Or(c.sides[equality.New].mark, c.sides[equality.New].tableMark)
	return older != newer && older != value.AnyMark && newer != value.AnyMark
}

func isNumeric(kind table.Kind) bool {
	return kind == table.Integer || kind == table.Decimal || kind == table.Float
}

// hasFractions reports whether a column's type says so. NUMERIC(10) is how some engines keep an identifier.
func hasFractions(plan *equality.Plan, pair equality.Pair) bool {
	for side, t := range plan.Tables {
		if own := t.Columns[pair.Cells[side]]; own.Kind == table.Decimal && own.Scale > 0 {
			return true
		}
	}
	return false
}

func agreedMark(t *source.Info) (mark value.DecimalMark) {
	for _, own := range t.Columns {
		switch {
		case own.Mark == value.AnyMark:
		case mark == value.AnyMark:
			mark = own.Mark
		case mark != own.Mark:
			return value.AnyMark
		}
	}
	return mark
}

func takeSamples(plan *equality.Plan, candidates []candidate) {
	const mostRows = 200
	for side, t := range plan.Tables {
		r := newReader(&plan.Shape, equality.Side(side))
		var rows record.Scanner
		rows.Reset(t.Sample)
		for read := 0; read < mostRows && r.row.Next(&rows); read++ {
			for i := range candidates {
				candidates[i].sample.add(side, r.read(candidates[i].column))
			}
		}
	}
}

func (s *sample) add(side int, c cell) {
	s.cells++
	switch c.state {
	case isEmpty:
	case isCode:
		s.hasCode = true
	case isOther:
		s.others++
	case isAmbiguous:
		s.numbers++
	case isNumber:
		s.numbers++
		if len(c.currency) > 0 && !slices.Contains(s.currencies[side], string(c.currency)) {
			s.currencies[side] = append(s.currencies[side], string(c.currency))
		}
		// A float that is whole may be written as 1001.0, also in a column of identifiers.
		s.hasFraction = s.hasFraction || c.scale > 1 || !c.decimal().IsInteger() || len(c.currency) > 0
		s.shortest = min(cmp.Or(s.shortest, len(c.text)), len(c.text))
		s.longest = max(s.longest, len(c.text))
		if c.scale == 0 && 1800 <= c.units && c.units <= 2100 {
			s.years++
		}
	}
}

// holdsAmounts tells amounts from identifiers, by the column's name and then by its cells. A guess whose cells are
// all empty passes, since a column of credits may be empty for many rows.
func (s *sample) holdsAmounts(name words, isGuess, isFractional bool) bool {
	const fewest, identifierLength = 3, 8
	before, namesCurrency := name.cutCurrency()
	switch {
	case isGuess && (s.hasCode || s.others > 0 && s.others >= s.numbers):
		return false
	case isGuess && s.cells == 0 && !name.namesAmount():
		return false
	case name.namesNoAmount(), namesCurrency && len(before) == 0:
		return false
	case s.hasFraction || isFractional:
		return true
	case name.namesIdentifier(), namesCurrency && !name.hasAny(moneyWords):
		return false
	case name.namesAmount() || s.numbers < fewest:
		return true
	case s.years == s.numbers:
		return false
	}
	// Long numbers of one length are such as 20260105, or the numbers of accounts.
	return s.shortest != s.longest || s.longest < identifierLength
}
