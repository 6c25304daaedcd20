// Command bench runs rowdrift beside its peers on generated tables, checks that
// they agree, and prints medians and ratios. It needs Linux; see docs/benchmarks.md.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
)

// bench holds the settings of a run.
type bench struct {
	ctx      context.Context
	rowdrift string
	portable string
	dir      string
	rows     int
	runs     int
	cases    []string
}

type suite struct {
	name string
	run  func(*bench) error
}

var suites = []suite{
	{"csv", (*bench).csvSuite},
	{"portable", (*bench).portableSuite},
	{"startup", (*bench).startupSuite},
	{"parquet", (*bench).parquetSuite},
	{"json", (*bench).jsonSuite},
	{"lake", (*bench).lakeSuite},
	{"memory", (*bench).memorySuite},
	{"scale", (*bench).scaleSuite},
	{"postgres", (*bench).postgresSuite},
	{"sync", (*bench).syncSuite},
	{"history", (*bench).historySuite},
	{"rebuild", (*bench).rebuildSuite},
	{"capture", (*bench).captureSuite},
	{"column", (*bench).columnSuite},
	{"log", (*bench).logSuite},
	{"recheck", (*bench).recheckSuite},
	{"migrate", (*bench).migrateSuite},
	{"trino", (*bench).trinoSuite},
	{"methods", (*bench).methodsSuite},
	{"strategies", (*bench).strategiesSuite},
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	b := &bench{ctx: ctx}
	flag.StringVar(&b.rowdrift, "rowdrift", "bin/rowdrift", "the binary to measure")
	flag.StringVar(&b.portable, "portable", "bin/rowdrift-purego", "the same, built with -tags purego")
	flag.StringVar(&b.dir, "dir", "bench/data", "where the generated tables are kept")
	flag.IntVar(&b.rows, "rows", 2_000_000, "the rows of a table")
	flag.IntVar(&b.runs, "runs", 5, "the timed runs of each command")
	flag.Func("cases", "run only these cases, joined by commas", func(list string) error {
		b.cases = strings.Split(list, ",")
		return nil
	})
	flag.Parse()
	chosen := flag.Args()
	if len(chosen) == 0 {
		chosen = []string{"csv", "portable", "startup", "parquet", "json", "lake", "memory", "scale", "postgres", "sync", "history", "rebuild", "capture", "log", "recheck", "migrate"}
	}
	if err := os.MkdirAll(b.dir, 0o750); err != nil {
		return err
	}
	for _, name := range chosen {
		i := slices.IndexFunc(suites, func(s suite) bool { return s.name == name })
		if i < 0 {
			return fmt.Errorf("no suite is named %q", name)
		}
		if err := suites[i].run(b); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (b *bench) wants(name string) bool { return b.cases == nil || slices.Contains(b.cases, name) }

// printHeading starts a Markdown table.
func printHeading(title string, columns ...string) {
	fmt.Printf("\n%s\n\n", title)
	printRow(columns...)
	fmt.Println("|" + strings.Repeat("---|", len(columns)))
}

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }
