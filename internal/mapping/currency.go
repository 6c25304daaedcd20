package mapping

import (
	"maps"

	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// dropsCurrency reports whether a column stores the source's $5 as 5.
func (m *Mapping) dropsCurrency(column *Column) bool {
	kind := column.Kind
	switch {
	case column.SourceIndex == None || m.Target.IsStyled:
		return false
	case column.Mixed && column.HasGivenKind:
		kind = column.GivenKind
	case column.Mixed:
		kind = column.ReadsTextAs()
	}
	return value.Family(kind) == table.Decimal
}

// requireOneCurrency holds each column of numbers to the currency that earlier runs stored in it, or else to one.
func (m *Mapping) requireOneCurrency(comparison *equality.Plan) {
	for paired, index := range comparison.Shape.Before.Cells {
		if index != None && m.dropsCurrency(&m.Columns[index]) {
			comparison.RequireOneCurrency(paired, m.Settings.Currencies[m.Columns[index].Name])
		}
	}
}

// Currencies returns Settings.Currencies, with those that the source's rows have shown so far.
func (m *Mapping) Currencies() map[string]string {
	currencies := maps.Clone(m.Settings.Currencies)
	for i := range m.Columns {
		column := &m.Columns[i]
		if !m.dropsCurrency(column) || m.Comparison.Currency(column.SourceIndex) == "" {
			continue
		}
		if currencies == nil {
			currencies = map[string]string{}
		}
		currencies[column.Name] = m.Comparison.Currency(column.SourceIndex)
	}
	return currencies
}
