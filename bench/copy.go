package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"
)

// firstCopy copies the table base, with its primary key, to a server that lacks it.
func (b *bench) firstCopy(from, to *postgres) error {
	ours := command{b.rowdrift, "sync", from.address("base"), to.address("base")}
	pipe := `"$0" -t base "$2" | "$1" -Xq -v ON_ERROR_STOP=1 "$3"`
	dump := command{"bash", "-o", "pipefail", "-c", pipe, filepath.Join(filepath.Dir(from.psqlPath), "pg_dump"), to.psqlPath, from.URL("postgres"), to.URL("postgres")}
	times := make([][]time.Duration, 2)
	for run := range b.runs {
		for i, c := range []command{ours, dump} {
			start := time.Now()
			err := b.run(c, nil, nil)
			times[i] = append(times[i], time.Since(start))
			if err == nil && run == 0 {
				err = b.checkCopy(from, to)
			}
			if err := errors.Join(err, b.run(to.psql("DROP TABLE base", "DROP TABLE IF EXISTS rowdrift_state", "CHECKPOINT"), nil, nil)); err != nil {
				return err
			}
		}
	}
	peak, err := b.peakAnonymous(append(ours, "--memory", "128MB"), nil)
	if err != nil {
		return err
	}
	medians := mediansOf(times)
	printHeading(fmt.Sprintf("A first copy of %d rows between two PostgreSQL servers, with the primary key, median of %d runs", b.rows, b.runs),
		"rowdrift", "pg_dump piped into psql", "Faster by", "Peak memory under `--memory 128MB`")
	printRow(seconds(medians[0]), seconds(medians[1]), speed(medians[0], medians[1]), megabytes(peak))
	return nil
}

// checkCopy fails unless the copy has the rows and the primary key.
func (b *bench) checkCopy(from, to *postgres) error {
	var key strings.Builder
	err := b.run(to.psql("SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'base'::regclass AND contype = 'p'"), &key, nil)
	if err == nil && key.String() != "PRIMARY KEY (id)\n" {
		err = fmt.Errorf("the copy's primary key is %q", key.String())
	}
	return errors.Join(err, b.checkOps(b.diff(from.address("base"), to.address("base")), counts{}))
}
