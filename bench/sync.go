package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// contender loads a file into a table of its own.
type contender struct {
	table string
	load  func(file string) command
}

func (b *bench) syncing(p *postgres, table string, flags ...string) contender {
	return contender{table, func(file string) command {
		return append(command{b.rowdrift, "sync", file, p.address(table), "-k", "id", "--type", "id=integer"}, flags...)
	}}
}

func copyIn(table, file string) string {
	return `\copy ` + table + " FROM " + sqlString(file) + " CSV HEADER"
}

// byHand stages the file, finds the changes by a FULL JOIN with the current rows, and runs the statements on them.
func byHand(p *postgres, table, current string, statements ...string) contender {
	return contender{table, func(file string) command {
		return p.psql(append(append([]string{
			"BEGIN", "CREATE TEMPORARY TABLE staged (id integer, " + eachColumn("%s text", ", ") + ")", copyIn("staged", file), "ANALYZE staged",
			"CREATE TEMPORARY TABLE changes AS " + fullJoin("(SELECT * FROM "+table+" WHERE "+current+")", "staged"), "ANALYZE changes",
		}, statements...), "COMMIT")...)
	}}
}

// inTurn times each contender on the files in turn. Before each run, it has prepare run untimed.
func (b *bench) inTurn(p *postgres, files []string, prepare func(table string) string, contenders ...contender) ([]time.Duration, error) {
	times := make([][]time.Duration, len(contenders))
	for run := range b.runs {
		for i, c := range contenders {
			if err := b.run(p.psql(prepare(c.table), "CHECKPOINT"), nil, nil); err != nil {
				return nil, err
			}
			start := time.Now()
			if err := b.run(c.load(files[run%len(files)]), nil, nil); err != nil {
				return nil, err
			}
			times[i] = append(times[i], time.Since(start))
		}
	}
	return mediansOf(times), nil
}

// holds fails unless the current rows of each table are those of the file.
func (b *bench) holds(p *postgres, file, current string, contenders ...contender) (err error) {
	for _, c := range contenders {
		rows := fmt.Sprintf("(select id, %s from %s where %s)", eachColumn("%s", ", "), c.table, current)
		err = cmp.Or(err, b.checkOps(b.diff(file, p.address(rows)), counts{}))
	}
	return err
}

func vacuum(table string) string { return "VACUUM ANALYZE " + table }

func (b *bench) syncSuite() error {
	p, err := startPostgres()
	if err != nil {
		return err
	}
	defer p.Stop()
	base, daily, dailyErr := b.files(b.pair("daily"))
	set1, set1Err := b.file(b.pair("set1").newer)
	if err := errors.Join(dailyErr, set1Err); err != nil {
		return err
	}
	printHeading(fmt.Sprintf("CSV files of %d rows into PostgreSQL, median of %d runs", b.rows, b.runs), "Job", "rowdrift", "By hand", "Faster by")
	if b.wants("set1") {
		err = b.syncMirror(p, base, set1)
	}
	if b.wants("daily") && err == nil {
		err = b.syncHistory(p, base, daily)
	}
	return err
}

func printSync(job string, ours, baseline time.Duration) {
	printRow(job, seconds(ours), seconds(baseline), speed(ours, baseline))
}

// lastOf returns the file that the runs end with. Going back and forth between two makes the same number of changes each time.
func (b *bench) lastOf(base, changed string) string { return []string{base, changed}[b.runs%2] }

func (b *bench) syncMirror(p *postgres, base, set1 string) error {
	mirror := b.syncing(p, "mirror")
	copied := contender{"copied", func(file string) command { return p.psql(createTable("copied", "text"), copyIn("copied", file)) }}
	times, err := b.inTurn(p, []string{base}, func(table string) string { return "DROP TABLE IF EXISTS " + table }, mirror, copied)
	if err != nil {
		return err
	}
	printSync("First load", times[0], times[1])

	columns := "id, " + eachColumn("%s", ", ")
	copied = byHand(p, "copied", "true", "DELETE FROM copied t USING changes c WHERE c._op = 'D' AND t.id = c.id",
		"UPDATE copied t SET "+eachColumn("%[1]s = c.%[1]s", ", ")+" FROM changes c WHERE c._op = 'U' AND t.id = c.id",
		"INSERT INTO copied SELECT "+columns+" FROM changes WHERE _op = 'I'")
	times, err = b.inTurn(p, []string{set1, base}, vacuum, mirror, copied)
	if err = cmp.Or(err, b.holds(p, b.lastOf(base, set1), "true", mirror, copied)); err != nil {
		return err
	}
	peak, err := b.peakAnonymous(append(mirror.load(map[string]string{base: set1, set1: base}[b.lastOf(base, set1)]), "--memory", "128MB"), nil)
	if err != nil {
		return err
	}

	printSync("set1 into a mirror, which peaks at "+megabytes(peak)+" under `--memory 128MB`", times[0], times[1])
	return b.run(p.psql("DROP TABLE mirror, copied"), nil, nil)
}

func (b *bench) syncHistory(p *postgres, base, daily string) error {
	columns := "id, " + eachColumn("%s", ", ")
	versions := b.syncing(p, "versions", "--scd", "2")
	hashed := b.syncing(p, "hashed", "--scd", "2", "--hash-column", "digest")
	snapshot := byHand(p, "snapshot", "valid_to IS NULL",
		"UPDATE snapshot t SET valid_to = now() FROM changes c WHERE c._op <> 'I' AND t.id = c.id AND t.valid_to IS NULL",
		"INSERT INTO snapshot SELECT "+columns+", now() FROM changes WHERE _op <> 'D'")
	err := errors.Join(b.run(versions.load(base), nil, nil), b.run(hashed.load(base), nil, nil),
		b.run(p.psql("CREATE TABLE snapshot AS SELECT "+columns+", valid_from, valid_to FROM versions", "CREATE INDEX ON snapshot (id)"), nil, nil))
	if err != nil {
		return err
	}
	times, err := b.inTurn(p, []string{daily, base}, vacuum, versions, hashed, snapshot)
	if err = cmp.Or(err, b.holds(p, b.lastOf(base, daily), "valid_to is null", versions, hashed, snapshot)); err != nil {
		return err
	}
	printSync("Daily into SCD 2", times[0], times[2])
	printSync("The same with `--hash-column`", times[1], times[2])
	return nil
}
