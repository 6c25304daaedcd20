package outputtest

import (
	"bytes"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
)

// ReadParquet reads a file with an independent reader. Cells are physical values, in hex if their length is fixed.
func ReadParquet(t *testing.T, data []byte) (file *parquet.File, rows [][]string) {
	t.Helper()
	file = Must(parquet.OpenFile(bytes.NewReader(data), int64(len(data))))
	reader := parquet.NewReader(file)
	for row := make([]parquet.Row, 1); ; {
		if n, err := reader.ReadRows(row); n == 0 {
			if err != io.EOF { //nolint:errorlint // Only a bare EOF ends a file.
				t.Fatal(err)
			}
			return file, rows
		}
		var cells []string
		for _, v := range row[0] {
			switch {
			case v.IsNull():
				cells = append(cells, Null)
			case v.Kind() == parquet.FixedLenByteArray:
				cells = append(cells, fmt.Sprintf("%x", v.ByteArray()))
			case v.Kind() == parquet.Double:
				cells = append(cells, fmt.Sprint(v.Double()))
			default:
				cells = append(cells, v.String())
			}
		}
		rows = append(rows, cells)
	}
}

// OpenBook writes the fixture as a workbook, and opens that with an independent reader.
func OpenBook(t *testing.T, f *Fixture) *excelize.File {
	t.Helper()
	book := Must(excelize.OpenReader(bytes.NewReader(f.As(t, "xlsx"))))
	t.Cleanup(func() { _ = book.Close() })
	return book
}

// SQLite runs each script in a session of its own on one new database, and returns what they print.
func SQLite(t *testing.T, scripts ...string) string {
	t.Helper()
	database := filepath.Join(t.TempDir(), "test.db")
	var printed strings.Builder
	for _, script := range scripts {
		cmd := exec.CommandContext(t.Context(), need(t, "sqlite3"), "-bail", "-batch", database)
		cmd.Stdin = strings.NewReader(script)
		out, _ := cmd.CombinedOutput() // an error's message is among what is printed
		printed.Write(out)
	}
	return printed.String()
}
