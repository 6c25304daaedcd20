package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// parquetFile returns a CSV file's table as DuckDB writes it by default.
func (b *bench) parquetFile(csv string) (string, error) {
	path := strings.TrimSuffix(csv, ".csv") + ".parquet"
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	write := fmt.Sprintf("COPY (FROM read_csv(%s)) TO %s (FORMAT parquet)", sqlString(csv), sqlString(path+".partial"))
	if err := b.run(command{"duckdb", "-c", write}, nil, nil); err != nil {
		return "", err
	}
	return path, os.Rename(path+".partial", path)
}

func readParquet(path string) string { return "read_parquet(" + sqlString(path) + ")" }

// parquetSuite runs the daily case, unless other cases are asked for.
func (b *bench) parquetSuite() error {
	printHeading(fmt.Sprintf("Two Parquet files of %d rows, median of %d runs", b.rows, b.runs), "Case", "rowdrift", "DuckDB", "Faster by")
	chosen := *b
	if chosen.cases == nil {
		chosen.cases = []string{"daily"}
	}
	return chosen.eachPair(func(p pair, older, newer string) (err error) {
		if older, err = b.parquetFile(older); err != nil {
			return err
		}
		if newer, err = b.parquetFile(newer); err != nil {
			return err
		}
		ours := b.diff(older, newer)
		duck := duckDB(fullJoin(readParquet(older), readParquet(newer)))
		if err := errors.Join(b.checkOps(ours, p.want()), b.checkOps(duck, p.want())); err != nil {
			return err
		}
		times, err := b.medians(b.job(ours), b.job(duck))
		if err == nil {
			printRow(p.name, seconds(times[0]), seconds(times[1]), ratio(times[1], times[0]))
		}
		return err
	})
}
