package observed

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/value"
)

// version is that of the stored form of each row.
//
// A row belongs to one run of one target. Its part 0, if any, has a JSON array of the run's extracts. The other parts
// are blocks of notes, in the order of their making, as Zstandard in base64. latest is the latest time in a row.
const version = 1

// blockSize keeps a statement far below the limits of all engines, and bounds the memory of reading.
const blockSize = 128 << 10

// Store is the rows of one target.
type Store struct {
	Session engine.Session
	Target  address.TableName
	// Runs is as in state.Observed. Any rows of later runs are left over from a table or a state that is gone.
	Runs int64
}

func (s Store) table() string { return state.ObservedTable.Beside(s.Session.Dialect(), s.Target) }

func (s Store) ofTarget() string { return "target = " + s.Session.Dialect().Text(s.Target.Name) }

// Create makes the table, unless it exists. It may commit.
func (s Store) Create(ctx context.Context, writer engine.Writer) error {
	name, document := state.OwnTypes(s.Session.Dialect())
	definitions := []string{
		"target " + name + " NOT NULL", "run_number DECIMAL(19) NOT NULL", "part INTEGER NOT NULL", "version INTEGER NOT NULL",
		"latest DECIMAL(19) NOT NULL", "contents " + document + " NOT NULL", "PRIMARY KEY (target, run_number, part)",
	}
	err := state.ObservedTable.Create(ctx, writer, s.Target, definitions)
	if err != nil && !engine.IsTransient(err) {
		return fmt.Errorf("a history needs the table %s beside it: %w; have it made by CREATE TABLE %s (%s), and be granted SELECT, INSERT and DELETE on it",
			state.ObservedTable, err, s.table(), strings.Join(definitions, ", "))
	}
	return err
}

// Append stores the next run. notes gives its encoded notes in order.
func (s Store) Append(ctx context.Context, extracts []Extract, notes func(add func(encoded []byte) error) error) error {
	if err := s.dropLeftovers(ctx); err != nil {
		return err
	}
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

func (s Store) dropLeftovers(ctx context.Context) error {
	leftovers := fmt.Sprintf("%s WHERE %s AND run_number > %d", s.table(), s.ofTarget(), s.Runs)
	// A delete that finds no row would lock a gap, on which runs for two targets can deadlock.
	count, err := engine.Count(ctx, s.Session, "SELECT COUNT(*) FROM "+leftovers)
	if err != nil || count == 0 {
		return err
	}
	return s.Session.Exec(ctx, "DELETE FROM "+leftovers)
}

func (s Store) insert(ctx context.Context, part int, latest time.Time, contents string) error {
	dialect := s.Session.Dialect()
	return s.Session.Exec(ctx, fmt.Sprintf("INSERT INTO %s (target, run_number, part, version, latest, contents) VALUES (%s, %d, %d, %d, %d, %s)",
		s.table(), dialect.Text(s.Target.Name), s.Runs+1, part, version, latest.UnixMicro(), dialect.Text(contents)))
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
	err = s.each(ctx, "part = 0", since, func(run int64, contents string) error {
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
	return s.each(ctx, "part > 0", since, func(run int64, contents string) error {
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

func (s Store) each(ctx context.Context, parts string, since time.Time, visit func(run int64, contents string) error) error {
	if s.Runs == 0 {
		return nil
	}
	// Without the table, as after a restore of only the history and its state, the versions are all that is known.
	if found, err := state.ObservedTable.Exists(ctx, s.Session, s.Target); err != nil || !found {
		return err
	}
	query := fmt.Sprintf("SELECT run_number, version, contents FROM %s WHERE %s AND run_number <= %d AND %s AND latest >= %d ORDER BY run_number, part",
		s.table(), s.ofTarget(), s.Runs, parts, since.UnixMicro())
	return engine.Each(ctx, s.Session, query, 3, func(cells []string) error {
		if engine.Number(cells[1]) > version {
			return fmt.Errorf("its rows in %s have version %s, which is newer than this rowdrift; upgrade rowdrift", state.ObservedTable, cells[1])
		}
		return visit(engine.Number(cells[0]), cells[2])
	})
}

// NotesToDelete returns a statement that deletes all the notes, or "" if there are none.
func (s Store) NotesToDelete(ctx context.Context) (string, error) {
	if found, err := state.ObservedTable.Exists(ctx, s.Session, s.Target); err != nil || !found {
		return "", err
	}
	notes := s.table() + " WHERE " + s.ofTarget() + " AND part > 0"
	count, err := engine.Count(ctx, s.Session, "SELECT COUNT(*) FROM "+notes)
	if count == 0 {
		return "", err
	}
	return "DELETE FROM " + notes, err
}

func (s Store) damaged(run int64) error {
	return fmt.Errorf("its rows of run %d in %s are damaged; restore them, or delete them to go by the versions alone", run, state.ObservedTable)
}
