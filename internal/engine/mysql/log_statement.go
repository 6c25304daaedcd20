package mysql

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/engine/mysql/binlog"
)

// statement handles SQL text in the binlog. A statement is a gap unless it is known to leave the table
// unchanged, or is a plain TRUNCATE of it.
func (d *decoder) statement(e *binlog.Event) error {
	raw, database, err := e.Statement()
	if err != nil || string(raw) == "BEGIN" {
		return err
	}
	sql := string(raw)
	if settings := statementSettings().FindString(sql); settings != "" {
		sql = sql[len(settings):]
	}
	if d.table.Name.Schema != "mysql" && housekeeping().MatchString(sql) {
		return nil
	}
	verb, rest := nextWord(sql)
	object, rest := nextWord(rest)
	switch verb {
	case "BEGIN", "COMMIT", "SAVEPOINT", "RELEASE", "ANALYZE", "OPTIMIZE", "FLUSH", "GRANT", "REVOKE":
		return nil
	case "ROLLBACK":
		if d.wrote && !d.isXA {
			return d.gap("a transaction was logged and then rolled back, in whole or in part,")
		}
		return nil
	case "XA":
		return d.xa(object, strings.TrimSpace(rest))
	case "SET":
		if object != "STATEMENT" {
			return nil
		}
	case "CREATE":
		// Without OR REPLACE, this cannot touch a table that exists.
		if object != "OR" {
			return nil
		}
		return d.ddl(sql, string(database))
	case "TRUNCATE":
		if name, ok := truncated(sql, string(database)); ok && !e.UsesTemporary() &&
			d.isNamed([]byte(name.Schema), d.table.Name.Schema) && d.isNamed([]byte(name.Name), d.table.Name.Name) {
			d.event.Begin(change.Truncate)
			return d.send()
		}
		return d.ddl(sql, string(database))
	case "ALTER", "DROP", "RENAME", "REPAIR":
		return d.ddl(sql, string(database))
	}
	// A trigger, a view or a function can reach the table without its name.
	return d.gap("a session logged a statement and not its rows, under its own binlog_format,")
}

// statementSettings matches MariaDB's prefix that sets numbers for one statement.
var statementSettings = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^\s*SET\s+STATEMENT\s+(\w+\s*=\s*[\d.]+[\s,]+)+FOR\s`)
})

// housekeeping matches what hosts such as RDS write to their own tables, under any binlog_format.
// The database mysql allows no triggers, and without further parentheses no function is called.
var housekeeping = sync.OnceValue(func() *regexp.Regexp {
	const (
		own  = "`?mysql`?\\.`?(rds_\\w+|ha_health_check|heartbeat)`?"
		list = `\s*\([^()]*\)\s*`
	)
	return regexp.MustCompile(`(?i)^\s*(` +
		`(INSERT|REPLACE)\s+INTO\s+` + own + `((` + list + `|\s+)VALUES?` + list + `|\s+SET\s)|` +
		`UPDATE\s+` + own + `\s+SET\s|` +
		`DELETE\s+FROM\s+` + own + `(\s+WHERE\s|\s*$)` +
		`)[^()]*$`)
})

func (d *decoder) xa(step, id string) error {
	switch step {
	case "START":
		d.isXA = true
	case "END":
		d.harmless[id] = !d.wrote
	case "COMMIT", "ROLLBACK":
		isHarmless := d.harmless[id] || step == "ROLLBACK"
		delete(d.harmless, id)
		if !isHarmless {
			return d.gap("an XA transaction may have changed the table")
		}
	}
	return nil
}

// ddl handles a statement that changes only the objects that it names. It is a gap if it may name a watched table.
func (d *decoder) ddl(sql, database string) error {
	upper := strings.ToUpper(sql)
	isOfDatabase := mentions(upper, "DATABASE") || mentions(upper, "SCHEMA")
	for _, t := range d.tables {
		// The statement is in its session's character set, where a name that is not ASCII may have other bytes.
		isHidden := !utf8.ValidString(sql) && !isASCII([]byte(t.name.Schema+t.name.Name))
		if isHidden || namesTable(sql, database, t.name) || isOfDatabase && mentions(upper, strings.ToUpper(t.name.Schema)) {
			return d.gap(t.name.Name + " may have been altered, emptied or replaced")
		}
	}
	return nil
}

// nextWord skips comments, other than those whose content the server runs, and returns a keyword in upper case.
func nextWord(sql string) (word, rest string) {
	for {
		sql = strings.TrimSpace(sql)
		switch {
		case strings.HasPrefix(sql, "/*!"), strings.HasPrefix(sql, "/*M!"):
			sql = strings.TrimLeft(sql[strings.IndexByte(sql, '!')+1:], "0123456789")
		case strings.HasPrefix(sql, "/*"):
			_, sql, _ = strings.Cut(sql[2:], "*/")
		case strings.HasPrefix(sql, "#"), strings.HasPrefix(sql, "--"):
			_, sql, _ = strings.Cut(sql, "\n")
		default:
			rest = strings.TrimLeftFunc(sql, isOfName)
			return strings.ToUpper(sql[:len(sql)-len(rest)]), rest
		}
	}
}

func isOfName(r rune) bool {
	return r == '_' || r == '$' || r >= utf8.RuneSelf || unicode.IsLetter(r) || unicode.IsDigit(r)
}

// textBefore returns, for each occurrence of a whole word, the text before it.
func textBefore(sql, word string) (heads []string) {
	for start := 0; ; start++ {
		i := strings.Index(sql[start:], word)
		if i < 0 {
			return heads
		}
		start += i
		head := sql[:start]
		tail := sql[start+len(word):]
		// A version comment's number can touch the word, as in /*!50000name.
		lead := strings.TrimRight(head, "0123456789")
		if (lead == "" || !isOfName(rune(lead[len(lead)-1]))) && (tail == "" || !isOfName(rune(tail[0]))) {
			heads = append(heads, head)
		}
	}
}

func mentions(sql, word string) bool { return len(textBefore(sql, word)) > 0 }

// namesTable reports whether a statement may name a table. It can be wrong only by saying yes,
// since it does not tell names from strings, or tables from columns.
func namesTable(sql, database string, name address.TableName) bool {
	sql = strings.ToUpper(sql)
	schema := strings.ToUpper(name.Schema)
	own := strings.ToUpper(name.Name)
	if strings.ContainsAny(schema+own, "`\"") {
		bare := strings.NewReplacer("`", "", `"`, "")
		return strings.Contains(bare.Replace(sql), bare.Replace(own))
	}
	if !strings.EqualFold(database, name.Schema) && !mentions(sql, schema) {
		return false
	}
	// An occurrence is ruled out only if it is qualified with another schema.
	return slices.ContainsFunc(textBefore(sql, own), func(head string) bool {
		qualifier, isQualified := strings.CutSuffix(strings.TrimRight(head, "`\""), ".")
		qualifier = strings.TrimRight(qualifier, "`\"")
		return !isQualified || strings.HasSuffix(qualifier, schema) || qualifier == "" || !isOfName(rune(qualifier[len(qualifier)-1]))
	})
}

const namePattern = "`(?:[^`]|``)+`|\"(?:[^\"]|\"\")+\"|[\\w$\\x{80}-\\x{ffff}]+"

var plainTruncate = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(?:(?i:TABLE)\b\s*)?(?:(` + namePattern + `)\s*\.\s*)?(` + namePattern + `)\s*(?:/\*[^*!]*\*/\s*)?;?\s*$`)
})

// truncated returns the table of a TRUNCATE, if it is plain enough to be sure of.
func truncated(sql, database string) (address.TableName, bool) {
	_, rest := nextWord(sql)
	match := plainTruncate().FindStringSubmatch(rest)
	if match == nil {
		return address.TableName{}, false
	}
	if match[1] != "" {
		database = bareName(match[1])
	}
	return address.TableName{Schema: database, Name: bareName(match[2])}, true
}
