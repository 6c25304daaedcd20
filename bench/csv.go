package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

func (b *bench) diff(older, newer string, flags ...string) command {
	return append(command{b.rowdrift, "diff", older, newer, "-k", "id", "--format", "csv"}, flags...)
}

func fullJoin(older, newer string) string { return wide.fullJoin(older, newer) }

// fullJoin selects what "rowdrift diff --format csv" writes, where the new table has this layout.
func (l layout) fullJoin(older, newer string) string {
	key := l.key()
	var values, on []string
	differs := fmt.Sprintf("o.%[1]s IS NULL OR n.%[1]s IS NULL", key[0])
	for _, name := range l.columns() {
		if slices.Contains(key, name) {
			values = append(values, fmt.Sprintf("coalesce(n.%[1]s, o.%[1]s) AS %[1]s", name))
			on = append(on, fmt.Sprintf("o.%[1]s = n.%[1]s", name))
			continue
		}
		values = append(values, fmt.Sprintf("CASE WHEN n.%s IS NULL THEN o.%[2]s ELSE n.%[2]s END AS %[2]s", key[0], name))
		differs += fmt.Sprintf(" OR o.%[1]s IS DISTINCT FROM n.%[1]s", name)
	}
	return fmt.Sprintf(`SELECT CASE WHEN o.%[1]s IS NULL THEN 'I' WHEN n.%[1]s IS NULL THEN 'D' ELSE 'U' END AS _op, %s
		FROM %s o FULL JOIN %s n ON %s WHERE %s`, key[0], strings.Join(values, ", "), older, newer, strings.Join(on, " AND "), differs)
}

func sqlString(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func duckDB(query string) command {
	return command{"duckdb", "-c", "COPY (" + query + ") TO '/dev/stdout' (FORMAT csv, HEADER)"}
}

func readCSV(path string) string { return "read_csv(" + sqlString(path) + ", all_varchar=true)" }

func (b *bench) csvSuite() error {
	printHeading(fmt.Sprintf("Two CSV files of %d rows (narrow: ten times that), median of %d runs", b.rows, b.runs), raceColumns...)
	return b.each(slices.Concat(pairs(b.rows), shapes(b.rows)), func(p pair, older, newer string) error {
		return b.race(p, older, newer, seconds)
	})
}

// startupSuite times whole processes on files so small that starting is most of the work.
func (b *bench) startupSuite() error {
	const rows = 1000
	often := *b
	often.runs *= 10
	printHeading(fmt.Sprintf("Two CSV files of %d rows, median of %d runs", rows, often.runs), raceColumns...)
	base := variant{name: "base", rows: rows}
	return often.each([]pair{{"daily", base, base.daily("daily")}}, func(p pair, older, newer string) error {
		return often.race(p, older, newer, milliseconds)
	})
}

var raceColumns = []string{"Case", "rowdrift", "DuckDB", "qsv", "Faster than the fastest peer by"}

// race checks rowdrift and its peers against each other, and prints a row of their times.
func (b *bench) race(p pair, older, newer string, format func(time.Duration) string) error {
	layout := p.newer.layout
	key := strings.Join(layout.key(), ",")
	ours := command{b.rowdrift, "diff", older, newer, "-k", key, "--format", "csv"}
	duck := duckDB(layout.fullJoin(readCSV(older), readCSV(newer)))
	qsv := command{"qsv", "diff", "--key", key, older, newer}
	if p.older.layout != layout {
		// qsv pairs columns by position, and its diff reads only files.
		selected := filepath.Join(b.dir, "selected.csv")
		defer func() { _ = os.Remove(selected) }()
		qsv = command{"sh", "-c", `qsv select "$0" "$1" -o "$2" && exec qsv diff --key "$3" "$2" "$4"`,
			strings.Join(layout.columns(), ","), older, selected, key, newer}
	}
	if err := b.checkAlike(p.want(), ours, duck, qsv); err != nil {
		return err
	}
	times, err := b.medians(b.job(ours), b.job(duck), b.job(qsv))
	if err == nil {
		printRow(p.name, format(times[0]), format(times[1]), format(times[2]), ratio(min(times[1], times[2]), times[0]))
	}
	return err
}

func (b *bench) eachPair(measure func(p pair, older, newer string) error) error {
	return b.each(pairs(b.rows), measure)
}

func (b *bench) each(cases []pair, measure func(p pair, older, newer string) error) error {
	for _, p := range cases {
		if !b.wants(p.name) {
			continue
		}
		older, newer, err := b.files(p)
		if err == nil {
			err = measure(p, older, newer)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	return nil
}

// checkAlike fails unless all three write the same rows, in any order, and as many as
// are wanted. qsv writes an update as a removed and an added line.
func (b *bench) checkAlike(want counts, ours, duck, qsv command) error {
	own, ownErr := b.tally(ours)
	joined, duckErr := b.tally(duck)
	diffed, qsvErr := b.tally(qsv)
	err := errors.Join(ownErr, duckErr, qsvErr)
	switch {
	case err != nil:
		return err
	case own.counts() != want:
		return fmt.Errorf("rowdrift found %+v, but the tables were made with %+v", own.counts(), want)
	case own != joined:
		return fmt.Errorf("DuckDB wrote other rows than rowdrift: %+v", joined.counts())
	case diffed.sums['+'] != own.sums['I']+own.sums['U'] || diffed.lines['-'] != want.deleted+want.updated:
		return fmt.Errorf("qsv wrote other rows than rowdrift: it added %d and removed %d", diffed.lines['+'], diffed.lines['-'])
	}
	return nil
}

func (b *bench) memorySuite() error {
	printHeading("Peak anonymous memory; all three runs wrote the same bytes",
		"Case", "Default", "`--memory 128MB`", "The same, from two pipes")
	return b.eachPair(func(p pair, older, newer string) error {
		piped := command{"bash", "-c", `exec "$0" diff <(cat "$1") <(cat "$2") -k id --format csv --memory 128MB`, b.rowdrift, older, newer}
		row := []string{p.name}
		digests := map[string]bool{}
		for _, c := range []command{b.diff(older, newer), b.diff(older, newer, "--memory", "128MB"), piped} {
			output := sha256.New()
			peak, err := b.peakAnonymous(c, output)
			if err != nil {
				return err
			}
			row = append(row, megabytes(peak))
			digests[string(output.Sum(nil))] = true
		}
		if len(digests) != 1 {
			return errors.New("the output depends on --memory or on the pipes")
		}
		printRow(row...)
		return nil
	})
}

// scaleSuite keeps only one large pair on disk at a time, so that it stays in the page cache.
func (b *bench) scaleSuite() error {
	const factor = 10
	printHeading(fmt.Sprintf("Ten times the rows, median of %d runs", b.runs), "Case", fmt.Sprint(b.rows, " rows"), fmt.Sprint(factor*b.rows, " rows"), "Ratio")
	large := map[string]pair{}
	for _, p := range pairs(factor * b.rows) {
		large[p.name] = p
	}
	return b.eachPair(func(p pair, older, newer string) (err error) {
		largeOlder, largeNewer, err := b.files(large[p.name])
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.Remove(largeOlder), os.Remove(largeNewer)) }()
		small := b.diff(older, newer)
		big := b.diff(largeOlder, largeNewer)
		if err := errors.Join(b.checkOps(small, p.want()), b.checkOps(big, large[p.name].want())); err != nil {
			return err
		}
		times, err := b.medians(b.job(small), b.job(big))
		if err == nil {
			printRow(p.name, seconds(times[0]), seconds(times[1]), ratio(times[1], times[0]))
		}
		return err
	})
}
