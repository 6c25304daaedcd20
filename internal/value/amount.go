package value

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/rowdrift/rowdrift/table"
)

// Amounts stands for a column whose numbers may be written as accountants do:
//
//	$12.50   USD 12.50   12,50 €   ($4.50)   $-4.50   CHF 5.-   5%   -
//
// The canonical and the standard form are the number alone, so whoever compares amounts must compare their
// [CurrencyOf] too. A [Converter] drops the currency for good, and therefore takes only one for each column.
// Goroutines may share an Amounts.
type Amounts struct{ currency atomic.Pointer[string] }

// Currency returns the column's currency, or "" if it has none yet.
func (a *Amounts) Currency() string {
	if known := a.currency.Load(); known != nil {
		return *known
	}
	return ""
}

// SetCurrency replaces the column's currency.
func (a *Amounts) SetCurrency(currency string) { a.currency.Store(&currency) }

// Admit reports whether a currency is the column's, or "". The first that it is given becomes the column's.
func (a *Amounts) Admit(currency string) bool {
	if currency != "" && a.currency.Load() == nil {
		a.currency.CompareAndSwap(nil, new(currency))
	}
	return currency == "" || currency == a.Currency()
}

// CheckCurrency fails with ErrCurrency unless the column admits the currency of text.
func (a *Amounts) CheckCurrency(text []byte) error {
	if currency := CurrencyOf(text); !a.Admit(currency) {
		return fmt.Errorf("%w, %s beside %s", ErrCurrency, currency, a.Currency())
	}
	return nil
}

// ReadAmount appends the canonical form of a cell's number, and returns its currency as [CurrencyOf] does. kind is
// the cell's own, and style is for text, which may be any number or amount. On an error it returns dst.
func ReadAmount(dst []byte, kind table.Kind, text []byte, style Style) (number []byte, currency string, err error) {
	if Family(kind) == table.Decimal {
		return AppendCanonical(dst, kind, text), "", nil
	}
	style.Amounts = &anyAmounts
	number, err = Read(dst, table.Decimal, text, style)
	if err != nil {
		return dst, "", err
	}
	return number, CurrencyOf(text), nil
}

// anyAmounts is for reading alone, and so never gets a currency.
var anyAmounts Amounts

// CurrencyOf returns the currency of an amount, or "" for any other text. That is its ISO 4217 code or, for a sign
// that several currencies share, such as $, the sign.
func CurrencyOf(text []byte) string {
	if len(text) == 0 || isDigit(text[0]) && isDigit(text[len(text)-1]) {
		return ""
	}
	if written, ok := scanAmount(text); ok {
		return written.currency
	}
	return ""
}

// IsAmount reports whether text is a number only in a column of [Amounts].
func IsAmount(text []byte) bool {
	for _, mark := range [...]DecimalMark{DecimalPoint, DecimalComma} {
		if _, err := Read(nil, table.Decimal, text, Style{Decimal: mark}); err == nil {
			return false
		}
	}
	_, err := readAmount(nil, text, Style{})
	return !errors.Is(err, ErrUnreadable)
}

// writtenAmount is text taken apart into a number and what surrounds it.
type writtenAmount struct {
	// digits is the number with its separators, which may yet prove unreadable. It is empty for a lone dash.
	digits   []byte
	currency string
	// mark is set by a dash in place of the fraction, as in 5.- or 5,-.
	mark DecimalMark
	// These count the signs around the number.
	minuses, pluses, opening, closing, percents int
}

func scanAmount(text []byte) (a writtenAmount, ok bool) {
	c := cursor(bytes.TrimSpace(text))
	a.scanAffixes(&c)
	if len(c) == 0 {
		return a, a.minuses == 1 && a.pluses+a.opening+a.closing == 0
	}
	if a.closing+a.percents > 0 || !isDigit(c[0]) && c[0] != '.' && c[0] != ',' {
		return a, false
	}
	end := bytes.LastIndexAny(c, "0123456789") + 1
	a.digits = c[:end]
	c = c[end:]
	a.mark = c.dashForFraction()
	opening := a.opening
	a.scanAffixes(&c)
	isBalanced := a.opening == opening && a.closing == opening
	hasOneSign := a.minuses+a.pluses+a.opening <= 1
	hasOneUnit := a.percents == 0 || a.percents == 1 && a.currency == ""
	return a, end > 0 && len(c) == 0 && isBalanced && hasOneSign && hasOneUnit
}

// scanAffixes passes all that may stand before or after a number.
func (a *writtenAmount) scanAffixes(c *cursor) {
	for len(*c) > 0 && !isDigit((*c)[0]) {
		switch {
		case c.skip(' ') || c.skipText("\u00a0") || c.skipText("\u202f"):
		case c.skipDash():
			a.minuses++
		case c.skip('+'):
			a.pluses++
		case c.skip('('):
			a.opening++
		case c.skip(')'):
			a.closing++
		case c.skip('%'):
			a.percents++
		case !a.scanCurrency(c):
			return
		}
	}
}

// scanCurrency passes a currency, unless it contradicts one before it. In $5 USD, the code says which dollar is meant.
func (a *writtenAmount) scanCurrency(c *cursor) bool {
	rest := *c
	currency := rest.currency()
	switch {
	case currency == "":
		return false
	case a.currency == "" || canMean(a.currency, currency):
		a.currency = currency
	case currency != a.currency && !canMean(currency, a.currency):
		return false
	}
	*c = rest
	return true
}

func (c *cursor) skipDash() bool {
	return c.skip('-') || c.skipText("−") || c.skipText("–") || c.skipText("—")
}

// dashForFraction passes the end of 5.- or 5,-- and returns its decimal mark.
func (c *cursor) dashForFraction() DecimalMark {
	rest := *c
	mark := DecimalPoint
	if rest.skip(',') {
		mark = DecimalComma
	} else if !rest.skip('.') {
		return AnyMark
	}
	if !rest.skipDash() {
		return AnyMark
	}
	rest.skipDash()
	*c = rest
	return mark
}

func readAmount(dst, text []byte, style Style) ([]byte, error) {
	a, ok := scanAmount(text)
	if !ok {
		return dst, ErrUnreadable
	}
	if len(a.digits) == 0 {
		return append(dst, '0'), nil
	}
	mark := cmp.Or(style.Decimal, a.mark)
	// Money seldom has three decimals, so 1.234 € is as likely to have thousands.
	doubtsPoint := style.PointIsAmbiguous || a.currency != ""
	switch {
	case a.mark != AnyMark && a.mark != mark:
		return dst, ErrUnreadable
	case mark == AnyMark && doubtsPoint && HasAmbiguousPoint(a.digits):
		return dst, ErrPoint
	}
	var room [64]byte
	unsigned, err := readNumber(room[:0], table.Decimal, a.digits, mark)
	if err != nil {
		return dst, err
	}
	n, _ := splitNumber(unsigned)
	n.negative = a.minuses+a.opening > 0
	n.exponent -= 2 * a.percents
	return n.appendCanonical(dst), nil
}

// detectAmountMark is detectDecimalMark for text that may be an amount.
func detectAmountMark(kind table.Kind, text []byte) (mark DecimalMark, ambiguous bool) {
	mark, ambiguous = detectDecimalMark(kind, text)
	if mark != AnyMark || ambiguous || len(text) == 0 || isDigit(text[0]) && isDigit(text[len(text)-1]) {
		return mark, ambiguous
	}
	if !slices.ContainsFunc(text, isDigit) {
		return AnyMark, false
	}
	written, ok := scanAmount(text)
	switch {
	case !ok:
		return AnyMark, false
	case written.mark != AnyMark:
		return written.mark, false
	}
	return detectDecimalMark(kind, written.digits)
}

// withoutAffixes returns the part of an amount that shows how many decimal places it has.
func withoutAffixes(text []byte) []byte {
	if written, ok := scanAmount(text); ok && written.percents == 0 {
		return written.digits
	}
	return text
}
