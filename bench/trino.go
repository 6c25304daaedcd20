package main

import (
	"bytes"
	"cmp"
	"database/sql"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/rowdrift/rowdrift/internal/enginetest"
)

// trinoJoin finds the changes as one would by hand. It does not look for repeated keys.
const trinoJoin = `FROM base o FULL JOIN daily n ON o.id = n.id
WHERE o.id IS NULL OR n.id IS NULL OR o.name IS DISTINCT FROM n.name OR o.amount IS DISTINCT FROM n.amount OR o.day IS DISTINCT FROM n.day`

// trinoTables makes the daily case in Iceberg: 1% of the rows updated, and 0.1% with new keys.
func trinoTables(rows int) ([]string, counts) {
	thousands := max(rows/1000, 1)
	return []string{
		"CREATE SCHEMA IF NOT EXISTS bench", "DROP TABLE IF EXISTS base", "DROP TABLE IF EXISTS daily",
		fmt.Sprintf(`CREATE TABLE base AS SELECT id, lower(substr(to_hex(md5(to_big_endian_64(id))), 1, 6 + id %% 8)) AS name,
			CAST(id * 7919 %% 1000000 * 0.01 AS decimal(9,2)) AS amount, date_add('day', id %% 3650, DATE '2020-01-01') AS day
			FROM (SELECT (x * 1000 + y) * 1000 + z AS id FROM UNNEST(sequence(0, %d)) xs (x), UNNEST(sequence(0, 999)) ys (y), UNNEST(sequence(0, 999)) zs (z)
			WHERE x * 1000 + y < %d)`, (thousands-1)/1000, thousands),
		"CREATE TABLE daily AS SELECT IF(id % 1000 = 1, -id, id) AS id, IF(id % 100 = 0, name || '!', name) AS name, amount, day FROM base",
	}, counts{thousands, 10 * thousands, thousands}
}

func (b *bench) trinoSuite() error {
	cluster, err := enginetest.StartTrino("-Xmx6G")
	if err != nil {
		return err
	}
	defer cluster.Stop()
	db := cluster.DB("iceberg", "bench")
	defer db.Close() //nolint:errcheck // nothing is left to commit
	statements, want := trinoTables(b.rows)
	for _, statement := range statements {
		if _, err := db.ExecContext(b.ctx, statement); err != nil {
			return err
		}
	}
	changes := b.diff(cluster.URL("iceberg")+"#bench.base", cluster.URL("iceberg")+"#bench.daily")
	printHeading(fmt.Sprintf("Iceberg tables of %d rows on two Trino nodes, median of %d runs", b.rows, b.runs),
		"Output", "rowdrift", "FULL JOIN by hand", "Ratio", "Peak memory", "Each node's share of the work")
	for _, job := range []struct {
		name, byHand string
		ours         command
		count        func(output []byte) counts
		countByHand  func(output []byte) counts
	}{
		{"csv", "SELECT CASE WHEN o.id IS NULL THEN 'I' WHEN n.id IS NULL THEN 'D' ELSE 'U' END, coalesce(n.id, o.id), " +
			"IF(n.id IS NULL, o.name, n.name), IF(n.id IS NULL, o.amount, n.amount), IF(n.id IS NULL, o.day, n.day) " + trinoJoin, changes, countOps, countOps},
		{"stats", "SELECT count_if(o.id IS NULL), count_if(o.id = n.id), count_if(n.id IS NULL) " + trinoJoin,
			append(changes[:len(changes):len(changes)], "--format", "stats"), countStats, countCells},
	} {
		if !b.wants(job.name) {
			continue
		}
		// These two runs also warm the servers up.
		var ours, theirs bytes.Buffer
		peak, err := b.peakAnonymous(job.ours, &ours)
		if err := cmp.Or(err, b.asCSV(db, job.byHand, &theirs)); err != nil {
			return err
		}
		got := job.count(ours.Bytes())
		gotByHand := job.countByHand(theirs.Bytes())
		if got != want || gotByHand != want {
			return fmt.Errorf("rowdrift found %+v and the join %+v, but the tables were made with %+v", got, gotByHand, want)
		}
		times, err := b.medians(b.job(job.ours), func() error { return b.asCSV(db, job.byHand, io.Discard) })
		shares, sharesErr := b.nodeShares(db)
		if err := cmp.Or(err, sharesErr); err != nil {
			return err
		}
		printRow(job.name, seconds(times[0]), seconds(times[1]), fmt.Sprintf("%.2f", times[0].Seconds()/times[1].Seconds()), megabytes(peak), shares)
	}
	return nil
}

func countOps(output []byte) counts {
	count := func(op string) int { return bytes.Count(append([]byte{'\n'}, output...), []byte("\n"+op+",")) }
	return counts{count("I"), count("U"), count("D")}
}

func countStats(output []byte) counts {
	var stats struct{ Inserted, Updated, Deleted int }
	_ = json.Unmarshal(output, &stats) // the counts will be wrong
	return counts{stats.Inserted, stats.Updated, stats.Deleted}
}

func countCells(output []byte) (found counts) {
	_, _ = fmt.Sscanf(string(output), "%d,%d,%d", &found.inserted, &found.updated, &found.deleted) // the counts will be wrong
	return found
}

// asCSV writes the result of a query.
func (b *bench) asCSV(db *sql.DB, query string, to io.Writer) error {
	rows, err := db.QueryContext(b.ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close() //nolint:errcheck // Err reports it
	cells, err := rows.Columns()
	cells = append([]string(nil), cells...)
	into := make([]any, len(cells))
	out := csv.NewWriter(to)
	for i := range cells {
		into[i] = &cells[i]
	}
	for err == nil && rows.Next() {
		err = cmp.Or(rows.Scan(into...), out.Write(cells))
	}
	out.Flush()
	return cmp.Or(err, rows.Err())
}

// nodeShares says how the processor time of rowdrift's last join was spread, and fails unless two nodes had a part.
func (b *bench) nodeShares(db *sql.DB) (string, error) {
	var shares bytes.Buffer
	err := b.asCSV(db, `SELECT format('%.0f%%', 1e2 * sum(split_cpu_time_ms) / sum(sum(split_cpu_time_ms)) OVER ()) FROM system.runtime.tasks
		WHERE query_id = (SELECT max(query_id) FROM system.runtime.queries WHERE source = 'rowdrift' AND query LIKE '%FULL JOIN%')
		GROUP BY node_id HAVING sum(split_cpu_time_ms) > 0 ORDER BY node_id`, &shares)
	nodes := strings.Fields(shares.String())
	if err == nil && len(nodes) < 2 {
		err = errors.New("the join did not run on both nodes")
	}
	return strings.Join(nodes, ", "), err
}
