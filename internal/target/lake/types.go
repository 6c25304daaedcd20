package lake

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/format/delta"
	"github.com/rowdrift/rowdrift/internal/output/parquet"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// types is a table's mapping.Storage.
type types struct{ target *Target }

// ColumnsFor stores as text what Delta has no type for: times of day, intervals, UUIDs, JSON and the longest decimals.
func (types) ColumnsFor(origins []engine.Origin) []engine.Column {
	columns := make([]engine.Column, len(origins))
	for i, origin := range origins {
		// Each of these types is known.
		column, _ := delta.NewColumn(origin.Name, typeFor(&origin.Column.Column))
		columns[i] = describeColumn(column)
	}
	return columns
}

func typeFor(origin *source.Column) string {
	const mostDigits = 38
	switch origin.Kind {
	case table.Boolean, table.Date, table.Binary:
		return origin.Kind.String()
	case table.Timestamp:
		return "timestamp_ntz"
	case table.Instant:
		return "timestamp"
	case table.Integer:
		return integerTypeFor(origin)
	case table.Float:
		if origin.Size == 32 {
			return "float"
		}
		return "double"
	case table.Decimal:
		if origin.Size == 0 {
			// Spark takes the same for a number without bounds.
			return "decimal(38,18)"
		}
		if origin.Size <= mostDigits && 0 <= origin.Scale && origin.Scale <= origin.Size {
			return fmt.Sprintf("decimal(%d,%d)", origin.Size, origin.Scale)
		}
	}
	return "string"
}

func integerTypeFor(origin *source.Column) string {
	bits := origin.Size
	if origin.Unsigned {
		bits++
	}
	switch {
	case bits > 64:
		return "decimal(20,0)"
	case origin.Size == 0 || bits > 32:
		return "long"
	}
	return "integer"
}

func describeColumn(column delta.Column) engine.Column {
	return engine.Column{Column: column.Column, Type: column.Type, Declared: column.Type, NotNull: column.NotNull}
}

// Fit fulfils mapping.Storage.
func (s types) Fit(dst []byte, column *engine.Column, text []byte) ([]byte, error) {
	start := len(dst)
	dst, err := parquet.Fit(dst, column, text)
	if err != nil {
		return dst, err
	}
	if fault := faultAsPartition(column.Kind, dst[start:]); fault != "" && source.FindName(column.Name, s.target.partitionBy) >= 0 {
		return dst[:start], errors.New(fault + "; correct the value, or partition a new table by another column")
	}
	return dst, nil
}

// faultAsPartition returns "" for a value that all readers get back from a partition column.
func faultAsPartition(kind table.Kind, text []byte) string {
	switch {
	case len(text) == 0 || string(text) == delta.NullInFolder:
		return "would be NULL in a partition column"
	case kind == table.Decimal && text[0] == '-' && bytes.ContainsRune(text, '.'):
		return "is a negative fraction, which delta-rs cannot read in a partition column"
	}
	return ""
}
