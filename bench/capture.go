package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/rowdrift/rowdrift/internal/enginetest"
	"github.com/rowdrift/rowdrift/table"
)

// followed is the base table on one server, and its mirror on another.
type followed struct {
	*bench
	from, to *postgres
	// rounds counts the changes so far, each of which takes other rows.
	rounds int
}

func (b *bench) captureSuite() (err error) {
	f := &followed{bench: b}
	for _, server := range []**postgres{&f.from, &f.to} {
		if *server, err = startPostgres(); err != nil {
			return err
		}
		defer (*server).Stop()
	}
	base := b.pair("daily").older
	if err := b.load(f.from, base); err != nil {
		return err
	}
	if _, err := f.pass(f.from.Server, f.to.Server, counts{inserted: b.rows}); err != nil {
		return err
	}
	path, _ := b.file(base)
	file, err := os.Stat(path)
	if err = errors.Join(err, b.run(f.to.psql(vacuum("mirror"), "CHECKPOINT"), nil, nil)); err != nil {
		return err
	}
	printHeading(fmt.Sprintf("`--by rowversion` on %d rows, from PostgreSQL to PostgreSQL, median of %d runs", b.rows, b.runs),
		"Job", "rowdrift", "COPY TO STDOUT", "Faster by", "Bytes moved, of the table's")
	for _, job := range []struct {
		title   string
		changes counts
	}{{"1,000 updates", counts{updated: 1000}}, {"The same with 10 deletes", counts{updated: 1000, deleted: 10}}} {
		times, err := f.timePasses(job.changes)
		if err != nil {
			return err
		}
		moved, err := f.bytesOfPass(job.changes)
		if err != nil {
			return err
		}
		printRow(job.title, seconds(times[0]), seconds(times[1]), ratio(times[1], times[0]), fmt.Sprintf("%.2f%%", 100*float64(moved)/float64(file.Size())))
	}
	return b.checkOps(b.diff(f.from.address("base"), f.to.address("mirror")), counts{})
}

// change updates and deletes rows from all over the source, and then makes a pass.
func (f *followed) change(from, to *enginetest.Server, changes counts) (time.Duration, error) {
	f.rounds++
	spread := func(rows, offset int) string {
		return fmt.Sprintf("id IN (SELECT g * %d + %d FROM generate_series(0, %d) g)", f.rows/1000*(1000/max(rows, 1)), offset, rows-1)
	}
	err := f.run(f.from.psql(fmt.Sprintf("UPDATE base SET %s = 'changed' WHERE %s", columnName(0), spread(changes.updated, 2*f.rounds)),
		"DELETE FROM base WHERE "+spread(changes.deleted, 2*f.rounds+1)), nil, nil)
	if err != nil {
		return 0, err
	}
	return f.pass(from, to, changes)
}

// pass times a sync, which must report the wanted changes.
func (f *followed) pass(from, to *enginetest.Server, want counts) (time.Duration, error) {
	var report bytes.Buffer
	var stats table.Stats
	start := time.Now()
	err := f.run(command{f.rowdrift, "sync", from.URL("postgres") + "#base", to.URL("postgres") + "#mirror", "--by", "rowversion", "--format", "stats"}, &report, nil)
	took := time.Since(start)
	if err == nil {
		err = json.Unmarshal(report.Bytes(), &stats)
	}
	if got := (counts{int(stats.Inserted), int(stats.Updated), int(stats.Deleted)}); err == nil && got != want {
		err = fmt.Errorf("the pass made %+v, but the source had %+v", got, want)
	}
	return took, err
}

func (f *followed) timePasses(changes counts) ([]time.Duration, error) {
	times := make([][]time.Duration, 2)
	for range f.runs {
		ours, err := f.change(f.from.Server, f.to.Server, changes)
		start := time.Now()
		if err = errors.Join(err, f.run(f.from.psql("COPY base TO STDOUT"), nil, nil)); err != nil {
			return nil, err
		}
		times[0] = append(times[0], ours)
		times[1] = append(times[1], time.Since(start))
	}
	return mediansOf(times), nil
}

// bytesOfPass counts the traffic with both servers, in both directions.
func (f *followed) bytesOfPass(changes counts) (_ int64, err error) {
	var proxies [2]*enginetest.Proxy
	for i, server := range []*postgres{f.from, f.to} {
		if proxies[i], err = server.Proxy(); err != nil {
			return 0, err
		}
		defer proxies[i].Close()
	}
	_, err = f.change(proxies[0].Server, proxies[1].Server, changes)
	return proxies[0].Bytes.Load() + proxies[1].Bytes.Load(), err
}
