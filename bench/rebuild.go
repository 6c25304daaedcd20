package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// rebuildSuite copies an Oracle CDC view of partial updates down into whole rows.
func (b *bench) rebuildSuite() error {
	table := variant{name: "base", rows: b.rows}
	updates := b.rows / 2
	keys := b.rows / 10
	base, err := b.file(table)
	if err != nil {
		return err
	}
	view := filepath.Join(b.dir, fmt.Sprintf("cdc-%d.csv", b.rows))
	if _, err := os.Stat(view); err != nil {
		if err := writeWhole(view, func(out *bufio.Writer) error { return writeView(out, table, updates, keys) }); err != nil {
			return err
		}
	}
	ours := command{b.rowdrift, "rebuild", view, "--base", base, "-k", "id", "--format", "csv"}
	duck := duckDB(copyDown(view, base))
	own, ownErr := b.tally(ours)
	windowed, duckErr := b.tally(duck)
	err = errors.Join(ownErr, duckErr)
	switch {
	case err != nil:
		return err
	case own.counts() != counts{updated: updates}:
		return fmt.Errorf("rowdrift found %+v, but the feed has %d updates", own.counts(), updates)
	case own != windowed:
		return fmt.Errorf("DuckDB wrote other rows than rowdrift: %+v", windowed.counts())
	}
	times, err := b.medians(b.job(ours), b.job(duck))
	if err == nil {
		printHeading(fmt.Sprintf("%d partial updates on %d keys of %d rows, median of %d runs", updates, keys, b.rows, b.runs), "rowdrift", "DuckDB", "Faster by")
		printRow(seconds(times[0]), seconds(times[1]), ratio(times[1], times[0]))
	}
	return err
}

// writeView updates random keys, each at least once. An update has one to three columns, and a tenth of those become NULL.
func writeView(out *bufio.Writer, table variant, updates, keys int) error {
	random := rand.New(rand.NewPCG(3, 0))
	chosen := random.Perm(table.rows)[:keys]
	rows := make([][textColumns][]byte, keys)
	for i, row := range chosen {
		table.fillTexts(rows[i][:], row, 0)
	}
	// Flush reports a failure of any write.
	_, _ = fmt.Fprintf(out, "OPERATION$,CSCN$,COMMIT_TIMESTAMP$,RSID$,%s\n", strings.Join(wide.columns(), ","))
	for serial, key := range random.Perm(updates) {
		const perCommit = 4
		key %= keys
		var halves [2][textColumns][]byte
		for _, column := range random.Perm(textColumns)[:1+random.IntN(3)] {
			old := rows[key][column]
			next := []byte(nil)
			for isNull := old != nil && random.IntN(10) == 0; !isNull && (next == nil || string(next) == string(old)); {
				next = appendLetters(nil, random.Uint64(), 6+random.IntN(8))
			}
			halves[0][column] = old
			halves[1][column] = next
			rows[key][column] = next
		}
		commit := serial / perCommit
		at := time.Date(2026, 1, 5, 0, 0, commit/4, 0, time.UTC).Format(time.DateTime)
		for half, code := range []string{"UO", "UN"} {
			_, _ = fmt.Fprintf(out, "%s,%d,%s,%d,%d", code, 7_000_000+commit, at, serial+1, chosen[key]+1)
			for _, cell := range halves[half] {
				_ = out.WriteByte(',')
				_, _ = out.Write(cell)
			}
			_ = out.WriteByte('\n')
		}
	}
	return out.Flush()
}

// copyDown selects what "rowdrift rebuild --format csv" writes. Empty text stands for a new NULL, and NULL for no change.
func copyDown(view, base string) string {
	var sent, first, latest []string
	for _, name := range wide.columns()[1:] {
		sent = append(sent, fmt.Sprintf("CASE WHEN n.%[1]s IS NOT NULL THEN n.%[1]s WHEN o.%[1]s IS NOT NULL THEN '' END AS %[1]s", name))
		first = append(first, name)
		latest = append(latest, fmt.Sprintf("nullif(last_value(%[1]s IGNORE NULLS) OVER versions, '') AS %[1]s", name))
	}
	return fmt.Sprintf(`WITH feed AS MATERIALIZED (FROM read_csv(%s, all_varchar=true, types={'id': 'BIGINT', 'CSCN$': 'BIGINT', 'RSID$': 'BIGINT'})),
		changes AS (
			SELECT n.id, n."CSCN$" AS scn, n."RSID$" AS serial, n."COMMIT_TIMESTAMP$" AS committed, %s
			FROM feed n JOIN feed o ON o."RSID$" = n."RSID$" WHERE n."OPERATION$" = 'UN' AND o."OPERATION$" = 'UO'
			UNION ALL
			SELECT id, 0, 0, NULL, %s FROM read_csv(%s, all_varchar=true, types={'id': 'BIGINT'}) WHERE id IN (SELECT id FROM feed))
		SELECT 'U' AS _op, id, %s, replace(committed, ' ', 'T') || 'Z' AS _at, scn || ':' || serial AS _position
		FROM changes WINDOW versions AS (PARTITION BY id ORDER BY scn, serial ROWS UNBOUNDED PRECEDING) QUALIFY scn > 0`,
		sqlString(view), strings.Join(sent, ", "), strings.Join(first, ", "), sqlString(base), strings.Join(latest, ", "))
}
