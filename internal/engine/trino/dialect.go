package trino

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/table"
)

type dialect struct{}

func (dialect) Traits() engine.Traits {
	return engine.Traits{
		Name: "Trino", Script: script, FullJoin: true, JoinsFast: true, DDLCommits: true,
		// A statement may have a million characters.
		Syntax: engine.Syntax{LongestList: 5000, TimeLiteralFormat: "TIMESTAMP '%s'", NameType: "VARCHAR", DocumentType: "VARCHAR"},
	}
}

func (dialect) Quote(name string) string { return script.Quote(name) }

func (dialect) Text(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func asText(sql string) string { return "CAST(" + sql + " AS varchar)" }

// text converts a value to varchar without loss, in the server's own format.
func text(c engine.Operand) string {
	switch {
	case c.Type == "varchar":
		return c.SQL
	case c.Type == "char":
		return "rtrim(" + asText(c.SQL) + ", ' ')"
	case c.Kind == table.Float:
		// The server prints a real with too few digits.
		return asText("CAST(" + c.SQL + " AS double)")
	case c.Kind == table.Instant:
		return asText(fmt.Sprintf("CAST(at_timezone(%s, 'UTC') AS timestamp(%d))", c.SQL, c.Scale))
	case c.Kind == table.JSON:
		return "json_format(CAST(" + c.SQL + " AS json))"
	case c.Kind == table.Binary:
		return `('\x' || lower(to_hex(` + c.SQL + ")))"
	}
	return asText(c.SQL)
}

// Output is an integer or text. The server would send a replacement character for bytes that are not UTF-8.
func (d dialect) Output(c engine.Operand) string {
	switch c.Kind {
	case table.Integer:
		return c.SQL
	case table.Text:
		return fmt.Sprintf("IF(from_utf8(to_utf8(%[1]s)) <> %[1]s, %[2]s, %[1]s)", text(c),
			d.Fail(fmt.Sprintf("column %q holds text that is not valid UTF-8", c.Name), "repair it, or select it with to_utf8 in a query"))
	}
	return text(c)
}

func (dialect) Integer(c engine.Operand) string { return c.SQL }

// trimFraction drops needless zeros from text that has a point.
func trimFraction(sql string, scale int) string {
	if scale == 0 {
		return sql
	}
	return "rtrim(rtrim(" + sql + ", '0'), '.')"
}

func (dialect) Canonical(c engine.Operand, partner *engine.Column, _ table.Kind) string {
	switch c.Kind {
	case table.Boolean:
		return asText("CAST(" + c.SQL + " AS integer)")
	case table.Decimal:
		return trimFraction(text(c), c.Scale)
	case table.Float:
		return canonicalFloat(c, partner)
	case table.Date:
		return "(ltrim(" + text(c) + ", '+') || 'T00:00:00')"
	case table.Timestamp, table.Instant:
		moment := "replace(ltrim(" + trimFraction(text(c), c.Scale) + ", '+'), ' ', 'T')"
		if c.Kind == table.Instant && !partner.Zoneless() {
			return "(" + moment + " || 'Z')"
		}
		return moment
	case table.Time:
		if c.Type == typeZonedTime {
			return fmt.Sprintf("(%s || substr(%s, -6))", trimFraction(asText(fmt.Sprintf("CAST(%s AS time(%d))", c.SQL, c.Scale)), c.Scale), text(c))
		}
		return trimFraction(text(c), c.Scale)
	}
	return text(c)
}

// canonicalFloat gives decimal digits only where they identify the value. Otherwise it gives the bits, which
// equal no value of another type.
func canonicalFloat(c engine.Operand, partner *engine.Column) string {
	wide := "CAST(" + c.SQL + " AS double)"
	digits := text(c)
	proves := "true"
	if partner.Kind != table.Float || partner.Size != c.Size || partner.Mixed {
		// Java does not always print the shortest form. A form with this few digits is the shortest, if it
		// parses back to the same value.
		digits = fmt.Sprintf("format('%%.%de', %s)", map[int]int{32: 5, 64: 14}[c.Size], wide)
		proves = fmt.Sprintf("CAST(%s AS %s) = %s", digits, c.Type, c.SQL)
	}
	return fmt.Sprintf("CASE WHEN %[1]s = 0 THEN '0' WHEN NOT is_finite(%[1]s) THEN %[2]s WHEN abs(%[1]s) BETWEEN 1e-5 AND 1e15 AND %[3]s THEN %[4]s "+
		"ELSE '%[5]s ' || to_hex(to_ieee754_64(%[1]s)) END",
		wide, text(c), proves, trimFraction(asText("CAST("+digits+" AS decimal(38,22))"), 22), c.Type)
}

// comparesNatively reports whether the server's DISTINCT agrees with rowdrift's equality for two columns.
func comparesNatively(a, b *engine.Column) bool {
	switch {
	case isNested(a) || isNested(b):
		return storedType(a.Type) == storedType(b.Type)
	case a.Kind == table.Integer:
		return b.Kind == table.Integer
	case a.Kind == table.Decimal:
		// Their common type could overflow.
		return b.Kind == table.Decimal && a.Scale == b.Scale
	}
	return a.Type == b.Type && a.Type != "char" && a.Type != "json" && a.Type != typeZonedTime && a.Type != "unknown"
}

func (d dialect) Groupable(c engine.Operand, partner *engine.Column, as table.Kind) (sql string, isOutput bool) {
	if comparesNatively(c.Column, partner) {
		return c.SQL, c.Kind == table.Integer
	}
	return d.Canonical(c, partner, as), false
}

func (d dialect) Match(a, b engine.Operand, as table.Kind) string {
	// NaN is not equal to itself.
	if a.Kind == table.Float || isNested(a.Column) {
		return d.Canonical(a, b.Column, as) + " = " + d.Canonical(b, a.Column, as)
	}
	return engine.Compare(d, a, " = ", b, as)
}

func (d dialect) Differs(a, b engine.Operand, as table.Kind) string {
	return engine.Compare(d, a, " IS DISTINCT FROM ", b, as)
}

// Concat names each cell once, since the server compiles an expression into one method of limited size.
func (dialect) Concat(cells []engine.Cell) string {
	const longestArray = 250
	var arrays []string
	for some := range slices.Chunk(cells, longestArray) {
		var texts []string
		for _, cell := range some {
			texts = append(texts, cell.Canonical)
		}
		arrays = append(arrays, "ARRAY["+strings.Join(texts, ", ")+"]")
	}
	return "array_join(transform(" + strings.Join(arrays, " || ") + ", v -> coalesce(concat(" + asText("length(to_utf8(v))") + ", ':', v), '-')), '')"
}

func (dialect) Digest(hash engine.Hash, text string) string {
	function := map[engine.Hash]string{engine.MD5: "md5", engine.SHA256: "sha256"}[hash]
	return "bitwise_right_shift(from_big_endian_64(substr(" + function + "(to_utf8(" + text + ")), 1, 8)), 4)"
}

func (dialect) Sum(digest string) string { return "sum(CAST(" + digest + " AS decimal(38,0)))" }
