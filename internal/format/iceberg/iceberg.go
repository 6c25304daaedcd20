// Package iceberg reads a snapshot of an Apache Iceberg table, as format/spec.md of github.com/apache/iceberg defines it.
//
// The metadata names the snapshot's manifest list, that its manifests, and those its data files and delete files. Each
// data file is read through a parquet.View, which finds the columns by id and leaves out the deleted rows. Whatever
// else the format asks of a reader is refused by name.
package iceberg

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/format/folder"
	"github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// Options say how to read a table.
type Options struct {
	Snapshot address.Snapshot
	Stores   Stores
	Limits   spill.Limits
	// Sample has the first rows read at once.
	Sample bool
}

// Catalog is where a table's metadata came from.
type Catalog struct {
	// Location tells it from other catalogs, for which the same URL may be a file on another server.
	Location string
	// IsLocal is set if it is on this machine.
	IsLocal bool
}

// Table is one snapshot of an Iceberg table. Later commits do not disturb it.
type Table struct {
	*folder.Table
	catalog  Catalog
	paths    *paths
	limits   spill.Limits
	metadata *metadata
	schema   *schema
	files    []*dataFile
}

// ReadFile reads the table whose metadata file is at a full path or a URL. The Table must be closed.
func ReadFile(ctx context.Context, info source.Info, location string, options Options) (*Table, error) {
	text, err := readMetadataFile(ctx, options.Stores, location)
	if err != nil {
		return nil, info.ErrorAt(0, err)
	}
	t := &Table{paths: &paths{stores: options.Stores, allowsDisk: !address.IsRemote(location)}}
	if t.metadata, err = parseMetadata(text); err != nil {
		return nil, info.ErrorAt(0, err)
	}
	t.paths.follow(t.metadata, filepath.ToSlash(location))
	return t.open(ctx, info, options)
}

// Read reads a table by the metadata that a catalog gave. The Table must be closed.
func Read(ctx context.Context, info source.Info, catalog Catalog, metadata []byte, options Options) (_ *Table, err error) {
	t := &Table{catalog: catalog, paths: &paths{stores: options.Stores, allowsDisk: catalog.IsLocal}}
	if t.metadata, err = parseMetadata(metadata); err != nil {
		return nil, info.ErrorAt(0, err)
	}
	return t.open(ctx, info, options)
}

func (t *Table) open(ctx context.Context, info source.Info, options Options) (*Table, error) {
	chosen, root, err := t.metadata.choose(options.Snapshot)
	if err != nil {
		return nil, info.ErrorAt(0, err)
	}
	switch {
	case options.Snapshot.Name != "":
		info.Name += "?snapshot=" + options.Snapshot.Name
	case options.Snapshot.Timestamp != nil:
		info.Name += fmt.Sprint("?snapshot=", chosen.ID)
	}
	if t.schema, err = readSchema(root, t.metadata.Properties["schema.name-mapping.default"], info.Choice); err != nil {
		return nil, info.ErrorAt(0, err)
	}
	t.limits = options.Limits
	t.Table = folder.NewLakeTable(info, t.schema.columns(), t.schema.unread, options.Limits)
	if chosen != nil {
		if err := t.findFiles(ctx, chosen); err != nil {
			return nil, errors.Join(t.Info().ErrorAt(0, err), t.Close())
		}
	}
	t.setFiles(t.files)
	if options.Sample && len(t.files) > 0 {
		t.readSample(ctx)
	}
	return t, nil
}

func (t *Table) findFiles(ctx context.Context, chosen *snapshot) error {
	all, err := t.listFiles(ctx, chosen)
	if err != nil {
		return err
	}
	for _, file := range all {
		if file.location, err = t.paths.resolve(file.path); err != nil {
			return err
		}
	}
	t.files, err = t.applyDeletes(ctx, all)
	return err
}

// readSample leaves any failure to the reading of the file.
func (t *Table) readSample(ctx context.Context) {
	rows, err := t.openFile(ctx, t.files[0], parquet.Options{View: t.schema.view(t.files[0]), Sample: true})
	if err == nil {
		t.Info().Sample = rows.Info().Sample
		_ = rows.Close()
	}
}

func (t *Table) setFiles(files []*dataFile) {
	var parts []folder.Part
	for _, file := range files {
		part := folder.Part{Name: file.location, Size: file.size, OpensAhead: address.Scheme(file.location) != ""}
		part.Open = func(ctx context.Context) (source.Table, error) {
			return t.openFile(ctx, file, parquet.Options{View: t.schema.view(file), Pool: t.Pool})
		}
		if file.deleted.Bitmap != nil {
			part.Line = func(row int64) int64 { return file.deleted.Position(row) + 1 }
		}
		parts = append(parts, part)
	}
	t.SetParts(parts)
}

func (t *Table) openFile(ctx context.Context, file *dataFile, options parquet.Options) (source.Table, error) {
	store, object, err := t.paths.find(ctx, file.path)
	if err != nil {
		return nil, t.Info().ErrorAt(0, err)
	}
	info := source.Info{Name: file.location, Side: t.Info().Side}
	options.Limits = t.limits
	rows, err := parquet.ReadObject(ctx, info, store, object, options)
	if err != nil {
		return nil, err
	}
	if rows.Rows() != file.rows {
		err = damaged("the file has %s, and its manifest says %d", display.Counted(rows.Rows(), "row"), file.rows)
		return nil, errors.Join(info.ErrorAt(0, err), rows.Close())
	}
	return rows, nil
}

var _ folder.Version = (*Table)(nil)

// SkipShared leaves out the files that both snapshots have with the same rows deleted.
func (t *Table) SkipShared(_ context.Context, other source.Table) (folder.Shared, error) {
	older, isIceberg := other.(*Table)
	isOneTable := isIceberg && older.catalog == t.catalog && older.metadata.UUID == t.metadata.UUID
	if !isOneTable || !reflect.DeepEqual(older.schema, t.schema) {
		return folder.Shared{}, nil
	}
	comparer := folder.FileComparer[*dataFile, string]{
		Format:    "Iceberg",
		Key:       func(file *dataFile) string { return file.location },
		AreSame:   (*dataFile).hasSameRows,
		CountRows: func(file *dataFile) (int64, error) { return file.liveRows(), nil },
	}
	onlyOlder, onlyNewer, shared, err := comparer.Split(older.files, t.files)
	if err != nil {
		return shared, err
	}
	older.setFiles(onlyOlder)
	t.setFiles(onlyNewer)
	return shared, nil
}
