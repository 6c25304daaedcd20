package delta

import (
	"context"
	"maps"
	"reflect"

	"github.com/rowdrift/rowdrift/internal/format/folder"
	"github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/internal/source"
)

var _ folder.Version = (*Table)(nil)

// SkipShared leaves out the files that both versions have with the same deletion vector.
func (t *Table) SkipShared(ctx context.Context, other source.Table) (folder.Shared, error) {
	older, isDelta := other.(*Table)
	isOneTable := isDelta && older.Info().Location == t.Info().Location && older.snapshot.metadata.ID == t.snapshot.metadata.ID
	if !isOneTable || !reflect.DeepEqual(older.schema, t.schema) {
		return folder.Shared{}, nil
	}
	comparer := folder.FileComparer[*File, fileKey]{
		Format: "Delta",
		Key:    func(file *File) fileKey { return file.key },
		AreSame: func(a, b *File) bool {
			return a.Size == b.Size && a.ModifiedAt == b.ModifiedAt && maps.Equal(a.PartitionValues, b.PartitionValues)
		},
		CountRows: func(file *File) (int64, error) { return t.countRows(ctx, file) },
	}
	onlyOlder, onlyNewer, shared, err := comparer.Split(older.snapshot.files, t.snapshot.files)
	if err != nil {
		return shared, err
	}
	older.setFiles(onlyOlder)
	t.setFiles(onlyNewer)
	return shared, nil
}

// countRows goes by the log's statistics, or else by the file's footer.
func (t *Table) countRows(ctx context.Context, file *File) (int64, error) {
	if count, isKnown := file.Rows(); isKnown {
		return count, nil
	}
	rows, live, err := t.openFile(ctx, file, parquet.Options{})
	if err != nil {
		return 0, err
	}
	return live, rows.Close()
}
