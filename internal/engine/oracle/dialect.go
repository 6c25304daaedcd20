package oracle

import (
	"crypto/md5"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// dialect makes canonical text a VARCHAR2 if the database is in UTF-8, and otherwise an NVARCHAR2, so that no
// character is lost before it is hashed.
type dialect struct {
	utf8          bool
	cannotCompare string
}

func (d dialect) Traits() engine.Traits {
	return engine.Traits{
		Name: "Oracle", Script: script, FullJoin: true, JoinsFast: true, DDLCommits: true, EmptyIsNull: true, CannotCompare: d.cannotCompare,
		Syntax: engine.Syntax{
			Limiting: engine.ByRowNumber, Savepoints: &engine.Savepoints{Set: "SAVEPOINT attempt", Rollback: "ROLLBACK TO SAVEPOINT attempt"},
			Dual: " FROM DUAL", BareAdd: true, NoOrdinals: true, NoPercent: true, LongestList: 1000, UpperCase: true,
			TimeLiteralFormat: "TIMESTAMP '%s'", NameType: "VARCHAR2(255 CHAR)", DocumentType: "CLOB",
		},
	}
}

func (dialect) Quote(name string) string { return script.Quote(name) }

func (d dialect) Text(text string) string {
	sql := string(appendScriptText(nil, []byte(text)))
	if !d.utf8 || !strings.Contains(sql, "UNISTR(") || strings.HasPrefix(sql, "TO_CLOB(") {
		return sql
	}
	return "TO_CHAR(" + sql + ")"
}

// Output has the server format times and intervals. The driver would put a time in the server's zone, where it
// may not exist, and truncate an interval to microseconds.
func (dialect) Output(c engine.Operand) string {
	if format, found := serializers[c.Type]; found {
		return fmt.Sprintf(format, c.SQL)
	}
	switch c.Type {
	case "CHAR", "NCHAR":
		// An all-blank value would be trimmed to NULL, so it keeps one space, which formatValue drops.
		return fmt.Sprintf("COALESCE(RTRIM(%[1]s), SUBSTR(%[1]s, 1, 1))", c.SQL)
	case "DATE":
		return `LTRIM(TO_CHAR(` + c.SQL + `, 'SYYYY-MM-DD"T"HH24:MI:SS'))`
	case "TIMESTAMP":
		return `LTRIM(TO_CHAR(` + c.SQL + `, 'SYYYY-MM-DD"T"HH24:MI:SS.FF9'))`
	case typeZoned, typeLocal:
		return `LTRIM(TO_CHAR(SYS_EXTRACT_UTC(` + c.SQL + `), 'SYYYY-MM-DD"T"HH24:MI:SS.FF9'))`
	case typeMonths, typeSeconds:
		return "TO_CHAR(" + c.SQL + ")"
	}
	return c.SQL
}

func (dialect) Integer(c engine.Operand) string { return c.SQL }

func (d dialect) Canonical(c engine.Operand, partner *engine.Column, _ table.Kind) string {
	text := d.Output(c)
	if c.KeepsEmpty {
		text = "RTRIM(" + c.SQL + ")"
	}
	// Joining text to NULL gives that text.
	between := func(before, after string) string {
		return fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN %s%s%s END", c.SQL, before, text, after)
	}
	switch c.Kind {
	case table.Integer:
		text = "TO_CHAR(" + c.SQL + ", 'TM9')"
	case table.Decimal:
		// Oracle leaves out a zero before the point.
		text = fmt.Sprintf("CASE WHEN %[1]s > 0 AND %[1]s < 1 THEN '0' || TO_CHAR(%[1]s, 'TM9') WHEN %[1]s < 0 AND %[1]s > -1 THEN '-0' || TO_CHAR(-%[1]s, 'TM9')"+
			" ELSE TO_CHAR(%[1]s, 'TM9') END", c.SQL)
	case table.Float, table.Interval:
		// The server cannot print the canonical form, so this equals only a value of the same type.
		text = "TO_CHAR(" + c.SQL + ")"
		text = between("'"+c.Type+" ' || ", "")
	case table.Timestamp, table.Instant:
		if c.Type != "DATE" {
			text = "RTRIM(RTRIM(" + text + ", '0'), '.')"
		}
		if c.Kind == table.Instant && !partner.Zoneless() {
			text = between("", " || 'Z'")
		}
	case table.Binary:
		// What is cut off here is beyond what Concat takes.
		text = fmt.Sprintf("LOWER(SUBSTR(RAWTOHEX(%s), 1, %d))", c.SQL, longestRaw)
		text = between(`'\x' || `, "")
	}
	mayDiffer := c.Kind == table.Text && (c.Declared == "" || isNational(c.Column) == d.utf8)
	switch {
	case d.utf8 && mayDiffer:
		return "TO_CHAR(" + text + ")"
	case !d.utf8 && (mayDiffer || c.Kind != table.Text):
		return "TO_NCHAR(" + text + ")"
	}
	return text
}

// comparesNatively reports whether = on the two columns agrees with rowdrift's equality.
func comparesNatively(a, b *engine.Column) bool {
	isExact := func(c *engine.Column) bool { return c.Kind == table.Integer || c.Kind == table.Decimal }
	return isExact(a) && isExact(b) || a.Type == b.Type && a.Kind != table.Text && a.Kind != table.Instant && a.Kind != table.Boolean
}

// Groupable hashes text, since a column's own collation overrules the session's.
func (d dialect) Groupable(c engine.Operand, partner *engine.Column, as table.Kind) (sql string, isOutput bool) {
	if comparesNatively(c.Column, partner) {
		return c.SQL, d.Output(c) == c.SQL
	}
	hash := "STANDARD_HASH(" + d.Canonical(c, partner, as) + ", 'SHA256')"
	if c.KeepsEmpty && partner.KeepsEmpty {
		// A blank has the hash of NULL.
		return fmt.Sprintf("CASE WHEN %s IS NULL THEN HEXTORAW('00') ELSE %s END", c.SQL, hash), false
	}
	return hash, false
}

func (d dialect) Match(a, b engine.Operand, as table.Kind) string {
	return engine.Compare(d, a, " = ", b, as)
}

func (d dialect) Differs(a, b engine.Operand, as table.Kind) string {
	return "DECODE(" + engine.Compare(d, a, ", ", b, as) + ", 0, 1) = 1"
}

// longestRaw is the most bytes that a RAW has in SQL.
const longestRaw = 2000

func inUTF8(text string) string { return "UTL_I18N.STRING_TO_RAW(" + text + ", 'AL32UTF8')" }

// Concat checks the length first and gives NULL for a long row, because a result that is too long is an error.
func (d dialect) Concat(cells []engine.Cell) string {
	var sizes, parts []string
	for _, cell := range cells {
		most := "LENGTHB(" + cell.Canonical + ")"
		size := "LENGTHB(" + cell.Canonical + ")"
		if !d.utf8 {
			most = "3 * LENGTH(" + cell.Canonical + ")"
			size = "UTL_RAW.LENGTH(" + inUTF8(cell.Canonical) + ")"
		}
		sizes = append(sizes, "NVL("+most+", 0)")
		parts = append(parts, fmt.Sprintf("CASE WHEN %s IS NULL THEN '-' ELSE TO_CHAR(NVL(%s, 0)) || ':' END || %s", cell.Nullness, size, cell.Canonical))
	}
	return fmt.Sprintf("CASE WHEN %s <= %d THEN %s END",
		engine.Nest(sizes, "(", " + ", ")"), longestRaw-len("2000:")*len(cells), inUTF8(engine.Nest(parts, "(", " || ", ")")))
}

// Digest gives NULL for NULL, which STANDARD_HASH hashes as zero bytes.
func (dialect) Digest(hash engine.Hash, text string) string {
	name := "MD5"
	ofNothing := fmt.Sprintf("%X", md5.Sum(nil))
	if hash == engine.SHA256 {
		name = "SHA256"
		ofNothing = fmt.Sprintf("%X", sha256.Sum256(nil))
	}
	return fmt.Sprintf("TO_NUMBER(SUBSTR(RAWTOHEX(NULLIF(STANDARD_HASH(%s, '%s'), HEXTORAW('%s'))), 1, 15), 'XXXXXXXXXXXXXXX')", text, name, ofNothing)
}

func (dialect) Sum(digest string) string {
	return fmt.Sprintf("SUM(NVL(%s, %d))", digest, 1<<59+rand.Int64N(1<<59))
}

// assumptions must hold for comparing in the server to be sound. Digests are checked separately, before their
// first use.
func (d dialect) assumptions() []engine.Assumption {
	of := func(declared string) engine.Column { return d.describe("", declared) }
	text := engine.Column{Column: source.Column{Kind: table.Text}, Type: "VARCHAR2"}
	return []engine.Assumption{
		engine.AssumeCanonical(d, "fractions", of("NUMBER"), "(-0.250)", "-0.25"),
		engine.AssumeCanonical(d, "large numbers", of("NUMBER"), "12345678901234567890123456789012345670", "12345678901234567890123456789012345670"),
		engine.AssumeCanonical(d, "timestamps", of("TIMESTAMP(9)"), "TIMESTAMP '0987-05-06 08:00:10.000000120'", "0987-05-06T08:00:10.00000012"),
		engine.AssumeCanonical(d, "time zones", of(typeZoned), "TIMESTAMP '2031-05-06 01:00:10 +03:00'", "2031-05-05T22:00:10Z"),
		engine.AssumeCanonical(d, "binary data", of("RAW(2)"), "HEXTORAW('00FF')", `\x00ff`),
		engine.AssumeCanonical(d, "characters beyond ASCII", of("NVARCHAR2(9)"), `UNISTR('\00e9\6771\d83d\de00')`, "é東😀"),
		engine.AssumeDistinct(d, "letter case", text, "'a'", "'A'"),
		engine.AssumeDistinct(d, "trailing spaces", text, "'a'", "'a '"),
		engine.AssumeDistinct(d, "national characters", of("NVARCHAR2(9)"), `UNISTR('\6771')`, `UNISTR('\897f')`),
		{About: "the hash of a row that is too long", SQL: d.Digest(engine.MD5, d.Concat([]engine.Cell{{Canonical: "RPAD('m', 2000, 'm')", Nullness: "1"}})), Want: ""},
		{About: "floats", SQL: "CASE WHEN TO_CHAR(TO_BINARY_DOUBLE('0.3')) <> TO_CHAR(TO_BINARY_DOUBLE('0.30000000000000004')) THEN 1 ELSE 0 END", Want: "1"},
	}
}
