// Package delta reads a version of a Delta Lake table and commits the next, as the PROTOCOL.md of github.com/delta-io/delta defines it.
//
// The log is replayed to find the version's schema and files. Each file is then read through a parquet.View, which
// applies the column mapping, the partition values, widened types and the deletion vector. Whatever else the
// protocol asks of a reader is refused by name.
//
// A writer takes a [Head], writes its data files, and names them in a [Commit].
package delta

import (
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/format/folder"
	"github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/storage"
)

// Options say how to read a table.
type Options struct {
	Snapshot address.Snapshot
	Limits   spill.Limits
	// Sample has the first rows read at once.
	Sample bool
}

// Table is one version of a Delta table. Later commits do not disturb it.
type Table struct {
	*folder.Table
	log      *log
	snapshot *snapshot
	schema   *schema
	// newTest, if set, picks the rows, of which only the Info's columns are then kept.
	newTest source.NewTest
}

// IsTable reports whether a folder has a Delta log, even one that cannot be read.
func IsTable(ctx context.Context, store storage.Store, root string) bool {
	return folder.Exists(ctx, store, path.Join(root, logFolder))
}

// Read replays the log of the table at root. The Table must be closed.
func Read(ctx context.Context, info source.Info, store storage.Store, root string, options Options) (*Table, error) {
	l, err := listLog(ctx, store, root, options.Limits)
	if err != nil {
		return nil, info.ErrorAt(0, err)
	}
	version, err := l.choose(ctx, options.Snapshot)
	if err != nil {
		return nil, info.ErrorAt(0, err)
	}
	if options.Snapshot != (address.Snapshot{}) {
		info.Name += fmt.Sprintf("?version=%d", version)
	}
	t := &Table{log: l}
	if t.snapshot, err = l.replay(ctx, version, l.newReplayer()); err != nil {
		return nil, info.ErrorAt(0, err)
	}
	if t.schema, err = readSchema(t.snapshot, info.Choice); err != nil {
		return nil, info.ErrorAt(0, err)
	}
	t.Table = folder.NewLakeTable(info, t.schema.columns(), t.schema.unread, options.Limits)
	t.setFiles(t.snapshot.files)
	if options.Sample && len(t.snapshot.files) > 0 {
		t.readSample(ctx)
	}
	return t, nil
}

// readSample leaves any failure to the reading of the file.
func (t *Table) readSample(ctx context.Context) {
	rows, _, err := t.openFile(ctx, t.snapshot.files[0], parquet.Options{Sample: true})
	if err == nil {
		t.Info().Sample = rows.Info().Sample
		_ = rows.Close()
	}
}

func (t *Table) setFiles(files []*File) {
	_, isLocal := t.log.store.(storage.Local)
	var parts []folder.Part
	for _, file := range files {
		// Opening the file reports a path that cannot be used.
		part := folder.Part{Name: t.Info().Name, Size: file.Size, OpensAhead: !isLocal}
		if name, err := t.log.locate(t.log.root, file.Path); err == nil {
			part.Name = t.log.store.URL(name)
		}
		part.Open = func(ctx context.Context) (source.Table, error) {
			rows, _, err := t.openFile(ctx, file, parquet.Options{Pool: t.Pool})
			return rows, err
		}
		if t.newTest != nil {
			part.Line = func(int64) int64 { return 0 }
		} else if file.DeletionVector.Storage != "" {
			// Only a message needs this, so the vector is read again and not kept.
			part.Line = func(row int64) int64 {
				deleted, err := t.log.readVector(context.Background(), file.DeletionVector)
				if err != nil {
					return 0
				}
				return deleted.Position(row) + 1
			}
		}
		parts = append(parts, part)
	}
	t.SetParts(parts)
}

// openFile also returns the number of the file's rows that are not deleted.
func (t *Table) openFile(ctx context.Context, file *File, options parquet.Options) (_ source.Table, live int64, err error) {
	object, err := t.log.find(ctx, t.log.root, file.Path)
	if err != nil {
		return nil, 0, t.Info().ErrorAt(0, err)
	}
	info := source.Info{Name: t.log.store.URL(object.Name), Side: t.Info().Side}
	options.View = &parquet.View{Fields: t.schema.fields, ByID: t.schema.mapping == idMapping}
	if options.View.Constants, err = t.schema.constants(file); err != nil {
		return nil, 0, info.ErrorAt(0, err)
	}
	lastDeleted := int64(-1)
	if file.DeletionVector.Storage != "" {
		deleted, err := t.log.readVector(ctx, file.DeletionVector)
		if err != nil {
			return nil, 0, info.ErrorAt(0, err)
		}
		options.View.Deleted = deleted.Among
		if !deleted.IsEmpty() {
			lastDeleted = int64(deleted.Maximum())
		}
	}
	rows, stored, err := t.log.openParquet(ctx, object, info, options)
	if err != nil {
		return nil, 0, err
	}
	if lastDeleted >= stored || file.Stats.Rows != nil && *file.Stats.Rows != stored {
		err = damaged("the file has %s, which does not fit what the log says of it", display.Counted(stored, "row"))
		return nil, 0, errors.Join(info.ErrorAt(0, err), rows.Close())
	}
	if t.newTest != nil {
		rows = source.Select(rows, len(t.Info().Columns), t.newTest)
	}
	return rows, stored - file.DeletionVector.Rows, nil
}

// openParquet also returns the number of rows that the file stores.
func (l *log) openParquet(ctx context.Context, object storage.Object, info source.Info, options parquet.Options) (_ source.Table, stored int64, err error) {
	options.Limits = l.limits
	rows, err := parquet.ReadObject(ctx, info, l.store, object, options)
	if err != nil {
		return nil, 0, err
	}
	return rows, rows.Rows(), nil
}
