package equality

import (
	"bytes"
	"cmp"

	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// A column that the user declares to hold decimals, by a type or a tolerance, may hold amounts, such as $5. Two currencies are never equal, but
// a number without any equals the same amount in each:
//
//	$5   5.00   equal
//	€5   5.00   equal
//	$5   €5     different
//
// A key cannot work that way, since the three would have to share its bytes. There a plain number stands for the
// first currency in the column, which Read detects in the order of the rows.

// findAmounts gives each column of amounts its value.Amounts.
func (c *compiler) findAmounts() {
	c.amounts = make([]*value.Amounts, len(c.Shape.Schema.Columns))
	for column := range c.amounts {
		kind, isDeclared := c.types[column]
		if tolerance := c.tolerances[column]; tolerance != nil && !isDeclared {
			kind = tolerance.Family
		}
		if kind == table.Decimal {
			c.amounts[column] = &value.Amounts{}
		}
	}
}

// currencyInSample returns the first currency that a side's sample has in a rule's column, or "".
func (p *Plan) currencyInSample(side Side, r *rule) string {
	var rows record.Scanner
	rows.Reset(p.sampledRows(side))
	for row := p.NewRecord(side); rows.Next(row); {
		if currency := r.currencyOf(r.cell(side, row)); currency != "" {
			return currency
		}
	}
	return ""
}

// prepareAmounts lets the samples show a column's currency, so that an error names the row with the other one.
func (p *Plan) prepareAmounts(r *rule) {
	r.amounts = p.amounts[r.column]
	if r.amounts == nil {
		return
	}
	r.amounts.Admit(p.currencyInSample(Old, r))
	r.amounts.Admit(p.currencyInSample(New, r))
	if r.identity {
		r.plainCurrency = &value.Amounts{}
		r.plainCurrency.Admit(r.amounts.Currency())
	}
}

// awaitsCurrency reports whether a key's plain numbers have yet to get their currency.
func (r *rule) awaitsCurrency() bool {
	return r.plainCurrency != nil && !r.hasOneCurrency && r.plainCurrency.Currency() == ""
}

// currencyOf returns "" for a cell that has no currency, or whose column holds no amounts.
func (r *rule) currencyOf(c cell) string {
	if r.amounts == nil || c.kind != table.Text {
		return ""
	}
	return value.CurrencyOf(c.text)
}

// currencyIn is currencyOf, or else the currency that the cell's column is known to hold.
func (r *rule) currencyIn(side Side, c cell) string {
	return cmp.Or(r.currencyOf(c), r.knownCurrency[side])
}

func (r *rule) currenciesDiffer(cells [2]cell) bool {
	older := r.currencyIn(Old, cells[Old])
	if older == "" {
		return false
	}
	newer := r.currencyIn(New, cells[New])
	return newer != "" && newer != older
}

// amountKey turns the canonical number in *scratch into the key of an amount.
func (r *rule) amountKey(c cell, scratch *[]byte) []byte {
	if currency := r.currencyOf(c); !r.hasOneCurrency && !r.plainCurrency.Admit(currency) {
		*scratch = append(append(*scratch, ' '), currency...)
	}
	return *scratch
}

// SetKnownCurrencies takes the currencies that a sync has stored as plain numbers in one table, by the names of its
// columns. Those numbers then differ from the other table's amounts in any other currency.
func (p *Plan) SetKnownCurrencies(side Side, currencies map[string]string) {
	for _, r := range p.rules() {
		currency := currencies[r.sides[side].Name]
		if r.amounts == nil || currency == "" || !r.sides[1-side].isText() {
			continue
		}
		r.knownCurrency[side] = currency
		if r.plainCurrency != nil {
			r.plainCurrency.SetCurrency(currency)
		}
	}
}

// KnownCurrency returns what SetKnownCurrencies has set for a column of the schema, or "".
func (p *Plan) KnownCurrency(side Side, column int) string {
	for _, r := range p.rules() {
		if r.column == column {
			return r.knownCurrency[side]
		}
	}
	return ""
}

// RequireOneCurrency is for a column whose amounts will be stored as plain numbers. Read then fails for a row of the
// new table in a second currency, even if the row is unchanged. stored is the currency that the column has, if known.
func (p *Plan) RequireOneCurrency(column int, stored string) {
	if p.amounts[column] != nil && stored != "" {
		p.amounts[column].SetCurrency(stored)
	}
	for _, r := range p.rules() {
		if r.column == column && r.amounts != nil {
			r.hasOneCurrency = true
		}
	}
}

// Currency returns the one currency of a column that RequireOneCurrency named, or "" if no row has shown it.
func (p *Plan) Currency(column int) string {
	if p.amounts[column] == nil {
		return ""
	}
	return p.amounts[column].Currency()
}

// sampledRows returns the whole rows of a side's sample, whose last may be cut short.
func (p *Plan) sampledRows(side Side) []byte {
	sample := p.Tables[side].Sample
	return sample[:bytes.LastIndexAny(sample, "\r\n")+1]
}

// isUndeclaredAmount reports whether a cell that cannot be read as a number could be under --type decimal.
func (r *rule) isUndeclaredAmount(c cell) bool {
	return r.amounts == nil && value.Family(r.kind) == table.Decimal && value.IsAmount(c.text)
}

// isSameAmount reports whether two texts would be equal amounts under some decimal marks.
func isSameAmount(older, newer []byte) bool {
	var numbers [2][][]byte
	var currencies [2]string
	for side, text := range [2][]byte{older, newer} {
		for _, mark := range []value.DecimalMark{value.DecimalPoint, value.DecimalComma} {
			if number, currency, err := value.ReadAmount(nil, table.Text, text, value.Style{Decimal: mark}); err == nil {
				numbers[side] = append(numbers[side], number)
				currencies[side] = currency
			}
		}
	}
	return shared(numbers[Old], numbers[New]) != nil && (currencies[Old] == currencies[New] || min(currencies[Old], currencies[New]) == "")
}
