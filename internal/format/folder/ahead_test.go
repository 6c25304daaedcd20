package folder_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	library "github.com/parquet-go/parquet-go"

	"github.com/rowdrift/rowdrift/internal/format/folder"
	"github.com/rowdrift/rowdrift/internal/format/formattest"
	"github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
)

const (
	remoteFiles = 20
	remoteRows  = 200
)

// openRemote returns a folder of Parquet files of 200 KB, nearly all of it in the column "text".
func openRemote(t *testing.T, store *formattest.Bucket, limits spill.Limits) source.Table {
	t.Helper()
	type row struct {
		ID   int    `parquet:"id"`
		Text string `parquet:"text,plain"`
	}
	dir := t.TempDir()
	for file := range remoteFiles {
		var rows []row
		for i := range remoteRows {
			rows = append(rows, row{file*remoteRows + i, strings.Repeat("x", 1000)})
		}
		var content bytes.Buffer
		err := library.Write(&content, rows)
		if err = errors.Join(err, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%02d.parquet", file)), content.Bytes(), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	options := folder.Options{Limits: limits, Notify: func(string) {}}
	options.Open = func(ctx context.Context, file folder.File) (folder.Opened, error) {
		rows, err := parquet.ReadObject(ctx, source.Info{Name: file.Name}, store, file.Object, parquet.Options{Limits: limits, Pool: file.Pool})
		return folder.Opened{Table: rows, KeepsOpen: true, HasOwnBlocks: true}, err
	}
	table, err := folder.Read(t.Context(), formattest.Info, folder.Selection{Store: store, Root: filepath.ToSlash(dir)}, options)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestRemoteFilesGiveOnlyTheNeededColumns(t *testing.T) {
	for _, limits := range formattest.Limits() {
		store := &formattest.Bucket{}
		table := openRemote(t, store, limits)
		footers := store.Bytes.Load()
		table.Info().Skip([]string{"text"})
		rows, err := formattest.Rows(t, table, limits)
		if err != nil || len(rows) != 1+remoteFiles*remoteRows {
			t.Fatalf("%d rows, %v", len(rows), err)
		}
		for id, row := range rows[1:] {
			if row != fmt.Sprint(id, "|NULL") {
				t.Fatalf("row %d is %.20q", id, row)
			}
		}
		fetched := store.Bytes.Load() - footers
		if store.Requests.Load() != 2*remoteFiles || fetched > 10*remoteFiles*remoteRows || store.Opened.Load() != 0 {
			t.Errorf("%d requests for %d bytes, and %d files are left open", store.Requests.Load(), fetched, store.Opened.Load())
		}
	}
}

func TestRemoteFilesAreFetchedAheadWithinTheMemory(t *testing.T) {
	// A sixteenth of the memory holds five files.
	limits := spill.Limits{Memory: 16 << 20, Workers: 1, BlockSize: 1}
	store := &formattest.Bucket{}
	table := openRemote(t, store, limits)
	var arrived sync.WaitGroup
	arrived.Add(1 + 5)
	store.Before = func(context.Context) error {
		arrived.Done()
		return nil
	}
	// The blocks are single rows of the first file.
	for range remoteRows {
		if err := table.Next(t.Context(), &source.Block{}, 1); err != nil {
			t.Fatal(err)
		}
		table.(interface{ WaitForOpenings() }).WaitForOpenings()
	}
	arrived.Wait()
	if err := table.Close(); err != nil || store.Requests.Load() != remoteFiles+1+5 || store.Opened.Load() != 0 {
		t.Errorf("%v after %d requests, and %d files are left open", err, store.Requests.Load(), store.Opened.Load())
	}
}
