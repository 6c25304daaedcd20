package iceberg

import (
	"context"
	"errors"
	"math"
	"path"
	"slices"
	"strconv"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// positionFields are the columns of a file of position deletes.
var positionFields = []parquet.Field{
	{Column: source.Column{Name: "file_path", Kind: table.Text}, ID: 2147483546, Aliases: []string{"file_path"}},
	{Column: source.Column{Name: "pos", Kind: table.Integer, Size: 64}, ID: 2147483545, Aliases: []string{"pos"}},
}

var errEqualityDeletes = errors.New("it has equality deletes, which are not implemented; " +
	"compact the table, as with Trino's optimize or Spark's rewrite_data_files, or read it through Trino")

// deleter marks the rows that position deletes name.
type deleter struct {
	*Table
	byPath map[string]*dataFile
	// mutex guards the files' deleted rows.
	mutex sync.Mutex
}

// applyDeletes returns the data files among those of a snapshot, each with its deleted rows.
func (t *Table) applyDeletes(ctx context.Context, all []*dataFile) (data []*dataFile, err error) {
	d := &deleter{Table: t, byPath: map[string]*dataFile{}}
	isListed := map[string]bool{}
	oldest := int64(math.MaxInt64)
	for _, file := range all {
		if file.content != dataRows {
			continue
		}
		if isListed[file.location] {
			return nil, damaged("its snapshot has the file %s twice", path.Base(file.path))
		}
		isListed[file.location] = true
		d.byPath[file.path] = file
		data = append(data, file)
		oldest = min(oldest, file.sequence)
	}
	// A compaction may leave behind deletes that no longer apply to anything.
	if slices.ContainsFunc(all, func(file *dataFile) bool { return file.content == equalityDeletes && file.sequence > oldest }) {
		return nil, errEqualityDeletes
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(parallelReads, 2*t.limits.Workers))
	for _, file := range all {
		if file.content == positionDeletes && file.sequence >= oldest && (file.refers == "" || d.byPath[file.refers] != nil) {
			group.Go(func() error { return d.apply(ctx, file) })
		}
	}
	return data, group.Wait()
}

// apply need not compare partitions, since a path belongs to only one.
func (d *deleter) apply(ctx context.Context, deletes *dataFile) error {
	view := &parquet.View{Fields: positionFields, ByID: true, UsesAliases: true}
	rows, err := d.openFile(ctx, deletes, parquet.Options{View: view, Pool: d.Pool})
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	return source.EachRow(ctx, rows, 1, d.limits.BlockSize, func(row *record.Record, number int64) error {
		if err := d.mark(deletes, row); err != nil {
			return rows.Info().ErrorAt(number, err)
		}
		return nil
	})
}

func (d *deleter) mark(deletes *dataFile, row *record.Record) error {
	location, isNull := row.Cell(0)
	file := d.byPath[string(location)]
	text, _ := row.Cell(1)
	position, err := strconv.ParseInt(string(text), 10, 64)
	switch {
	case isNull || err != nil:
		return damaged("a position delete lacks its file or its position")
	case file == nil || file.sequence > deletes.sequence || deletes.refers != "" && deletes.refers != file.path:
		return nil
	case position < 0 || position >= file.rows:
		return damaged("a position delete is for a row that %s lacks", path.Base(file.path))
	case position > math.MaxUint32:
		return notImplemented("a position delete in a file of over 4 billion rows")
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if file.deleted.Bitmap == nil {
		file.deleted.Bitmap = roaring.New()
	}
	file.deleted.Add(uint32(position))
	return nil
}

// liveRows counts the rows of a data file that are not deleted.
func (f *dataFile) liveRows() int64 {
	if f.deleted.Bitmap == nil {
		return f.rows
	}
	return f.rows - int64(f.deleted.GetCardinality())
}

// hasSameRows is for two entries of one path. Their deletes may be in different files.
func (f *dataFile) hasSameRows(other *dataFile) bool {
	if f.size != other.size || f.rows != other.rows || f.liveRows() != other.liveRows() || !slices.Equal(f.partition, other.partition) {
		return false
	}
	return f.deleted.Bitmap == nil || f.deleted.Equals(other.deleted.Bitmap)
}
