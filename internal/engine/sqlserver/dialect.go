package sqlserver

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/table"
)

const (
	exactCollation = "Latin1_General_100_BIN2"
	utf8Collation  = "Latin1_General_100_CI_AS_SC_UTF8"
)

// dialect compares text and bytes by their hashes, or together with their lengths. Under any collation =
// ignores trailing spaces, and on binary data it ignores trailing zeros.
type dialect struct {
	// utf8 is set if the server has UTF-8 collations.
	utf8          bool
	cannotCompare string
}

func (d dialect) Traits() engine.Traits {
	return engine.Traits{
		Name: "SQL Server", Script: script, FullJoin: true, JoinsFast: true, NullsNotDistinct: true, CannotCompare: d.cannotCompare,
		Syntax: engine.Syntax{
			Limiting: engine.ByTop, Savepoints: &engine.Savepoints{Set: "SAVE TRANSACTION attempt", Rollback: "ROLLBACK TRANSACTION attempt"},
			BareAdd: true, NoOrdinals: true, LongestList: 1000,
			TimeLiteralFormat: "CAST('%s' AS datetime2(7))", NameType: "nvarchar(255) COLLATE " + exactCollation, DocumentType: "nvarchar(max)",
		},
	}
}

func (dialect) Quote(name string) string { return script.Quote(name) }

// Text breaks a constant after a backslash, which the server would drop together with a line end that follows.
func (dialect) Text(text string) string {
	sql := "N'" + strings.ReplaceAll(text, "'", "''") + "'"
	if strings.Contains(text, "\\\n") || strings.Contains(text, "\\\r") {
		sql = "CAST(N'' AS nvarchar(max)) + " + strings.ReplaceAll(sql, `\`, `\' + N'`)
	}
	return sql
}

func cast(sql, to string) string { return "CAST(" + sql + " AS " + to + ")" }

// Output selects Unicode text as its bytes, since the driver would replace half of a surrogate pair.
func (dialect) Output(c engine.Operand) string {
	switch {
	case !isUnicode(c.Column):
		return valueOf(c)
	case c.Size > 0:
		return fmt.Sprintf("CONVERT(varbinary(%d), %s)", 2*c.Size, valueOf(c))
	}
	return "CONVERT(varbinary(max), " + valueOf(c) + ")"
}

// valueOf has the server convert code pages and format a GUID, whose first bytes the driver would reverse.
func valueOf(c engine.Operand) string {
	switch c.Type {
	case "bit":
		return cast(c.SQL, "int")
	case "nchar":
		return "RTRIM(" + c.SQL + ")"
	case "char":
		return "RTRIM(" + cast(c.SQL, unicodeFor(c.Column)) + ")"
	case "varchar", "text", "ntext", "xml":
		return cast(c.SQL, unicodeFor(c.Column))
	case "uniqueidentifier":
		return "LOWER(" + cast(c.SQL, "nchar(36)") + ")"
	case "hierarchyid":
		return cast(c.SQL, "nvarchar(4000)")
	case "image", "geometry", "geography":
		return cast(c.SQL, "varbinary(max)")
	case "timestamp":
		return cast(c.SQL, "binary(8)")
	case "money", "smallmoney":
		// As text it would have only two decimals.
		return cast(c.SQL, "decimal(19,4)")
	case "datetime":
		// It counts 300ths of a second, which are shown as .003 and .007.
		return cast(c.SQL, "datetime2(3)")
	}
	return c.SQL
}

func unicodeFor(c *engine.Column) string {
	if c.Size > 0 && c.Size <= longestUnicode {
		return fmt.Sprintf("nvarchar(%d)", c.Size)
	}
	return "nvarchar(max)"
}

func (dialect) Integer(c engine.Operand) string { return c.SQL }

// trimFraction drops the zeros that end a fraction, and then a bare point. The text has no space.
func trimFraction(text string) string {
	for _, last := range []string{"0", "."} {
		text = fmt.Sprintf("REPLACE(RTRIM(REPLACE(%s, '%s', ' ')), ' ', '%[2]s')", text, last)
	}
	return text
}

// Canonical is an nvarchar, which Concat turns into UTF-8.
func (dialect) Canonical(c engine.Operand, partner *engine.Column, _ table.Kind) string {
	text := valueOf(c)
	switch c.Kind {
	case table.Boolean, table.Integer, table.Decimal:
		text = cast(text, "nvarchar(50)")
		if c.Scale > 0 {
			return trimFraction(text)
		}
	case table.Float:
		// The server cannot print a float's shortest form, so this equals only a float of the same type and
		// bits.
		return fmt.Sprintf("(N'%s bits ' + CONVERT(nvarchar(16), CAST(%s AS binary(%d)), 2))", c.Type, text, c.Size/8)
	case table.Time:
		return trimFraction("CONVERT(nvarchar(16), " + cast(text, "time(7)") + ", 121)")
	case table.Date, table.Timestamp, table.Instant:
		if c.Kind == table.Instant {
			text = "SWITCHOFFSET(" + text + ", '+00:00')"
		}
		text = trimFraction("REPLACE(CONVERT(nvarchar(27), " + cast(text, "datetime2(7)") + ", 121), ' ', 'T')")
		if c.Kind == table.Instant && !partner.Zoneless() {
			return "(" + text + " + N'Z')"
		}
	case table.Binary:
		return `(N'\x' + LOWER(CONVERT(nvarchar(max), ` + text + ", 2)))"
	}
	return text
}

// comparesNatively reports whether = on the two columns agrees with rowdrift's equality. Decimals of different
// sizes do not qualify, because the server may round them to a common type.
func comparesNatively(a, b *engine.Column) bool {
	return a.Kind == table.Integer && b.Kind == table.Integer || a.Declared == b.Declared && a.Kind != table.Text && a.Kind != table.Binary
}

func (d dialect) Groupable(c engine.Operand, partner *engine.Column, as table.Kind) (sql string, isOutput bool) {
	switch {
	case comparesNatively(c.Column, partner):
		return c.SQL, d.Output(c) == c.SQL
	case c.Kind == table.Binary && partner.Kind == table.Binary:
		return hashOf(d.Output(c)), false
	}
	return hashOf(d.Canonical(c, partner, as)), false
}

func hashOf(sql string) string { return cast("HASHBYTES('SHA2_256', "+sql+")", "binary(32)") }

func (d dialect) Match(a, b engine.Operand, as table.Kind) string {
	return engine.Compare(d, a, " = ", b, as)
}

func (d dialect) Differs(a, b engine.Operand, as table.Kind) string {
	return fmt.Sprintf("CASE WHEN %s OR %s IS NULL AND %s IS NULL THEN 0 ELSE 1 END = 1", d.Match(a, b, as), a.SQL, b.SQL)
}

// Concat gives UTF-16 on a server without UTF-8, where no other engine's digests match it.
func (d dialect) Concat(cells []engine.Cell) string {
	if !d.utf8 {
		return d.JoinRow(cells, "")
	}
	return join(cells, utf8Collation, func(text string) string { return cast(cast(text, "varchar(max)"), "varbinary(max)") })
}

// JoinRow stays in UTF-16.
func (dialect) JoinRow(cells []engine.Cell, _ string) string {
	return join(cells, exactCollation, func(text string) string { return "CONVERT(varbinary(max), " + text + ")" })
}

// join starts each CONCAT with an nvarchar(max), without which the result is truncated at 8,000 bytes.
func join(cells []engine.Cell, collation string, encoded func(string) string) string {
	var parts []string
	for _, cell := range cells {
		text := "(" + cell.Canonical + ") COLLATE " + collation
		parts = append(parts, fmt.Sprintf("CASE WHEN %s IS NULL THEN '-' ELSE CONCAT(DATALENGTH(%s), ':') END", cell.Nullness, encoded(text)), text)
	}
	return encoded(engine.Nest(parts, "CONCAT(CAST(N'' AS nvarchar(max)), ", ", ", ")"))
}

func (dialect) Digest(hash engine.Hash, text string) string {
	name := map[engine.Hash]string{engine.MD5: "MD5", engine.SHA256: "SHA2_256"}[hash]
	return fmt.Sprintf("CAST(CONVERT(binary(8), '0' + LEFT(CONVERT(varchar(64), HASHBYTES('%s', %s), 2), 15), 2) AS bigint)", name, text)
}

func (dialect) Sum(digest string) string {
	return fmt.Sprintf("SUM(CAST(ISNULL(%s, %d) AS decimal(38,0)))", digest, 1<<59+rand.Int64N(1<<59))
}

// assumptions must hold for comparing in the server to be sound. Digests are checked separately, before their
// first use.
func (d dialect) assumptions() []engine.Assumption {
	canonicalOf := func(about, declared, constant, canonical string) engine.Assumption {
		column := describe("", declared)
		return engine.AssumeCanonical(d, about, column, cast(constant, declared), canonical)
	}
	text := describe("", "nvarchar(max)")
	data := describe("", "varbinary(2)")
	const long = "REPLICATE(CAST(N'm' AS nvarchar(max)), 9000)"
	return []engine.Assumption{
		canonicalOf("fractions", "decimal(9,4)", "-0.25", "-0.25"),
		canonicalOf("whole decimals", "decimal(9,4)", "100", "100"),
		canonicalOf("datetime", "datetime", "'2031-05-06T08:00:10.007'", "2031-05-06T08:00:10.007"),
		canonicalOf("time zones", "datetimeoffset(7)", "'2031-05-06T01:00:10+03:00'", "2031-05-05T22:00:10Z"),
		canonicalOf("times", "time(3)", "'08:00:10.5'", "08:00:10.5"),
		canonicalOf("GUIDs", "uniqueidentifier", "'00112233-4455-6677-8899-AABBCCDDEEFF'", "00112233-4455-6677-8899-aabbccddeeff"),
		canonicalOf("floats", "float", "0.30000000000000004e0", "float bits 3FD3333333333334"),
		canonicalOf("binary data", "varbinary(2)", "0x00FF", `\x00ff`),
		engine.AssumeDistinct(d, "letter case", text, "N'a'", "N'A'"),
		engine.AssumeDistinct(d, "trailing spaces", text, "N'a'", "N'a '"),
		engine.AssumeDistinct(d, "trailing zero bytes", data, "0x01", "0x0100"),
		engine.AssumeDistinct(d, "long text", text, "("+long+" + N'a')", "("+long+" + N'b')"),
	}
}
