package main

import (
	"errors"
	"fmt"
	"strings"
)

// method is one way to find the changes between two PostgreSQL tables, and write them as CSV.
type method struct {
	name    string
	command func(p *postgres, older, newer string) command
}

// classified is a FULL JOIN that takes a row for updated when the condition holds.
func classified(older, newer, condition string) string {
	return fmt.Sprintf(`SELECT CASE WHEN o.id IS NULL THEN 'I' WHEN n.id IS NULL THEN 'D' ELSE 'U' END, coalesce(n.id, o.id), %s
		FROM %s o FULL JOIN %s n ON o.id = n.id WHERE o.id IS NULL OR n.id IS NULL OR %s`,
		eachColumn("CASE WHEN n.id IS NULL THEN o.%[1]s ELSE n.%[1]s END", ", "), older, newer, condition)
}

// concatenationsDiffer uses concat, which takes NULL for empty text, as || does in Oracle and in ETL tools.
func concatenationsDiffer(function, delimiter string) string {
	return fmt.Sprintf("%[1]s(concat(%[2]s)) != %[1]s(concat(%[3]s))", function, eachColumn("o.%s", ", "+delimiter+", "), eachColumn("n.%s", ", "+delimiter+", "))
}

const delimiterParameter = "(SELECT current_setting('bench.delimiter'))"

func twoSteps(older, newer string) string {
	return fmt.Sprintf(`SELECT 'I', n.* FROM %[2]s n WHERE NOT EXISTS (SELECT FROM %[1]s o WHERE o.id = n.id)
		UNION ALL SELECT 'D', o.* FROM %[1]s o WHERE NOT EXISTS (SELECT FROM %[2]s n WHERE o.id = n.id)
		UNION ALL SELECT 'U', n.* FROM %[1]s o JOIN %[2]s n ON o.id = n.id WHERE %[3]s`, older, newer, concatenationsDiffer("", delimiterParameter))
}

// unionAndWindow also writes an O row for each update.
func unionAndWindow(older, newer string) string {
	return fmt.Sprintf(`SELECT CASE WHEN versions = 2 AND is_new = 1 THEN 'U' WHEN versions = 1 AND is_new = 1 THEN 'I'
			WHEN versions = 1 AND is_new = 0 THEN 'D' ELSE 'O' END, %[3]s
		FROM (SELECT %[3]s, min(in_new) AS is_new, count(*) OVER (PARTITION BY id) AS versions
			FROM (SELECT %[3]s, count(from_new) AS in_new, count(from_old) AS in_old
				FROM (SELECT %[3]s, 1 AS from_new, NULL::int AS from_old FROM %[2]s UNION ALL SELECT %[3]s, NULL, 2 FROM %[1]s) stacked
				GROUP BY %[3]s HAVING count(from_new) != count(from_old)) differing
			GROUP BY %[3]s) counted`, older, newer, "id, "+eachColumn("%s", ", "))
}

func (b *bench) methods() []method {
	query := func(name string, build func(older, newer string) string) method {
		return method{name, func(p *postgres, older, newer string) command {
			return p.psql("SET bench.delimiter = E'\\x1f'", copyOut(build(older, newer)))
		}}
	}
	join := func(name, condition string) method {
		return query(name, func(older, newer string) string { return classified(older, newer, condition) })
	}
	methods := []method{
		join("A: `!=` on each column", eachColumn("o.%[1]s != n.%[1]s", " OR ")),
		join("B: concatenated with `;`", concatenationsDiffer("", "';'")),
		join("C: MD5 of B", concatenationsDiffer("md5", "';'")),
		join("D: concatenated with `chr(31)`", concatenationsDiffer("", "chr(31)")),
		join("E: D, with the delimiter as a parameter", concatenationsDiffer("", delimiterParameter)),
		query("F: inserts and deletes first, then E", twoSteps),
		query("UNION ALL, GROUP BY and a window count", unionAndWindow),
	}
	for _, flags := range []string{"local", "union", "join --compare columns", "join --compare concat", "join --compare hash", "checksum"} {
		methods = append(methods, method{"rowdrift `" + flags + "`", func(p *postgres, older, newer string) command {
			return b.diff(p.address(older), p.address(newer), strings.Fields("--quiet --strategy "+flags)...)
		}})
	}
	return methods
}

// traps are pairs of tiny tables that each hold one update, or else a repeated key.
var traps = []struct{ name, collation, older, newer string }{
	{"NULL to a value", "C", "(1, NULL, 'b')", "(1, 'a', 'b')"},
	{"NULL to empty text", "C", "(1, NULL, 'b')", "(1, '', 'b')"},
	{"a `;` that moves between columns", "C", "(1, 'a;', 'b')", "(1, 'a', ';b')"},
	{"a `chr(31)` that moves", "C", `(1, E'a\x1f', 'b')`, `(1, 'a', E'\x1fb')`},
	{"a change of case under a case-blind collation", "blind", "(1, 'a', 'b')", "(1, 'A', 'b')"},
	{"a repeated key", "C", "(2, 'a', 'b')", "(2, 'a', 'b'), (1, 'a', 'b'), (1, 'c', 'd')"},
}

// wrongOn returns the traps that a method falls into.
func (b *bench) wrongOn(p *postgres, m method) (string, error) {
	var wrong []string
	for i, trap := range traps {
		older := fmt.Sprint("trap_old", i)
		newer := fmt.Sprint("trap_new", i)
		lines, err := b.firstBytes(m.command(p, older, newer))
		if repeats := strings.Contains(trap.name, "repeated"); repeats && err != nil && strings.Contains(err.Error(), "more than once") {
			continue
		} else if err != nil {
			return "", err
		} else if repeats || lines['U'] != 1 {
			wrong = append(wrong, fmt.Sprint(i+1))
		}
	}
	return strings.Join(wrong, ", "), nil
}

func (b *bench) loadTraps(p *postgres) error {
	statements := []string{"CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"}
	for i, trap := range traps {
		for name, rows := range map[string]string{fmt.Sprint("trap_old", i): trap.older, fmt.Sprint("trap_new", i): trap.newer} {
			statements = append(statements,
				strings.Replace(createTable(name, `text COLLATE "`+trap.collation+`"`), " PRIMARY KEY", "", 1), "INSERT INTO "+name+" VALUES "+rows)
		}
	}
	return b.run(p.psql(statements...), nil, nil)
}

func (b *bench) methodsSuite() error {
	p, err := startPostgres()
	if err != nil {
		return err
	}
	defer p.Stop()
	sets := []pair{b.pair("set1"), b.pair("set2")}
	if err := errors.Join(b.loadTraps(p), b.load(p, sets[0].older, sets[0].newer, sets[1].newer)); err != nil {
		return err
	}
	printHeading(fmt.Sprintf("Two tables of %d rows in one PostgreSQL, one run each", b.rows), "Method", "set1", "set2", "Wrong on")
	for _, m := range b.methods() {
		row := []string{m.name}
		for _, set := range sets {
			took, err := b.timeChecked(m.command(p, set.older.name, set.newer.name), set.want())
			if err != nil {
				return fmt.Errorf("%s: %w", m.name, err)
			}
			row = append(row, took)
		}
		wrong, err := b.wrongOn(p, m)
		if err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
		printRow(append(row, wrong)...)
	}
	fmt.Println()
	for i, trap := range traps {
		fmt.Printf("%d. %s\n", i+1, trap.name)
	}
	return nil
}
