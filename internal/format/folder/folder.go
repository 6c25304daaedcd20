// Package folder reads many files as one table.
//
// [Read] is for a plain folder or a glob. It opens each file once to learn its columns, and a [Table] then reads the
// files in turn. A format with a log of its own, such as Delta, gives its files to [NewTable] itself.
package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/rowdrift/rowdrift/internal/pipeline"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/storage"
	"github.com/rowdrift/rowdrift/internal/value"
)

// MostKeptOpen bounds the files that stay open from when their columns are read. The others are opened again.
const MostKeptOpen = 128

// Options say how to read the files of a folder.
type Options struct {
	// Check, if set, may refuse the files by their names, before any is opened.
	Check func(names []string) error
	// Open reads one file. It is called from several goroutines, and its errors name the file.
	Open   func(context.Context, File) (Opened, error)
	Limits spill.Limits
	Notify func(string)
}

// File is one to open.
type File struct {
	storage.Object
	// Pool is shared by all files.
	Pool *spill.Pool
	// Partitions names the columns that the file's folders give it.
	Partitions []string
	// NeedsSample is set for the file whose Sample becomes the table's.
	NeedsSample bool
}

// Opened is an open file.
type Opened struct {
	source.Table
	// Format is its name for users. All files must have the same.
	Format string
	// KeepsOpen is set if the table holds little memory, or is costly to open again.
	KeepsOpen bool
	// HasOwnBlocks is set if its blocks have Lines, and stay valid after it is closed.
	HasOwnBlocks bool
}

// member is a file whose columns are known.
type member struct {
	file
	// url is its name in messages.
	url        string
	partitions []partition
	request    File
	info       source.Info
	opened     Opened
	// cells has the index in the table of each of the file's columns and then of each partition, or -1.
	cells []int
	// marks are the decimal marks in the first rows of the file's columns.
	marks []value.DecimalMark
}

// plain is a folder whose files are all of the table.
type plain struct {
	*Table
	options Options
	members []*member
	verify  func() error
}

// Read returns the selected files as a table, which must be closed.
func Read(ctx context.Context, info source.Info, selection Selection, options Options) (source.Table, error) {
	files, err := selection.list(ctx)
	if err == nil && options.Check != nil {
		err = options.Check(namesOf(selection.Store, files))
	}
	if err != nil {
		return nil, info.ErrorAt(0, err)
	}
	t := &plain{Table: NewTable(info, options.Limits), options: options}
	t.verify = func() error { return selection.verify(context.WithoutCancel(ctx), files) }
	for _, f := range files {
		t.members = append(t.members, &member{file: f, url: selection.Store.URL(f.Name)})
	}
	if err := t.survey(ctx); err != nil {
		_ = t.Close()
		return nil, err
	}
	if err := t.describe(); err != nil {
		_ = t.Close()
		return nil, info.ErrorAt(0, err)
	}
	return t, nil
}

func namesOf(store storage.Store, files []file) (names []string) {
	for _, f := range files {
		names = append(names, store.URL(f.Name))
	}
	return names
}

// survey reads the columns of all files. Its error is that of the first file that has one.
func (t *plain) survey(ctx context.Context) error {
	next := 0
	workers := t.options.Limits.Workers
	if !slices.ContainsFunc(t.members, func(m *member) bool { return !m.isCheapToOpenAhead(path.Ext(m.Name) == ".parquet") }) {
		workers = max(workers, mostAhead)
	}
	return pipeline.Run(ctx, workers, pipeline.Stages[int]{
		Read: func(_ context.Context, index *int) error {
			if next == len(t.members) {
				return io.EOF
			}
			*index = next
			next++
			return nil
		},
		NewWorker: func() func(*int) error {
			return func(index *int) error { return t.surveyOne(ctx, *index) }
		},
		Deliver: func(*int) error { return nil },
	})
}

func (t *plain) surveyOne(ctx context.Context, index int) (err error) {
	m := t.members[index]
	if m.partitions, err = partitions(m.relative); err != nil {
		return (&source.Info{Name: m.url, Side: t.info.Side}).ErrorAt(0, err)
	}
	m.request = File{Object: m.Object, Pool: t.Pool, NeedsSample: index == 0}
	for _, p := range m.partitions {
		m.request.Partitions = append(m.request.Partitions, p.name)
	}
	if m.opened, err = t.options.Open(ctx, m.request); err != nil {
		return err
	}
	m.marks = m.opened.Info().MarksIn(m.opened.Info().Sample)
	if index > 0 {
		m.opened.Info().Sample = nil
	}
	m.info = *m.opened.Info()
	m.partitions = slices.DeleteFunc(m.partitions, func(p partition) bool {
		return source.FindName(p.name, source.Names(m.info.Columns)) >= 0
	})
	if index > 0 && (!m.opened.KeepsOpen || index >= MostKeptOpen) {
		return m.take().Close()
	}
	return nil
}

// isCheapToOpenAhead reports whether opening the file takes the time of a request, and little memory.
func (m *member) isCheapToOpenAhead(isParquet bool) bool {
	const smallFile = 1 << 20
	return m.Path == "" && (isParquet || m.Size <= smallFile)
}

// take hands over the duty to close the file. It returns nil if that is not open.
func (m *member) take() source.Table {
	rows := m.opened.Table
	m.opened.Table = nil
	return rows
}

// describe fills in the table's Info and its parts.
func (t *plain) describe() error {
	first := t.members[0]
	info := &t.info
	info.Unit = first.info.Unit
	info.NullMarkers = first.info.NullMarkers
	info.Charset = first.info.Charset
	for _, m := range t.members {
		if m.opened.Format != first.opened.Format {
			return fmt.Errorf("%s is %s and %s is %s; name the files of one format with a pattern, as in '%s'",
				first.relative, first.opened.Format, m.relative, m.opened.Format, "FOLDER/**/*"+path.Ext(first.Name))
		}
		if m.info.Unit != info.Unit {
			info.Unit = "row"
		}
		if m.info.Ending != nil {
			info.Ending = &source.Ending{}
		}
		info.Skipped += m.info.Skipped
		info.SkippedBelowHeader += m.info.SkippedBelowHeader
		info.SkippedAtEnd += m.info.SkippedAtEnd
	}
	if err := matchColumns(info, t.members, t.options.Notify); err != nil {
		return err
	}
	if len(info.Columns) == 0 {
		return errors.New("none of its files has a row or names a column; check that they were written")
	}
	noteVaryingMarks(info, t.members)
	own := first.info.Layout
	info.Layout = source.TypedLayout(len(info.Columns))
	info.Layout.Delimiter = own.Delimiter
	info.Layout.Null = own.Null
	info.Layout.NullIsEmpty = own.NullIsEmpty
	info.Layout.CountsRows = own.CountsRows
	// A fault in the sample is reported when its block is read.
	info.Sample, _, _ = newArranger(first, info).rewrite(nil, first.info.Sample)
	var parts []Part
	for _, m := range t.members {
		if len(m.info.Columns) > 0 {
			parts = append(parts, t.partOf(m))
		}
	}
	t.SetParts(parts)
	return nil
}

func (t *plain) partOf(m *member) Part {
	firstLine := int64(1)
	if m.info.Unit == t.info.Unit {
		firstLine = m.info.FirstLine
	}
	// Those who read the table may change its Info.
	whole := t.info
	return Part{
		Name: m.url, Size: m.Size, OpensAhead: m.isCheapToOpenAhead(m.opened.HasOwnBlocks),
		Open: func(ctx context.Context) (source.Table, error) { return t.open(ctx, m, &whole) },
		Line: func(offset int64) int64 { return firstLine + offset },
	}
}

func (t *plain) open(ctx context.Context, m *member, whole *source.Info) (source.Table, error) {
	rows := m.take()
	if rows == nil {
		again, err := t.options.Open(ctx, m.request)
		if err != nil {
			return nil, err
		}
		rows = again.Table
		if rows.Info().Layout != m.info.Layout || !slices.Equal(rows.Info().Columns, m.info.Columns) {
			return nil, errors.Join(m.info.ErrorAt(0, storage.ErrChanged), rows.Close())
		}
	}
	arranger := newArranger(m, whole)
	if m.opened.HasOwnBlocks && arranger.changesNothing() {
		return rows, nil
	}
	return &arranged{Table: rows, arranger: arranger}, nil
}

// Verify fails if a file has come, gone or been written to.
func (t *plain) Verify() error { return cmp.Or(t.verify(), t.Table.Verify()) }

func (t *plain) Close() error {
	// Files that are being opened ahead take their members' tables.
	err := t.closeAhead()
	for _, m := range t.members {
		if rows := m.take(); rows != nil {
			err = errors.Join(err, rows.Close())
		}
	}
	return errors.Join(err, t.Table.Close())
}
