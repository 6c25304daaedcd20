package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// convert has DuckDB write the result of a query, unless the file is there.
func (b *bench) convert(path, query, options string) (string, error) {
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	write := fmt.Sprintf("COPY (%s) TO %s (%s)", query, sqlString(path+".partial"), options)
	if err := b.run(command{"duckdb", "-c", write}, nil, nil); err != nil {
		return "", err
	}
	return path, os.Rename(path+".partial", path)
}

// readTypedCSV gives the key its type, so that it can be joined with that of another format.
func readTypedCSV(path string) string { return "read_csv(" + sqlString(path) + ")" }

func readParquet(path string) string { return "read_parquet(" + sqlString(path) + ")" }

func readJSONLines(path string) string { return "read_ndjson(" + sqlString(path) + ")" }

// parquetFile returns a CSV file's table as DuckDB writes it by default.
func (b *bench) parquetFile(csv string) (string, error) {
	return b.convert(strings.TrimSuffix(csv, ".csv")+".parquet", "FROM "+readTypedCSV(csv), "FORMAT parquet")
}

func (b *bench) jsonLinesFile(csv string) (string, error) {
	return b.convert(strings.TrimSuffix(csv, ".csv")+".jsonl", "FROM "+readTypedCSV(csv), "FORMAT json")
}

// typedValues make a value of each type from a number, and differ wherever its last bit does.
var typedValues = []string{
	"(%s %% 1000000)::INTEGER",
	"((%s %% 10000000)::DECIMAL(12,0) * 0.01)::DECIMAL(12,2)",
	"make_timestamp(1767225600000000 + (%s %% 31536000000000)::BIGINT)",
	"'category-' || %s %% 200",
}

// typedFile returns a CSV file's table with a value of one of typedValues in place of each text.
func (b *bench) typedFile(csv string) (string, error) {
	values := []string{"id"}
	for i := range wide.texts() {
		// An update always changes whether the first letter is odd.
		number := fmt.Sprintf("(hash(%[1]s) // 2 * 2 + ascii(%[1]s) %% 2)", columnName(i))
		values = append(values, fmt.Sprintf(typedValues[i%len(typedValues)], number)+" AS "+columnName(i))
	}
	query := "SELECT " + strings.Join(values, ", ") + " FROM " + readTypedCSV(csv)
	return b.convert(strings.TrimSuffix(csv, ".csv")+"-typed.parquet", query, "FORMAT parquet, COMPRESSION zstd")
}

// fileFormat makes a file of a CSV file's table, and has DuckDB read that.
type fileFormat struct {
	write func(b *bench, csv string) (string, error)
	read  func(path string) string
}

var (
	asCSV       = fileFormat{func(_ *bench, csv string) (string, error) { return csv, nil }, readTypedCSV}
	asParquet   = fileFormat{(*bench).parquetFile, readParquet}
	asTyped     = fileFormat{(*bench).typedFile, readParquet}
	asJSONLines = fileFormat{(*bench).jsonLinesFile, readJSONLines}
)

// formatCase is the daily case in two formats.
type formatCase struct {
	name, title, target string
	older, newer        fileFormat
}

// parquetSuite runs its own cases, and any case of the csv suite that is asked for by name.
func (b *bench) parquetSuite() error {
	err := b.formatsSuite("Parquet", []formatCase{
		{"daily", "Parquet", "3x", asParquet, asParquet},
		{"typed", "Typed Parquet", "2x", asTyped, asTyped},
		{"against-csv", "Parquet against CSV", "2x", asParquet, asCSV},
	})
	if err != nil {
		return err
	}
	named := slices.DeleteFunc(pairs(b.rows), func(p pair) bool { return p.name == "daily" || !slices.Contains(b.cases, p.name) })
	return b.each(named, func(p pair, _, _ string) error {
		return b.raceFormats(p, formatCase{title: "Parquet, " + p.name, older: asParquet, newer: asParquet})
	})
}

func (b *bench) jsonSuite() error {
	return b.formatsSuite("JSON", []formatCase{{"daily", "JSON Lines", "2x", asJSONLines, asJSONLines}})
}

func (b *bench) formatsSuite(name string, cases []formatCase) error {
	printHeading(fmt.Sprintf("The daily case on %d rows of %s, median of %d runs", b.rows, name, b.runs), "Case", "rowdrift", "DuckDB", "Faster by", "Target")
	base := variant{name: "base", rows: b.rows}
	for _, c := range cases {
		if !b.wants(c.name) {
			continue
		}
		if err := b.raceFormats(pair{"daily", base, base.daily("daily")}, c); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}
	return nil
}

// raceFormats checks that rowdrift and DuckDB write the same rows, and prints their times.
func (b *bench) raceFormats(p pair, c formatCase) error {
	older, newer, err := b.files(p)
	if err == nil {
		older, err = c.older.write(b, older)
	}
	if err == nil {
		newer, err = c.newer.write(b, newer)
	}
	if err != nil {
		return err
	}
	ours := b.diff(older, newer)
	duck := duckDB(fullJoin(c.older.read(older), c.newer.read(newer)))
	own, ownErr := b.tally(ours)
	// DuckDB has a space in a timestamp, and no other value has one.
	joined, duckErr := b.tally(append(command{"sh", "-c", `"$@" | tr ' ' T`, "sh"}, duck...))
	err = errors.Join(ownErr, duckErr)
	switch {
	case err != nil:
		return err
	case own.counts() != p.want():
		return fmt.Errorf("rowdrift found %+v, but the tables were made with %+v", own.counts(), p.want())
	case own != joined:
		return fmt.Errorf("DuckDB wrote other rows than rowdrift: %+v", joined.counts())
	}
	times, err := b.medians(b.job(ours), b.job(duck))
	if err == nil {
		printRow(c.title, seconds(times[0]), seconds(times[1]), ratio(times[1], times[0]), c.target)
	}
	return err
}
