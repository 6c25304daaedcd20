// Package formattest helps to test the readers of typed formats.
package formattest

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift/internal/format/textfile"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// Info names the table under test.
var Info = source.Info{Name: "f", Side: "old"}

// Limits returns roomy limits, and ones that spill at once and cut the smallest blocks.
func Limits() []spill.Limits {
	return []spill.Limits{{Memory: 64 << 20, Workers: 1, BlockSize: 64 << 10}, {Memory: 1, Workers: 3, BlockSize: 1}}
}

// Pipe returns content as a file that is streamed.
func Pipe(t testing.TB, content []byte, binary bool) *textfile.File {
	t.Helper()
	file, err := textfile.Open(t.Context(), textfile.Options{
		Reader: bytes.NewReader(content), Encoding: "utf-8", Binary: func([]byte) bool { return binary },
	})
	if err != nil {
		t.Skip("not a file that a reader would get: ", err)
	}
	return file
}

// ErrTooMany stops Rows on a table that a fuzzer made endless.
var ErrTooMany = errors.New("too many rows for a test")

// Rows reads and closes a table. It returns the column names and then the rows,
// each as "a|b". A cell of a Mixed column starts with its kind, as in "integer 1".
func Rows(t testing.TB, table source.Table, limits spill.Limits) ([]string, error) {
	t.Helper()
	info := table.Info()
	var names []string
	for _, column := range info.Columns {
		names = append(names, column.Name)
	}
	lines := []string{strings.Join(names, "|")}
	err := source.Scan(t.Context(), table, source.Pass[[]string]{
		Workers: limits.Workers, BlockSize: limits.BlockSize,
		NewWorker: func() func(*record.Scanner, *[]string) error {
			row := record.New(&info.Layout)
			return func(scanner *record.Scanner, result *[]string) error {
				*result = nil
				for scanner.Next(row) {
					*result = append(*result, formatRow(row, info.Columns))
				}
				if err := scanner.Err(); err != nil {
					t.Errorf("the reader made a malformed record: %v", err)
				}
				return nil
			}
		},
		Deliver: func(_ *source.Block, _ int64, result *[]string) error {
			lines = append(lines, *result...)
			if len(lines) > 200_000 {
				return ErrTooMany
			}
			return nil
		},
	})
	return lines, errors.Join(err, table.Close())
}

func formatRow(row *record.Record, columns []source.Column) string {
	cells := make([]string, len(columns))
	for i, column := range columns {
		text, null := row.Cell(i)
		switch {
		case null:
			cells[i] = "NULL"
		case column.Mixed:
			kind, text := source.CutMixed(text)
			cells[i] = kind.String() + " " + string(text)
		default:
			cells[i] = string(text)
		}
	}
	return strings.Join(cells, "|")
}
