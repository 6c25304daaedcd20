package observed

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/rowdrift/rowdrift/internal/value"
)

// version is that of the stored form of each Part.
const version = 1

// Part is what is stored as one piece. It belongs to one run of one target.
type Part struct {
	Run int64 `json:"run"`
	// Number 0, if there is one, has a JSON array of the run's extracts as its Contents. The
	// others are blocks of notes, in the order of their making, as Zstandard in base64.
	Number  int   `json:"part"`
	Version int64 `json:"version"`
	// Latest is the latest time in it, in microseconds since 1970.
	Latest   int64  `json:"latest"`
	Contents string `json:"contents"`
}

// Filter picks parts.
type Filter struct {
	LastRun int64
	// OfNotes picks the blocks of notes, in place of the extracts.
	OfNotes bool
	// Since is the least Latest.
	Since int64
}

// Takes reports whether it picks a part.
func (f Filter) Takes(part *Part) bool {
	return part.Run <= f.LastRun && (part.Number > 0) == f.OfNotes && part.Latest >= f.Since
}

// Shelf holds the parts of one target.
type Shelf interface {
	// Name is where users find them.
	Name() string
	Put(ctx context.Context, part *Part) error
	// Each visits parts in the order of their runs and numbers. Where those are gone, as after a restore
	// of only the history and its state, it visits none, and the versions are all that is known.
	Each(ctx context.Context, filter Filter, visit func(*Part) error) error
}

// Store is the observations of one target.
type Store struct {
	Shelf Shelf
	// Runs is as in state.Observed.
	Runs int64
}

// blockSize keeps a statement far below the limits of all engines, and bounds the memory of reading.
const blockSize = 128 << 10

// Append stores the next run. notes gives its encoded notes in order.
func (s Store) Append(ctx context.Context, extracts []Extract, notes func(add func(encoded []byte) error) error) error {
	if len(extracts) > 0 {
		var latest time.Time
		for _, extract := range extracts {
			latest = value.Later(latest, extract.At)
		}
		contents, err := json.Marshal(extracts)
		if err != nil {
			return err
		}
		if err := s.insert(ctx, 0, latest, string(contents)); err != nil {
			return err
		}
	}
	blocks := blockWriter{store: s}
	if err := notes(func(encoded []byte) error { return blocks.add(ctx, encoded) }); err != nil {
		return err
	}
	return blocks.flush(ctx)
}

func (s Store) insert(ctx context.Context, number int, latest time.Time, contents string) error {
	return s.Shelf.Put(ctx, &Part{Run: s.Runs + 1, Number: number, Version: version, Latest: latest.UnixMicro(), Contents: contents})
}

type blockWriter struct {
	store      Store
	compressor *zstd.Encoder
	parts      int
	block      []byte
	latest     time.Time
}

func (w *blockWriter) add(ctx context.Context, encoded []byte) error {
	var note Note
	if _, err := note.Decode(encoded); err != nil {
		return err
	}
	w.latest = value.Later(w.latest, note.Latest())
	w.block = append(w.block, encoded...)
	if len(w.block) < blockSize {
		return nil
	}
	return w.flush(ctx)
}

func (w *blockWriter) flush(ctx context.Context) error {
	if len(w.block) == 0 {
		return nil
	}
	if w.compressor == nil {
		// It fails only for a bad option.
		w.compressor, _ = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(blockSize))
	}
	w.parts++
	err := w.store.insert(ctx, w.parts, w.latest, base64.StdEncoding.EncodeToString(w.compressor.EncodeAll(w.block, nil)))
	w.block = w.block[:0]
	w.latest = time.Time{}
	return err
}

// Extracts returns at least those from a time on, in the order of their runs.
func (s Store) Extracts(ctx context.Context, since time.Time) (all []Extract, err error) {
	err = s.each(ctx, Filter{Since: since.UnixMicro()}, func(run int64, contents string) error {
		var extracts []Extract
		if json.Unmarshal([]byte(contents), &extracts) != nil {
			return s.damaged(run)
		}
		for _, extract := range extracts {
			extract.Run = run
			all = append(all, extract)
		}
		return nil
	})
	return all, err
}

// EachNote visits the notes whose Latest is from a time on, in the order of their making. Each is valid until visit returns.
func (s Store) EachNote(ctx context.Context, since time.Time, visit func(note *Note, encoded []byte) error) error {
	// It fails only for a bad option.
	decompressor, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(1<<31))
	defer decompressor.Close()
	var block []byte
	var note Note
	return s.each(ctx, Filter{OfNotes: true, Since: since.UnixMicro()}, func(run int64, contents string) error {
		compressed, err := base64.StdEncoding.DecodeString(contents)
		if err == nil {
			block, err = decompressor.DecodeAll(compressed, block[:0])
		}
		if err != nil {
			return s.damaged(run)
		}
		for data := block; len(data) > 0; {
			rest, err := note.Decode(data)
			if err != nil {
				return s.damaged(run)
			}
			if !note.Latest().Before(since) {
				if err := visit(&note, data[:len(data)-len(rest)]); err != nil {
					return err
				}
			}
			data = rest
		}
		return nil
	})
}

func (s Store) each(ctx context.Context, filter Filter, visit func(run int64, contents string) error) error {
	if s.Runs == 0 {
		return nil
	}
	filter.LastRun = s.Runs
	return s.Shelf.Each(ctx, filter, func(part *Part) error {
		if part.Version > version {
			return fmt.Errorf("its rows in %s have version %d, which is newer than this rowdrift; upgrade rowdrift", s.Shelf.Name(), part.Version)
		}
		return visit(part.Run, part.Contents)
	})
}

func (s Store) damaged(run int64) error {
	return fmt.Errorf("its rows of run %d in %s are damaged; restore them, or delete them to go by the versions alone", run, s.Shelf.Name())
}
