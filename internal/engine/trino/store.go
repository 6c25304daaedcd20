package trino

import (
	"regexp"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/table"
)

// storedType widens the parts of a nested type that Iceberg lacks, where that leaves their JSON as it is.
func storedType(nested string) string {
	nested = regexp.MustCompile(`\bvarchar\(\d+\)`).ReplaceAllString(nested, "varchar")
	return regexp.MustCompile(`\b(tiny|small)int([,)])`).ReplaceAllString(nested, "integer$2")
}

// ColumnsFor gives Iceberg's types. Its times have microseconds, and it has no JSON, interval or time with a zone.
func (writer) ColumnsFor(origins []engine.Origin) []engine.Column {
	const microseconds = 6
	columns := make([]engine.Column, len(origins))
	for i, origin := range origins {
		typeName := "varchar"
		precision := unbounded
		switch origin.Kind {
		case table.Boolean, table.Date, table.UUID:
			typeName = origin.Kind.String()
		case table.Integer:
			typeName = "bigint"
			if origin.Size > 0 && origin.Size <= 32 {
				typeName = "integer"
			}
		case table.Decimal:
			typeName = "decimal"
			precision = origin.Size
		case table.Float:
			typeName = "double"
			if origin.Size == 32 {
				typeName = "real"
			}
		case table.Time, table.Timestamp, table.Instant:
			if origin.Type != typeZonedTime {
				typeName = strings.Replace(origin.Kind.String(), "instant", typeInstant, 1)
				precision = microseconds
			}
		case table.Binary:
			typeName = "varbinary"
		}
		columns[i] = describeColumn(origin.Name, typeName, precision, origin.Scale)
		if isNested(&origin.Column) {
			// Iceberg silently changes the precision of times and the case of field names. Record that in Type,
			// so that the column is not taken for Exact.
			widened := regexp.MustCompile(`\b(time|timestamp)\(\d+\)`)
			columns[i] = describeColumn(origin.Name, widened.ReplaceAllString(storedType(origin.Declared), "$1(6)"), 0, 0)
			columns[i].Type = widened.ReplaceAllString(storedType(strings.ToLower(origin.Type)), "$1(6)")
		}
	}
	return columns
}
