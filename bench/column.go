package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/enginetest"
	"github.com/rowdrift/rowdrift/table"
)

// stampedSource is an engine, and how to make a narrow table in it whose column "at" has no index.
// The statement takes the table's name, the key's type, the key of row g, and the number of rows.
type stampedSource struct {
	name, database string
	start          func(...string) (*enginetest.Server, error)
	options        []string
	create         string
}

var stampedSources = []stampedSource{
	{"PostgreSQL", "postgres", enginetest.StartPostgres, []string{"autovacuum=off"},
		`CREATE TABLE %[1]s (id %[2]s PRIMARY KEY, a varchar(20), b varchar(20), amount decimal(9,2), at timestamp);
		INSERT INTO %[1]s SELECT %[3]s, left(md5(concat(g, 'a')), 10), left(md5(concat(g, 'b')), 12), mod(g, 10000) / 100.0,
			timestamp '2025-01-01' + g * interval '1.000123 s' FROM generate_series(1, %[4]d) g;
		ANALYZE %[1]s`},
	{"MariaDB", "mysql", enginetest.StartMariaDB, []string{"--innodb-buffer-pool-size=1G"},
		`CREATE TABLE %[1]s (id %[2]s PRIMARY KEY, a varchar(20), b varchar(20), amount decimal(9,2), at datetime(6)) CHARACTER SET utf8mb4;
		INSERT INTO %[1]s SELECT %[3]s, left(md5(concat(g, 'a')), 10), left(md5(concat(g, 'b')), 12), mod(g, 10000) / 100.0,
			timestamp '2025-01-01 00:00:00' + INTERVAL g * 1000123 MICROSECOND FROM (SELECT seq g FROM seq_1_to_%[4]d) n ORDER BY 1;
		ANALYZE TABLE %[1]s`},
}

// columnSuite measures what an idle pass --by column costs the source's server, against a pass --by diff, which reads it once.
func (b *bench) columnSuite() error {
	target, err := startPostgres()
	if err != nil {
		return err
	}
	defer target.Stop()
	printHeading(fmt.Sprintf("The source's CPU time for an idle pass on %d rows, into PostgreSQL, median of %d runs", b.rows, b.runs),
		"Source", "Key", "`--by column`", "`--by diff`", "Ratio")
	for _, from := range stampedSources {
		if err := b.idlePasses(from, target); err != nil {
			return fmt.Errorf("%s: %w", from.name, err)
		}
	}
	return nil
}

func (b *bench) idlePasses(from stampedSource, target *postgres) error {
	server, err := from.start(from.options...)
	if err != nil {
		return err
	}
	defer server.Stop()
	for _, key := range []struct{ name, declared, value string }{
		{"integer", "integer", "g"},
		{"text", "varchar(30)", "concat('cust-', left(md5(concat(g)), 15))"},
	} {
		name := server.Scheme + "_" + key.name
		db := server.DB(from.database)
		_, err := db.ExecContext(b.ctx, fmt.Sprintf(from.create, name, key.declared, key.value, b.rows))
		_ = db.Close()
		if err != nil {
			return err
		}
		sync := command{b.rowdrift, "sync", server.URL(from.database) + "#" + name, target.address(name), "--format", "stats"}
		byColumn := slices.Concat(sync, command{"--by", "column:at"})
		// A dry run reads the source as any other does, and keeps the position.
		byDiff := slices.Concat(sync, command{"--dry-run"})
		if err := b.run(byColumn, io.Discard, nil); err != nil {
			return err
		}
		times := make([][]time.Duration, 2)
		for range b.runs {
			for i, c := range []command{byColumn, byDiff} {
				took, err := b.idleCost(server, c)
				if err != nil {
					return err
				}
				times[i] = append(times[i], took)
			}
		}
		medians := mediansOf(times)
		printRow(from.name, key.name, seconds(medians[0]), seconds(medians[1]), fmt.Sprintf("%.2f", medians[0].Seconds()/medians[1].Seconds()))
	}
	return nil
}

// idleCost returns the CPU time that a server spends on a sync, which must find every row unchanged.
func (b *bench) idleCost(server *enginetest.Server, sync command) (time.Duration, error) {
	before, err := server.CPUTime()
	if err != nil {
		return 0, err
	}
	var report bytes.Buffer
	if err := b.run(sync, &report, nil); err != nil {
		return 0, err
	}
	var stats table.Stats
	if err := json.Unmarshal(report.Bytes(), &stats); err != nil {
		return 0, err
	}
	if stats.Unchanged != int64(b.rows) {
		return 0, fmt.Errorf("the pass found %d rows unchanged, not %d", stats.Unchanged, b.rows)
	}
	// PostgreSQL's session counts once its process has ended.
	time.Sleep(200 * time.Millisecond)
	after, err := server.CPUTime()
	return after - before, err
}
