package postgres

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/table"
)

type dialect struct {
	// utf8 is set when that is the database's encoding.
	utf8 bool
}

func (d dialect) Traits() engine.Traits {
	return engine.Traits{
		Name: "PostgreSQL", Script: script, FullJoin: true, JoinsFast: true, SamplesPages: true, ForUpdate: true, LongestName: longestName,
		// The planner expects a group for each key, and would sort the whole table on disk.
		ForFewGroups: "SET LOCAL enable_sort = off; SET LOCAL work_mem = '32MB'",
		ExactNumber:  "numeric",
		TextType:     "text",
		QuickHashes:  d.quickHashes(),
		Syntax:       engine.Syntax{WithoutTriggers: "session_replication_role=replica"},
	}
}

func (dialect) Quote(name string) string { return plainQuote(name) }

func (dialect) Text(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'::text" }

// Output casts to text, which also drops the padding of char(n).
func (dialect) Output(c engine.Operand) string {
	switch {
	case c.Kind == table.Integer && c.Type != "oid", c.Type == "text":
		return c.SQL
	case c.Type == "money":
		return c.SQL + "::numeric::text"
	case c.Type == "inet":
		// The cast would add /32 to an address.
		return "abbrev(" + c.SQL + ")"
	case c.Type == "bit" && c.Kind == table.Boolean:
		return "(" + c.SQL + " = B'1')::text"
	case c.Type == typeArray && c.Kind == table.JSON:
		// JSON has no place for bounds that do not start at 1.
		return fmt.Sprintf("(CASE WHEN %[1]s::text LIKE '[%%' THEN to_jsonb(%[1]s::text) ELSE to_jsonb(%[1]s) END)::text", c.SQL)
	}
	return c.SQL + "::text"
}

func (dialect) Integer(c engine.Operand) string {
	if c.Type == "oid" {
		return c.SQL + "::bigint"
	}
	return c.SQL
}

func (d dialect) Canonical(c engine.Operand, partner *engine.Column, _ table.Kind) string {
	switch c.Kind {
	case table.Boolean:
		return c.SQL + "::int::text"
	case table.Integer:
		return c.SQL + "::text"
	case table.Decimal:
		return "trim_scale(" + c.SQL + "::numeric)::text"
	case table.Float:
		return canonicalFloat(c, partner)
	case table.Date:
		return "(" + c.SQL + "::text || 'T00:00:00')"
	case table.Timestamp:
		return "replace(" + c.SQL + "::text, ' ', 'T')"
	case table.Instant:
		if partner.Zoneless() {
			return "replace(timezone('UTC', " + c.SQL + ")::text, ' ', 'T')"
		}
		return "replace(replace(" + c.SQL + "::text, ' ', 'T'), '+00', 'Z')"
	}
	return d.Output(c)
}

func canonicalFloat(c engine.Operand, partner *engine.Column) string {
	if partner.Kind == table.Float && partner.Size == c.Size && !partner.Mixed {
		// Engines print a 32-bit float differently, but all can widen it to 64 bits.
		return fmt.Sprintf("(CASE WHEN abs(%[1]s) = 'Infinity' THEN %[1]s::text ELSE %[1]s::text::numeric::text END)", c.SQL+"::float8")
	}
	// Beyond the range of exact integers, the server does not always print the shortest form. The type's name
	// as a prefix keeps such a value from equalling anything.
	firstGap := int64(1) << 53
	if c.Size == 32 {
		firstGap = 1 << 24
	}
	return fmt.Sprintf("(CASE WHEN abs(%[1]s) > %[2]d THEN '%[3]s ' || %[1]s::text ELSE %[1]s::text::numeric::text END)", c.SQL, firstGap, c.Type)
}

// exactTypes are those for which = agrees with rowdrift's equality.
var exactTypes = []string{"bool", "int2", "int4", "int8", "numeric", "float4", "float8", "date", "time", "timestamp", "timestamptz", "uuid", "bytea"}

func (d dialect) Groupable(c engine.Operand, partner *engine.Column, as table.Kind) (sql string, isOutput bool) {
	integers := strings.HasPrefix(c.Type, "int") && c.Kind == table.Integer && strings.HasPrefix(partner.Type, "int") && partner.Kind == table.Integer
	if integers || c.Type == partner.Type && slices.Contains(exactTypes, c.Type) {
		return c.SQL, integers
	}
	canonical := d.Canonical(c, partner, as)
	return canonical + ` COLLATE "C"`, canonical == d.Output(c)
}

func (d dialect) Match(a, b engine.Operand, as table.Kind) string {
	return engine.Compare(d, a, " = ", b, as)
}

func (d dialect) Differs(a, b engine.Operand, as table.Kind) string {
	return engine.Compare(d, a, " IS DISTINCT FROM ", b, as)
}

func (d dialect) bytes(text string) string {
	if d.utf8 {
		return text
	}
	return "convert_to(" + text + ", 'UTF8')"
}

func (d dialect) Concat(cells []engine.Cell) string {
	var parts []string
	for _, cell := range cells {
		text := cell.Canonical + ` COLLATE "C"`
		parts = append(parts, "coalesce(octet_length("+d.bytes(cell.Canonical)+")::text || ':', '-')", text)
	}
	return engine.Nest(parts, "concat(", ", ", ")")
}

// JoinRow saves the server from printing a length for each cell. The punctuation before the boundary keeps two
// boundaries from overlapping.
func (d dialect) JoinRow(cells []engine.Cell, boundary string) string {
	var parts []string
	for _, cell := range cells {
		parts = append(parts, "coalesce("+cell.Canonical+", "+d.Text("-"+boundary)+")")
	}
	return engine.Nest(parts, "concat_ws("+d.Text("|"+boundary)+` COLLATE "C", `, ", ", ")")
}

func (d dialect) Digest(hash engine.Hash, text string) string {
	hex := "md5(" + d.bytes(text) + ")"
	if hash == engine.SHA256 {
		hex = "encode(sha256(convert_to(" + text + ", 'UTF8')), 'hex')"
	}
	return "('x' || left(" + hex + ", 15))::bit(60)::bigint"
}

func (dialect) Sum(digest string) string { return "sum(" + digest + ")" }
