package storage_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/rowdrift/rowdrift/internal/storage"
	"github.com/rowdrift/rowdrift/internal/storage/azure"
	"github.com/rowdrift/rowdrift/internal/storage/remote"
	"github.com/rowdrift/rowdrift/internal/storage/s3"
	"github.com/rowdrift/rowdrift/internal/storage/storagetest"
	"github.com/rowdrift/rowdrift/internal/wait"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// place is an empty folder in a store.
type place struct {
	*testing.T
	store  storage.Store
	folder string
}

func (p place) name(relative string) string { return path.Join(p.folder, relative) }

func (p place) write(relative string, condition storage.Condition, content []byte) error {
	return storage.Write(p.Context(), p.store, p.name(relative), condition, content)
}

func (p place) put(relative string, content []byte) storage.Object {
	p.Helper()
	check(p.T, p.write(relative, storage.Condition{}, content))
	return p.stat(relative)
}

func (p place) stat(relative string) storage.Object {
	p.Helper()
	object, err := p.store.Stat(p.Context(), p.name(relative))
	check(p.T, err)
	return object
}

func (p place) wantContent(relative string, want []byte) {
	p.Helper()
	got, err := storage.ReadAll(p.Context(), p.store, p.stat(relative))
	if err != nil || !bytes.Equal(got, want) {
		p.Errorf("%s has %d bytes, %.20q, %v; want %d, %.20q", relative, len(got), got, err, len(want), want)
	}
}

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(content)
	return content
}

// inParts is the size of an upload that takes two parts.
const inParts = 8<<20 + 1001

var contract = map[string]func(place){
	"listing": testListing, "missing": testMissing, "ranges": testRanges, "pinned": testPinned, "uploads": testUploads,
}

var conditions = map[string]func(place){"conditions": testConditions, "race": testRace}

func run(t *testing.T, store storage.Store, root string, suites ...map[string]func(place)) {
	for _, suite := range suites {
		for name, test := range suite {
			t.Run(name, func(t *testing.T) { test(place{t, store, path.Join(root, name)}) })
		}
	}
}

func TestLocal(t *testing.T) {
	run(t, storage.Local{}, filepath.ToSlash(t.TempDir()), contract, conditions)
}

func TestBuckets(t *testing.T) {
	if testing.Short() {
		t.Skip("-short leaves out the tests that need an object store")
	}
	// It mostly waits as it starts, so the others are tested meanwhile.
	startS3 := sync.OnceValues(storagetest.StartSeaweedFS)
	go startS3() //nolint:errcheck // Need does
	t.Run("Azure", testAzure)
	t.Run("without conditions", testStoreThatIgnoresConditions)

	server := storagetest.Need(t, startS3)
	server.Setenv(t)
	t.Run("S3", func(t *testing.T) {
		store, err := s3.Connect(t.Context(), storagetest.Bucket, wait.Limit{})
		check(t, err)
		run(t, store, storagetest.Bucket, contract, conditions, ofBuckets, faultsOfReads(server.Endpoint), faultsOfWrites(server.Endpoint))
	})
	t.Run("S3 as for Google", func(t *testing.T) {
		store, err := s3.ConnectGoogle(storagetest.Bucket, wait.Limit{})
		check(t, err)
		run(t, store, storagetest.Bucket+"/google", contract)
	})
}

func testAzure(t *testing.T) {
	storagetest.Need(t, storagetest.StartAzurite).Setenv(t)
	store, err := azure.Connect(t.Context(), storagetest.Bucket, wait.Limit{})
	check(t, err)
	run(t, store, storagetest.Bucket, contract, conditions, ofBuckets)
}

func testStoreThatIgnoresConditions(t *testing.T) {
	storagetest.Need(t, storagetest.StartRclone).Setenv(t)
	store, err := s3.Connect(t.Context(), storagetest.Bucket, wait.Limit{})
	check(t, err)
	run(t, store, storagetest.Bucket, contract)
	wantError(t, "the check", storage.CheckConditions(t.Context(), store, storagetest.Bucket), storage.ErrIgnoresConditions)
	p := place{t, store, storagetest.Bucket}
	read := storage.Condition{Version: p.put("large", []byte("old")).Version}
	wantError(t, "an upload in parts", p.write("large", read, noise(inParts)), storage.ErrIgnoresConditions)
	wantError(t, "a new object in parts", p.write("large", storage.Condition{IsAbsent: true}, noise(inParts)), storage.ErrIgnoresConditions)
	p.wantContent("large", []byte("old"))
}

func testListing(p place) {
	names := []string{"a b+c%20=é&.csv", "a.csv", "empty"}
	for _, name := range append([]string{"day=1 +%2F/inner/x", "z/y"}, names[:2]...) {
		p.put(name, []byte(name))
	}
	p.put("empty", nil)
	listing, err := p.store.List(p.Context(), p.folder)
	check(p.T, err)
	if want := []string{p.name("day=1 +%2F"), p.name("z")}; !slices.Equal(listing.Folders, want) || len(listing.Objects) != len(names) {
		p.Fatalf("got %+v, want the folders %q and the files %q", listing, want, names)
	}
	for i, listed := range listing.Objects {
		alone := p.stat(names[i])
		if listed.Name != alone.Name || listed.Size != alone.Size || listed.Version != alone.Version || listed.Modified.IsZero() {
			p.Errorf("listed as %+v, but is %+v", listed, alone)
		}
	}
	p.wantContent(names[0], []byte(names[0]))
	p.wantContent("empty", nil)
	inner, err := p.store.List(p.Context(), listing.Folders[0])
	if err != nil || !slices.Equal(inner.Folders, []string{p.name("day=1 +%2F/inner")}) {
		p.Errorf("got %+v, %v", inner, err)
	}
}

func testMissing(p place) {
	p.put("there/file", []byte("x"))
	_, err := p.store.Stat(p.Context(), p.name("none"))
	wantError(p.T, "Stat", err, fs.ErrNotExist)
	for _, folder := range []string{"none", "the", "there/file"} {
		_, err = p.store.List(p.Context(), p.name(folder))
		wantError(p.T, "List of "+folder, err, fs.ErrNotExist)
	}
	check(p.T, p.store.Remove(p.Context(), p.name("none")))
	check(p.T, p.store.Remove(p.Context(), p.name("there/file")))
	_, err = p.store.Stat(p.Context(), p.name("there/file"))
	wantError(p.T, "Stat after Remove", err, fs.ErrNotExist)
}

func testRanges(p place) {
	content := noise(100_000)
	reader, err := p.store.Open(p.Context(), p.put("file", content))
	check(p.T, err)
	defer func() { check(p.T, reader.Close()) }()
	for _, r := range [][2]int{{0, 1}, {0, 100_000}, {99_992, 8}, {4_000, 70_000}, {99_990, 50}, {100_000, 1}, {200_000, 1}} {
		got := make([]byte, r[1])
		want := make([]byte, r[1])
		n, err := reader.ReadAt(got, int64(r[0]))
		wantN, wantErr := bytes.NewReader(content).ReadAt(want, int64(r[0]))
		if n != wantN || !errors.Is(err, wantErr) || !bytes.Equal(got, want) {
			p.Errorf("at %v: got %d, %v; want %d, %v", r, n, err, wantN, wantErr)
		}
	}
}

func testPinned(p place) {
	old := p.put("file", []byte("the first"))
	p.put("file", []byte("the second"))
	_, err := storage.ReadAll(p.Context(), p.store, old)
	wantError(p.T, "Stream", err, storage.ErrChanged)
	reader, err := p.store.Open(p.Context(), old)
	if err == nil {
		_, err = reader.ReadAt(make([]byte, 3), 1)
	}
	wantError(p.T, "Open", err, storage.ErrChanged)
}

func testUploads(p place) {
	for _, size := range []int{10, inParts} {
		name := fmt.Sprint(size)
		content := noise(size)
		p.put(name, []byte("old"))
		upload, err := p.store.Create(p.Context(), p.name(name), storage.Condition{})
		check(p.T, err)
		_, err = io.Copy(upload, bytes.NewBuffer(content))
		check(p.T, err)
		p.wantContent(name, []byte("old"))
		upload.Discard()
		p.wantContent(name, []byte("old"))
		p.put(name, content)
		p.wantContent(name, content)
	}
}

func testConditions(p place) {
	check(p.T, storage.CheckConditions(p.Context(), p.store, p.folder))
	for _, size := range []int{10, inParts} {
		name := fmt.Sprint(size)
		check(p.T, p.write(name, storage.Condition{IsAbsent: true}, noise(size)))
		first := storage.Condition{Version: p.stat(name).Version}
		wantError(p.T, name+" over another", p.write(name, storage.Condition{IsAbsent: true}, noise(size+1)), fs.ErrExist)
		check(p.T, p.write(name, first, noise(size+2)))
		wantError(p.T, name+" over a later version", p.write(name, first, noise(size+3)), storage.ErrChanged)
		wantError(p.T, name+" over none", p.write("none", first, noise(size)), storage.ErrChanged)
		p.wantContent(name, noise(size+2))
	}
	listing, err := p.store.List(p.Context(), p.folder)
	if err != nil || len(listing.Objects) != 2 {
		p.Errorf("left behind: %+v, %v", listing, err)
	}
}

// race has several write at once. Exactly one must win.
func (p place) race(name string, condition storage.Condition, lost error) {
	var writers errgroup.Group
	var winners, winner atomic.Int64
	for size := range 3 {
		writers.Go(func() error {
			err := p.write(name, condition, noise(size+1))
			if err == nil {
				winners.Add(1)
				winner.Store(int64(size + 1))
			}
			if errors.Is(err, lost) {
				return nil
			}
			return err
		})
	}
	check(p.T, writers.Wait())
	if winners.Load() != 1 {
		p.Fatalf("%d writers won", winners.Load())
	}
	p.wantContent(name, noise(int(winner.Load())))
}

func testRace(p place) { p.race("file", storage.Condition{IsAbsent: true}, fs.ErrExist) }

var ofBuckets = map[string]func(place){
	"replacing": func(p place) {
		p.race("file", storage.Condition{Version: p.put("file", []byte("the first one")).Version}, storage.ErrChanged)
	},
	"pages": func(p place) {
		paged := *p.store.(*remote.Store)
		paged.PageSize = new(int32(2))
		p.store = &paged
		testListing(p)
	},
}
