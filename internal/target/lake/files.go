package lake

import (
	"context"
	"path"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/rowdrift/rowdrift/internal/format/delta"
	"github.com/rowdrift/rowdrift/internal/output/parquet"
	"github.com/rowdrift/rowdrift/internal/storage"
)

// newFiles writes data files, one after the other. It must be closed.
type newFiles struct {
	*layout
	target *Target
	writer *parquet.Writer
	// upload is nil between two files. class and path are its file's.
	upload storage.Upload
	class  class
	path   string
	// commits wait for the disk or the network while the next file is written.
	commits errgroup.Group
	written []delta.NewFile
}

func (t *Target) newFiles(l *layout) *newFiles {
	f := &newFiles{layout: l, target: t, writer: parquet.NewWriter(l.columnsAt(l.stored), l.Run.Limits)}
	f.commits.SetLimit(1)
	return f
}

// fileSize is where a new file ends. It is smaller than is usual in a lake, since one changed row costs a whole file.
func (t *Target) fileSize() int64 {
	const usual = 32 << 20
	size, err := strconv.ParseInt(t.head.Property("delta.targetFileSize"), 10, 64)
	if err != nil || size <= 0 {
		return usual
	}
	return size
}

// smallSize is that below which a file is better joined with others.
func (t *Target) smallSize() int64 { return t.fileSize() / 4 }

// add goes on with the open file if that has the same class, and ends the file once it has a size.
func (f *newFiles) add(ctx context.Context, rows *parquet.Rows, of class, size int64) (err error) {
	if rows.Count() == 0 {
		return nil
	}
	if of != f.class {
		if err := f.endFrom(ctx, 0); err != nil {
			return err
		}
	}
	if f.upload == nil {
		err = f.begin(ctx, of)
	}
	if err == nil {
		err = f.writer.Add(rows)
	}
	if err != nil {
		return storage.Explain("write a data file", err)
	}
	return f.endFrom(ctx, size)
}

func (f *newFiles) begin(ctx context.Context, of class) error {
	f.class = of
	f.path = delta.NewPath(f.partitionOf(of))
	upload, err := f.target.store.Create(ctx, path.Join(f.target.root, f.path), storage.Condition{})
	if err != nil {
		return err
	}
	f.upload = upload
	return f.writer.Begin(upload)
}

// endFrom ends the open file, if there is one of at least a size.
func (f *newFiles) endFrom(ctx context.Context, size int64) error {
	if f.upload == nil || f.writer.Size() < size {
		return nil
	}
	written, err := f.writer.End(ctx)
	if err != nil {
		return storage.Explain("write a data file", err)
	}
	f.written = append(f.written, delta.NewFile{
		Path: f.path, Partition: f.partitionOf(f.class), Size: written.Size, Rows: written.Rows, Bounds: f.boundsOf(written.Summaries),
	})
	upload := f.upload
	f.upload = nil
	f.commits.Go(func() error {
		defer upload.Discard()
		return upload.Commit()
	})
	return nil
}

// boundsOf keeps those of the first columns, as other writers do, and of the ones that rowdrift looks for.
func (f *newFiles) boundsOf(summaries []parquet.Summary) (all []delta.ColumnBounds) {
	firstColumns := f.target.head.IndexedColumns()
	for i, index := range f.stored {
		if i >= firstColumns && !slices.Contains([]int{f.Key[0], f.From, f.To, f.Current, f.Surrogate}, index) {
			continue
		}
		summary := &summaries[i]
		bounds := delta.Bounds{Nulls: summary.Nulls, Least: string(summary.Least), Greatest: string(summary.Greatest), AreKnown: summary.HasBounds()}
		all = append(all, delta.Shorten(f.info.Columns[index], bounds))
	}
	return all
}

// finish returns once all files are durable.
func (f *newFiles) finish(ctx context.Context) error {
	if err := f.endFrom(ctx, 0); err != nil {
		return err
	}
	if err := f.commits.Wait(); err != nil {
		return storage.Explain("write a data file", err)
	}
	return nil
}

// close keeps the finished files only if a commit may name them. Any that stay in spite of that are left to VACUUM.
func (f *newFiles) close(ctx context.Context, areNamed bool) {
	if f.upload != nil {
		f.upload.Discard()
	}
	f.writer.Close()
	_ = f.commits.Wait() // a write that has got that far has reported it
	for i := 0; i < len(f.written) && !areNamed; i++ {
		if f.target.store.Remove(context.WithoutCancel(ctx), path.Join(f.target.root, f.written[i].Path)) != nil {
			return
		}
	}
}
