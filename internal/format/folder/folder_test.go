package folder_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/rowdrift/rowdrift/internal/format/csv"
	"github.com/rowdrift/rowdrift/internal/format/extent"
	"github.com/rowdrift/rowdrift/internal/format/folder"
	"github.com/rowdrift/rowdrift/internal/format/formattest"
	"github.com/rowdrift/rowdrift/internal/format/textfile"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/storage"
)

// counted keeps count of the files that are open.
type counted struct {
	source.Table
	open *atomic.Int32
}

func (c counted) Close() error {
	c.open.Add(-1)
	return c.Table.Close()
}

// read returns the lines of a folder of CSV files, and checks that few are open at a time, and none in the end.
func read(t *testing.T, dir string, limits spill.Limits) ([]string, error) {
	t.Helper()
	var open atomic.Int32
	options := folder.Options{Limits: limits, Notify: func(string) {}}
	options.Open = func(ctx context.Context, file folder.File) (opened folder.Opened, err error) {
		info := source.Info{Name: filepath.Base(file.Name), Side: "old"}
		content, err := textfile.Open(ctx, textfile.Options{Path: file.Name})
		if err != nil {
			return opened, info.ErrorAt(0, err)
		}
		rows, err := csv.Read(ctx, info, content, csv.Options{Options: extent.Options{Notify: options.Notify}})
		if err != nil {
			return opened, err
		}
		if now := open.Add(1); int(now) > 2*limits.Workers+2 {
			t.Errorf("%d files are open", now)
		}
		return folder.Opened{Table: counted{rows, &open}}, nil
	}
	var lines []string
	table, err := folder.Read(t.Context(), formattest.Info, folder.Selection{Store: storage.Local{}, Root: filepath.ToSlash(dir)}, options)
	if err == nil {
		lines, err = formattest.Rows(t, table, limits)
	}
	if open.Load() != 0 {
		t.Errorf("%d files are left open", open.Load())
	}
	return lines, err
}

func TestRowsKeepTheirOrderAndTheirPlace(t *testing.T) {
	const rowsInFile = 700
	files := fstest.MapFS{}
	want := []string{"id|v|p"}
	for part := range 12 {
		content := "id,v\n\n"
		for row := range rowsInFile * (part % 3) {
			content += fmt.Sprintf("%d,\"v\n%d\"\n", row, part)
			want = append(want, fmt.Sprintf("%d|v\n%d|%02[2]d", row, part))
		}
		files[fmt.Sprintf("p=%02d/%[1]d.csv", part)] = &fstest.MapFile{Data: []byte(content)}
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	limits := formattest.Limits()
	limits[1].BlockSize = 5000
	for _, limits := range limits {
		if got, err := read(t, dir, limits); err != nil || !slices.Equal(got, want) {
			t.Errorf("got %d lines of %d, and %v", len(got), len(want), err)
		}
	}
	faulty := string(files["p=07/7.csv"].Data) + "1,2,3\n" + strings.Repeat("1,a\n", 2000)
	if err := os.WriteFile(filepath.Join(dir, "p=07/7.csv"), []byte(faulty), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, limits := range limits {
		if _, err := read(t, dir, limits); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("p=07/7.csv (old), line %d: ", 2*rowsInFile+3)) {
			t.Errorf("a faulty row gave %v", err)
		}
	}
}

func TestABrokenLinkIsNotPassedOver(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink("gone", filepath.Join(dir, "a.csv")); err != nil {
		t.Skip(err)
	}
	// Wine reports success, and makes no link.
	if _, err := os.Lstat(filepath.Join(dir, "a.csv")); err != nil {
		t.Skip(err)
	}
	if _, err := read(t, dir, formattest.Limits()[0]); err == nil || !strings.HasPrefix(err.Error(), "a.csv (old): cannot open the file") {
		t.Errorf("got %v", err)
	}
}
