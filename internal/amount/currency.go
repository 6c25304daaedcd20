package amount

import (
	"slices"

	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/stream"
)

// adoptCurrency takes the amounts of a table that names no currency to be in the one that it is known to hold, or else in
// the only one that the other table names.
func (c *column) adoptCurrency(plan *equality.Plan, found sample) {
	for side, own := range found.currencies {
		other := found.currencies[1-side]
		known := plan.KnownCurrency(equality.Side(side), c.index)
		switch {
		case len(own) > 0 || len(other) == 0:
		case known != "":
			c.sides[side].currency = []byte(known)
		case len(other) == 1:
			c.sides[side].currency = []byte(other[0])
		}
		c.mayHide = c.mayHide || len(own) > 0
	}
}

// currencyColumn names the currency of a row's amounts.
type currencyColumn struct {
	index int
	// of is price for price_currency.
	of words
}

func currencyColumnsOf(shape *stream.Shape, amounts []*column) (all []currencyColumn) {
	for i, other := range shape.Schema.Columns {
		of, found := wordsOf(other.Name).cutCurrency()
		if found && !slices.ContainsFunc(amounts, func(c *column) bool { return c.index == i }) {
			all = append(all, currencyColumn{i, of})
		}
	}
	return all
}

// chooseCurrencyColumns prefers price_currency for the column price. Otherwise it takes them all, since to split a sum
// needlessly does less harm than to add two currencies.
func (c candidate) chooseCurrencyColumns(shape *stream.Shape, all []currencyColumn) {
	if c.name.hasAny(quantityWords) && !c.name.hasAny(moneyWords) {
		return
	}
	chosen := slices.DeleteFunc(slices.Clone(all), func(other currencyColumn) bool {
		return len(other.of) == 0 || slices.ContainsFunc(other.of, func(word string) bool { return !slices.Contains(c.name, word) })
	})
	if len(chosen) == 0 {
		chosen = all
	}
	for _, each := range chosen {
		c.currencyColumns = append(c.currencyColumns, each.index)
		other := shape.Schema.Columns[each.index]
		c.mayHide = c.mayHide || other.Added || other.Removed || other.Ignored
	}
}
