package file

import (
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

const (
	// mostDigits is the largest precision of a decimal that the usual readers take.
	mostDigits = 38
	// givenScale is for a decimal of --type, which has no scale of its own. It is the one that Spark assumes.
	givenScale = 18
	// These are the digits of a second in each of Parquet's units.
	milliseconds, microseconds, nanoseconds = 3, 6, 9
)

// typeFor returns the column of a Parquet file for one of a source's. It is text where Parquet has no type that is exact.
func typeFor(origin *engine.Origin) source.Column {
	column := source.Column{Name: origin.Name, Kind: origin.Kind}
	text := source.Column{Name: origin.Name}
	switch origin.Kind {
	case table.Integer:
		if origin.Size > 64 {
			return text
		}
		column.Size = integerBits(origin)
		column.Unsigned = origin.Unsigned
	case table.Float:
		column.Size = 64
		if origin.Size == 32 && !origin.Mixed && !origin.Rounds {
			column.Size = 32
		}
	case table.Decimal:
		column.Size = origin.Size
		column.Scale = origin.Scale
		if origin.Size == 0 && origin.HasGivenKind {
			column.Size = mostDigits
			column.Scale = givenScale
		}
		if column.Size == 0 || column.Size > mostDigits || column.Scale < 0 || column.Scale > column.Size {
			return text
		}
	case table.Time, table.Timestamp, table.Instant:
		if origin.Scale > nanoseconds || isZonedTime(origin) {
			return text
		}
		column.Scale = secondDigits(origin)
	case table.Interval:
		return text
	}
	return column
}

func integerBits(origin *engine.Origin) int {
	for _, bits := range []int{8, 16, 32} {
		if origin.Size > 0 && origin.Size <= bits && !origin.Mixed {
			return bits
		}
	}
	return 64
}

func isZonedTime(origin *engine.Origin) bool {
	return origin.Kind == table.Time && (origin.Type == "timetz" || strings.Contains(origin.Type, "with time zone"))
}

// secondDigits takes a Scale of 0 for unknown.
func secondDigits(origin *engine.Origin) int {
	switch {
	case origin.Scale > microseconds:
		return nanoseconds
	case origin.Scale == milliseconds && origin.Kind != table.Time && origin.Step == 0 && !origin.Mixed:
		return milliseconds
	}
	return microseconds
}
