package main

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/rowdrift/rowdrift/table"
)

// A transaction takes a block of rows. Of each 20, it updates 3, deletes one, and inserts another.
const (
	logBlock   = 4000
	logStride  = 20
	logUpdated = 3
)

// replicated is the base table on one server. Another has a mirror of it, and a subscription to it.
type replicated struct {
	*bench
	from, to *postgres
	target   *sql.DB
}

func (b *bench) logSuite() (err error) {
	if b.runs >= logStride-logUpdated || b.rows < logBlock {
		return fmt.Errorf("it needs at least %d rows, and fewer than %d runs", logBlock, logStride-logUpdated)
	}
	r := &replicated{bench: b}
	for _, server := range []**postgres{&r.from, &r.to} {
		// The interval only delays the start of a subscription's worker.
		if *server, err = startPostgres("wal_level=logical", "wal_retrieve_retry_interval=10ms"); err != nil {
			return err
		}
		defer (*server).Stop()
	}
	r.target = r.to.DB("postgres")
	defer r.target.Close() //nolint:errcheck // it was only read
	if err := r.prepare(); err != nil {
		return err
	}
	each := b.rows / logBlock * logBlock / logStride
	want := counts{inserted: each, updated: logUpdated * each, deleted: each}
	times := make([][]time.Duration, 2)
	var peak int64
	// One more round is for the memory.
	for round := range b.runs + 1 {
		last, err := r.write(round)
		if err != nil {
			return err
		}
		var ours time.Duration
		if round < b.runs {
			ours, _, err = r.sync(want, false)
		} else {
			_, peak, err = r.sync(want, true)
		}
		theirs, theirErr := r.subscribe(last)
		if err := errors.Join(err, theirErr); err != nil {
			return err
		}
		if round < b.runs {
			times[0] = append(times[0], ours)
			times[1] = append(times[1], theirs)
		}
	}
	medians := mediansOf(times)
	printHeading(fmt.Sprintf("`--by log` on %d rows, from PostgreSQL to PostgreSQL, median of %d runs", b.rows, b.runs),
		"Job", "rowdrift", "Logical replication", "Ratio", "Peak memory under `--memory 128MB`")
	printRow(fmt.Sprintf("Catching up on %d changes", want.inserted+want.updated+want.deleted), seconds(medians[0]), seconds(medians[1]),
		fmt.Sprintf("%.2f", medians[0].Seconds()/medians[1].Seconds()), megabytes(peak))
	return errors.Join(b.checkOps(b.diff(r.from.address("base"), r.to.address("mirror")), counts{}), b.checkOps(b.diff(r.from.address("base"), r.to.address("base")), counts{}))
}

func (r *replicated) prepare() error {
	base := r.pair("daily").older
	if err := errors.Join(r.load(r.from, base), r.load(r.to, base)); err != nil {
		return err
	}
	if _, _, err := r.sync(counts{inserted: r.rows}, false); err != nil {
		return err
	}
	return errors.Join(r.run(r.from.psql("CREATE PUBLICATION peer FOR TABLE base"), nil, nil), r.run(r.to.psql("VACUUM (FREEZE, ANALYZE) mirror",
		"CREATE SUBSCRIPTION peer CONNECTION "+sqlString(r.from.URL("postgres"))+" PUBLICATION peer WITH (copy_data = false, enabled = false)"), nil, nil))
}

// write commits a round of changes from all over the table, and returns the key of its last insert.
func (r *replicated) write(round int) (last int, err error) {
	blocks := r.rows / logBlock
	moved := (round + 1) * 2 * r.rows
	block := fmt.Sprintf("id > b * %d AND id <= (b + 1) * %[1]d AND id %% %d", logBlock, logStride)
	err = r.run(r.from.psql(fmt.Sprintf(`DO $$ BEGIN FOR b IN 0..%d LOOP
		UPDATE base SET %s = 'round %d' WHERE %s >= %d;
		WITH gone AS (DELETE FROM base WHERE %[4]s = %[3]d + 1 RETURNING *) INSERT INTO base SELECT id + %[6]d, %s FROM gone;
		COMMIT; END LOOP; END $$`, blocks-1, columnName(0), round, block, logStride-logUpdated, moved, eachColumn("%s", ", ")), "VACUUM base", "CHECKPOINT"), nil, nil)
	return moved + blocks*logBlock - logStride + round + 1, err
}

// sync times a pass, which must report the wanted changes, or watches its memory.
func (r *replicated) sync(want counts, watches bool) (took time.Duration, peak int64, err error) {
	var report bytes.Buffer
	var stats table.Stats
	c := command{r.rowdrift, "sync", r.from.address("base"), r.to.address("mirror"), "--by", "log", "--format", "stats"}
	if err := r.run(r.to.psql("VACUUM", "CHECKPOINT"), nil, nil); err != nil {
		return 0, 0, err
	}
	start := time.Now()
	if watches {
		peak, err = r.peakAnonymous(append(c, "--memory", "128MB"), &report)
	} else {
		err = r.run(c, &report, nil)
	}
	took = time.Since(start)
	if err == nil {
		err = json.Unmarshal(report.Bytes(), &stats)
	}
	if got := (counts{int(stats.Inserted), int(stats.Updated), int(stats.Deleted)}); err == nil && (got != want || want.updated > 0 && stats.Strategy != "log") {
		err = fmt.Errorf("the pass made %+v by %s, but the source had %+v", got, stats.Strategy, want)
	}
	return took, peak, err
}

// subscribe times the subscription from the start of its worker until a key has arrived.
func (r *replicated) subscribe(last int) (time.Duration, error) {
	const running = "EXISTS (SELECT FROM pg_stat_subscription WHERE pid IS NOT NULL)"
	err := r.run(r.to.psql("VACUUM", "CHECKPOINT", "ALTER SUBSCRIPTION peer ENABLE"), nil, nil)
	if err == nil {
		err = r.await(running)
	}
	start := time.Now()
	if err == nil {
		err = r.await(fmt.Sprintf("EXISTS (SELECT FROM base WHERE id = %d)", last))
	}
	took := time.Since(start)
	if err == nil {
		err = r.run(r.to.psql("ALTER SUBSCRIPTION peer DISABLE"), nil, nil)
	}
	if err == nil {
		err = r.await("NOT " + running)
	}
	return took, err
}

func (r *replicated) await(condition string) error {
	for deadline := time.Now().Add(10 * time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		var holds bool
		if err := r.target.QueryRowContext(r.ctx, "SELECT "+condition).Scan(&holds); holds || err != nil {
			return err
		}
	}
	return errors.New("waited in vain for " + condition)
}
