package lake

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/rowdrift/rowdrift/internal/format/delta"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/output/parquet"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// rewriter copies rows into new files, each of one class. It must be closed.
type rewriter struct {
	*newFiles
	// strays are the rows that have come among those of another class, under their own. They are written last.
	strays *spill.Sorter
	limits spill.Limits
	// idle has the encoders that no worker is using, with their buffers.
	idle sync.Pool
}

func (t *Target) newRewriter(l *layout) *rewriter {
	limits := l.Run.Limits
	r := &rewriter{newFiles: t.newFiles(l), strays: spill.NewSorter(limits.WithMemory(limits.Memory / 8)), limits: limits.WithMemory(limits.Memory / 2)}
	// A block becomes one page of each column, and small pages compress badly.
	r.limits.BlockSize = int(min(max(limits.Memory/int64(64*limits.Workers), int64(limits.BlockSize)), 1<<20, t.fileSize()))
	r.idle.New = func() any { return parquet.NewEncoder(l.columnsAt(l.stored)) }
	return r
}

func (r *rewriter) close(ctx context.Context, areNamed bool) {
	r.strays.Close()
	r.newFiles.close(ctx, areNamed)
}

// newEdit returns a function for one goroutine, which changes a row and reports whether it is kept.
type newEdit func() func(row []mapping.Cell) bool

func keepAll() func([]mapping.Cell) bool { return func([]mapping.Cell) bool { return true } }

// copyFiles keeps each file's rows in their order and apart from the next one's, unless they are few. So the keys of a file stay close together.
func (r *rewriter) copyFiles(ctx context.Context, files []*delta.File, edit newEdit) error {
	byClass, err := r.target.classify(r.layout, files)
	if err != nil {
		return err
	}
	for _, of := range slices.Sorted(maps.Keys(byClass)) {
		for _, file := range byClass[of] {
			rows := r.target.head.Read([]*delta.File{file}, delta.Reading{Info: r.info, Limits: r.limits})
			// A file that has grown a little is not split.
			if err := r.copyRows(ctx, rows, of, edit, 2*r.target.fileSize()); err != nil {
				return err
			}
			if err := r.endFrom(ctx, r.target.smallSize()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *Target) classify(l *layout, files []*delta.File) (map[class][]*delta.File, error) {
	byClass := map[class][]*delta.File{}
	for _, file := range files {
		of, err := l.classOfFile(t.head, file)
		if err != nil {
			return nil, err
		}
		byClass[of] = append(byClass[of], file)
	}
	return byClass, nil
}

// encodedBlock is what a worker has made of some rows.
type encodedBlock struct {
	rows parquet.Rows
	// strays has two spill fields for each: its class and its record.
	strays []byte
}

// copyRows closes the table, which may lack the layout's last columns. Most of its rows are of one class, whose files end at a size.
func (r *rewriter) copyRows(ctx context.Context, rows source.Table, usual class, edit newEdit, size int64) error {
	defer rows.Close() //nolint:errcheck // it was only read
	err := source.Scan(ctx, rows, source.Pass[encodedBlock]{
		Workers: r.limits.Workers, BlockSize: r.limits.BlockSize,
		NewWorker: func() func(*record.Scanner, *encodedBlock) error {
			e := &blockEncoder{rewriter: r, usual: usual, edit: edit(), record: record.New(&rows.Info().Layout), row: make([]mapping.Cell, len(r.info.Columns))}
			return e.encode
		},
		Deliver: func(_ *source.Block, _ int64, block *encodedBlock) error {
			for rest := block.strays; len(rest) > 0; {
				var of, row []byte
				of, rest = spill.Field(rest)
				row, rest = spill.Field(rest)
				if err := r.strays.Add(of, append(spill.AppendField(nil, of), row...)); err != nil {
					return err
				}
			}
			return r.add(ctx, &block.rows, usual, size)
		},
	})
	return cmp.Or(err, rows.Verify())
}

// blockEncoder is one worker of copyRows.
type blockEncoder struct {
	*rewriter
	usual  class
	edit   func([]mapping.Cell) bool
	record *record.Record
	row    []mapping.Cell

	class, stray []byte
}

func (e *blockEncoder) encode(rows *record.Scanner, into *encodedBlock) error {
	encoder, _ := e.idle.Get().(*parquet.Encoder)
	into.strays = into.strays[:0]
	for rows.Next(e.record) {
		clear(e.row[e.record.Len():])
		mapping.ReadRow(e.row[:e.record.Len()], e.record)
		if !e.edit(e.row) {
			continue
		}
		e.class = e.appendClassOf(e.class[:0], e.row)
		if string(e.class) != string(e.usual) {
			e.stray = e.AppendRow(e.stray[:0], e.row)
			into.strays = spill.AppendField(spill.AppendField(into.strays, e.class), e.stray)
			continue
		}
		if err := e.encodeRow(encoder); err != nil {
			return fmt.Errorf("%s: %w", e.ShowKey(e.row), err)
		}
	}
	defer e.idle.Put(encoder)
	return encoder.Finish(&into.rows)
}

func (e *blockEncoder) encodeRow(encoder *parquet.Encoder) error {
	for _, index := range e.required {
		if !e.row[index].Set {
			return fmt.Errorf("column %q would be NULL, which the target does not allow; have the source fill it, or change the column", e.info.Columns[index].Name)
		}
	}
	for column, index := range e.stored {
		cell := &e.row[index]
		if err := encoder.Add(column, cell.Text, !cell.Set); err != nil {
			return err
		}
	}
	return nil
}

// finish writes the strays, and returns once all files are durable.
func (r *rewriter) finish(ctx context.Context) error {
	sorted, err := r.strays.Sorted(ctx)
	if err != nil {
		return err
	}
	for hasMore := sorted.Next(); hasMore; {
		first, _ := spill.Field(sorted.Value())
		of := class(first)
		ofClass := source.NewProduced(&r.info, func(_ context.Context, emit func([]byte) error) error {
			for ; hasMore; hasMore = sorted.Next() {
				next, row := spill.Field(sorted.Value())
				if string(next) != string(of) {
					return nil
				}
				if err := emit(row); err != nil {
					return err
				}
			}
			return nil
		})
		if err := r.copyRows(ctx, ofClass, of, keepAll, r.target.fileSize()); err != nil {
			return err
		}
	}
	if err := sorted.Err(); err != nil {
		return err
	}
	return r.newFiles.finish(ctx)
}
