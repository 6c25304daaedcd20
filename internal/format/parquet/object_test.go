package parquet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	library "github.com/parquet-go/parquet-go"

	"github.com/rowdrift/rowdrift/internal/format/formattest"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
)

type wideRow struct {
	ID   int64    `parquet:"id"`
	A    string   `parquet:"a"`
	B    *string  `parquet:"b,optional"`
	Kind string   `parquet:"kind,dict"`
	List []uint64 `parquet:"list,list"`
}

func wideFile(t *testing.T, rows int, options ...library.WriterOption) []byte {
	t.Helper()
	random := rand.New(rand.NewPCG(5, 6))
	all := make([]wideRow, rows)
	for i := range all {
		all[i] = wideRow{ID: int64(i), A: fmt.Sprintf("%040x", random.Uint64()), Kind: fmt.Sprint(i % 7), List: make([]uint64, i%3)}
		if i%5 > 0 {
			all[i].B = new(fmt.Sprintf("%050x", random.Uint64()))
		}
	}
	var file bytes.Buffer
	if err := library.Write(&file, all, options...); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func openRemote(t *testing.T, store *formattest.Bucket, file []byte, limits spill.Limits) (*Table, error) {
	t.Helper()
	return ReadObject(t.Context(), formattest.Info, store, store.Put(t, file), Options{Limits: limits})
}

func readMapped(t *testing.T, file []byte, options Options) []string {
	t.Helper()
	table, err := ReadWith(t.Context(), formattest.Info, formattest.Pipe(t, file, true), options)
	if err != nil {
		t.Fatal(err)
	}
	rows, err := formattest.Rows(t, table, options.Limits)
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

var roomy = spill.Limits{Memory: 1 << 30, Workers: 2, BlockSize: 64 << 10}

func TestRangesAreFewAndOnlyThoseNeeded(t *testing.T) {
	const tail = 64 << 10
	file := wideFile(t, 20_000, library.MaxRowsPerRowGroup(5000))
	f, _ := readFooter(file)
	var idBytes int64
	for _, g := range f.Groups {
		idBytes += g.Chunks[0].Metadata.Size
	}
	tests := []struct {
		skipped        []string
		requests, most int64
		lastRow        string
	}{
		{nil, 2, int64(len(file)) + tail, readMapped(t, file, Options{Limits: roomy})[20_000]},
		{[]string{"a", "b", "kind", "list"}, 1 + 4, idBytes + tail, "19999|NULL|NULL|NULL|NULL"},
		{[]string{"id", "a", "b", "kind", "list"}, 1, tail, "NULL|NULL|NULL|NULL|NULL"},
	}
	for _, test := range tests {
		store := &formattest.Bucket{}
		table, err := openRemote(t, store, file, roomy)
		if err != nil || store.Requests.Load() != 1 {
			t.Fatalf("opening gave %v after %d requests", err, store.Requests.Load())
		}
		table.Info().Skip(test.skipped)
		rows, err := formattest.Rows(t, table, roomy)
		if err != nil || len(rows) != 20_001 || rows[20_000] != test.lastRow {
			t.Fatalf("without %v: %d rows, %v", test.skipped, len(rows), err)
		}
		if store.Requests.Load() != test.requests || store.Bytes.Load() > test.most {
			t.Errorf("without %v: %d requests for %d bytes, want %d for at most %d", test.skipped, store.Requests.Load(), store.Bytes.Load(), test.requests, test.most)
		}
	}
}

// TestRangesOfAnySize cuts pages and their headers at all sorts of places.
func TestRangesOfAnySize(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 12 {
		file := wideFile(t, 1500, library.PageBufferSize(256<<random.IntN(10)), library.MaxRowsPerRowGroup(200+random.Int64N(1500)))
		limits := formattest.Limits()[random.IntN(2)]
		limits.BlockSize = 2000
		store := &formattest.Bucket{}
		table, err := openRemote(t, store, file, limits)
		if err != nil {
			t.Fatal(err)
		}
		smallest := 20 + random.Int64N(16<<random.IntN(10))
		table.fetcher.sizes = fetchSizes{budget: random.Int64N(100 * smallest), smallest: smallest, largest: 3 * smallest, gap: random.Int64N(100)}
		// Old writers state too small a size, and a damaged footer any.
		for _, g := range table.groups {
			g.Chunks[random.IntN(5)].Metadata.Size += []int64{0, -20, 1 << 50, -1 << 50}[random.IntN(4)]
		}
		got, err := formattest.Rows(t, table, limits)
		if err != nil || !slices.Equal(got, readMapped(t, file, Options{Limits: roomy})) {
			t.Errorf("%+v: other rows, or %v", table.fetcher.sizes, err)
		}
		if table.fetcher.held != 0 || store.Opened.Load() != 0 {
			t.Errorf("%+v: %d bytes and %d readers are left", table.fetcher.sizes, table.fetcher.held, store.Opened.Load())
		}
	}
}

func TestRowGroupLargerThanTheBudget(t *testing.T) {
	file := wideFile(t, 30_000, library.PageBufferSize(4<<10))
	store := &formattest.Bucket{}
	table, err := openRemote(t, store, file, roomy)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = table.Close() }()
	sizes := fetchSizes{budget: 128 << 10, smallest: 8 << 10, largest: 32 << 10}
	table.fetcher.sizes = sizes
	var block source.Block
	var most int64
	for err = table.Next(t.Context(), &block, 4<<10); err == nil; err = table.Next(t.Context(), &block, 4<<10) {
		if _, err := block.Finish(&block); err != nil {
			t.Fatal(err)
		}
		table.fetcher.mutex.Lock()
		most = max(most, table.fetcher.held)
		table.fetcher.mutex.Unlock()
	}
	if !errors.Is(err, io.EOF) || most > 2*sizes.budget || int64(len(file)) < 20*sizes.budget {
		t.Errorf("%v, with %d of %d bytes held", err, most, len(file))
	}
	if fetched := store.Bytes.Load(); fetched > int64(len(file))+64<<10 {
		t.Errorf("%d of %d bytes were fetched", fetched, len(file))
	}
}

func TestLargeFooter(t *testing.T) {
	file := wideFile(t, 600, library.MaxRowsPerRowGroup(2))
	store := &formattest.Bucket{}
	table, err := openRemote(t, store, file, roomy)
	if err != nil || store.Requests.Load() != 2 {
		t.Fatalf("%v after %d requests", err, store.Requests.Load())
	}
	got, err := formattest.Rows(t, table, roomy)
	if err != nil || !slices.Equal(got, readMapped(t, file, Options{Limits: roomy})) || store.Requests.Load() != 3 {
		t.Errorf("other rows, or %v, after %d requests", err, store.Requests.Load())
	}
}

func TestFaultsOfAnObject(t *testing.T) {
	file := wideFile(t, 2000)
	for want, content := range map[string][]byte{
		"not cut short":     file[:len(file)-1],
		"is not Parquet":    bytes.Repeat([]byte("id,v\n"), 20_000),
		"is encrypted":      slices.Concat([]byte(encryptedMagic), file, []byte(encryptedMagic)),
		"the file is empty": nil,
	} {
		if _, err := openRemote(t, &formattest.Bucket{}, content, roomy); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for want, fault := range map[string]error{"row 1: cannot read the file: lost: EOF": fmt.Errorf("lost: %w", io.EOF), "the file changed": io.EOF} {
		store := &formattest.Bucket{}
		table, _ := openRemote(t, store, file, roomy)
		store.Before = func(context.Context) error { return fault }
		if _, err := formattest.Rows(t, table, roomy); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCloseEndsRequestsThatHang(t *testing.T) {
	store := &formattest.Bucket{}
	table, _ := openRemote(t, store, wideFile(t, 2000), roomy)
	ctx, cancel := context.WithCancel(t.Context())
	store.Before = func(request context.Context) error {
		cancel()
		<-request.Done()
		return request.Err()
	}
	if err := table.Next(ctx, &source.Block{}, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if err := table.Close(); err != nil || store.Opened.Load() != 0 {
		t.Errorf("got %v, with %d readers open", err, store.Opened.Load())
	}
}
