package iceberg

import (
	"context"
	"fmt"

	"io"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/rowdrift/rowdrift/internal/format/folder"
)

// manifest is an entry of a manifest list. A manifest lists either data files or delete files.
type manifest struct {
	Path     string `avro:"path"`
	Length   int64  `avro:"length"`
	SpecID   int32  `avro:"spec"`
	Sequence int64  `avro:"sequence"`
	Added    *int64 `avro:"added"`
	Existing *int64 `avro:"existing"`
	Key      []byte `avro:"key"`
}

var manifestFields = []avroField{
	{id: 500, name: "path", isRequired: true}, {id: 501, name: "length", isRequired: true}, {id: 502, name: "spec", isRequired: true},
	{id: 515, name: "sequence"}, {id: 504, name: "added"}, {id: 505, name: "existing"}, {id: 519, name: "key"},
}

// entry is a record of a manifest.
type entry struct {
	Status   int32  `avro:"status"`
	Sequence *int64 `avro:"sequence"`
	File     struct {
		Content   int32          `avro:"content"`
		Path      string         `avro:"path"`
		Format    string         `avro:"format"`
		Partition map[string]any `avro:"partition"`
		Rows      int64          `avro:"rows"`
		Size      int64          `avro:"size"`
		Key       []byte         `avro:"key"`
		Refers    string         `avro:"refers"`
	} `avro:"file"`
}

func entryFields(partition []int) []avroField {
	return []avroField{
		{id: 0, name: "status", isRequired: true}, {id: 3, name: "sequence"},
		{id: 2, name: "file", isRequired: true, members: []avroField{
			{id: 134, name: "content"}, {id: 100, name: "path", isRequired: true}, {id: 101, name: "format", isRequired: true},
			{id: 102, name: "partition", isRequired: len(partition) > 0, picks: append([]int{}, partition...)},
			{id: 103, name: "rows", isRequired: true}, {id: 104, name: "size", isRequired: true},
			{id: 131, name: "key"}, {id: 143, name: "refers"},
		}},
	}
}

// The statuses of an entry.
const (
	existing = iota
	added
	removed
)

// The contents of a file.
const (
	dataRows = iota
	positionDeletes
	equalityDeletes
)

// dataFile is a file of a snapshot, with rows or with deletes.
type dataFile struct {
	// path is as the manifest has it, and location is where it is read.
	path, location string
	content        int32
	rows, size     int64
	// sequence is the age of its content. Deletes do not apply to a file that is younger.
	sequence  int64
	partition []partitionValue
	// refers, if set, is the path of the only file that a delete file applies to.
	refers string
	// deleted has no Bitmap unless some rows are deleted.
	deleted folder.DeletedRows
}

// partitionValue is the cell that all of a file's rows have in a column.
type partitionValue struct {
	column int
	cell   string
}

const (
	// maxListSize bounds the memory for the list of a snapshot's files, each of which takes about entrySize and its texts.
	maxListSize        = 1 << 30
	entrySize          = 160
	partitionValueSize = 24
	// parallelReads is more than the cores, since the reads of small files mostly wait.
	parallelReads = 8
)

// lister reads the manifests of one snapshot.
type lister struct {
	*Table
	size atomic.Int64
}

// listFiles returns the live files of a snapshot, in the order of its manifests.
func (t *Table) listFiles(ctx context.Context, s *snapshot) ([]*dataFile, error) {
	l := &lister{Table: t}
	manifests, err := l.readList(ctx, s)
	if err != nil {
		return nil, err
	}
	listed := make([][]*dataFile, len(manifests))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for i, m := range manifests {
		group.Go(func() (err error) {
			listed[i], err = l.readManifest(ctx, m)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(listed...), nil
}

func (l *lister) charge(textSize int) error {
	if l.size.Add(entrySize+int64(textSize)) > maxListSize {
		return fmt.Errorf("the list of its files exceeds the limit of %d MB; compact the table", maxListSize>>20)
	}
	return nil
}

func (l *lister) readList(ctx context.Context, s *snapshot) (manifests []*manifest, err error) {
	switch {
	case s.KeyID != "":
		return nil, errEncrypted
	case s.ManifestList == "":
		return nil, notImplemented("a snapshot without a manifest list")
	}
	_, err = readRecords(ctx, l.paths, s.ManifestList, manifestFields, func(m *manifest) error {
		if len(m.Key) > 0 {
			return errEncrypted
		}
		manifests = append(manifests, m)
		return l.charge(len(m.Path))
	})
	// An Avro file that is cut off after its header is still valid.
	if err == nil && len(manifests) == 0 && s.Summary.DataFiles != "" && s.Summary.DataFiles != "0" {
		err = damaged("%s is empty, and its snapshot is not", path.Base(s.ManifestList))
	}
	return manifests, err
}

func (l *lister) readManifest(ctx context.Context, m *manifest) (files []*dataFile, err error) {
	spec, err := l.metadata.spec(m.SpecID)
	if err != nil {
		return nil, err
	}
	var positions, columns []int
	for position, field := range spec.Fields {
		id, isIdentity := field.identitySource()
		if column := l.schema.column(id); isIdentity && column >= 0 {
			positions = append(positions, position)
			columns = append(columns, column)
		}
	}
	size, err := readRecords(ctx, l.paths, m.Path, entryFields(positions), func(e *entry) error {
		if e.Status == removed {
			return nil
		}
		file, err := e.describe(m)
		if err != nil {
			return err
		}
		textSize := len(file.path) + len(file.refers)
		for i, column := range columns {
			cell, err := partitionCell(l.schema.fields[column].Column, e.File.Partition[pickedName(positions[i])])
			if err != nil {
				return err
			}
			file.partition = append(file.partition, partitionValue{column, cell})
			textSize += len(cell) + partitionValueSize
		}
		files = append(files, file)
		return l.charge(textSize)
	})
	if err == nil && !m.isWhole(len(files), size) {
		err = damaged("%s does not hold what the manifest list says", path.Base(m.Path))
	}
	return files, err
}

// isWhole prefers the counts, which stay right when a tool rewrites the paths in a manifest.
func (m *manifest) isWhole(files int, size int64) bool {
	if m.Added == nil || m.Existing == nil {
		return size == m.Length
	}
	return int64(files) == *m.Added+*m.Existing
}

// describe refuses a file that cannot be read. Equality deletes are refused later, and only if they apply.
func (e *entry) describe(m *manifest) (*dataFile, error) {
	f := &e.File
	format := strings.ToLower(f.Format)
	switch {
	case e.Status != existing && e.Status != added:
		return nil, notImplemented(fmt.Sprint("a manifest entry with the status ", e.Status))
	case f.Content < dataRows || f.Content > equalityDeletes:
		return nil, notImplemented(fmt.Sprint("a file with the content ", f.Content))
	case len(f.Key) > 0:
		return nil, errEncrypted
	case format == "puffin":
		return nil, notImplemented("a deletion vector")
	case format != "parquet" && f.Content != equalityDeletes:
		return nil, notImplemented("a file in the format " + strings.ToUpper(format))
	case f.Rows < 0 || f.Size < 0 || e.Sequence == nil && e.Status == existing && m.Sequence != 0:
		return nil, damaged("%s gives %s no size or no sequence number", path.Base(m.Path), path.Base(f.Path))
	}
	file := &dataFile{path: f.Path, content: f.Content, rows: f.Rows, size: f.Size, sequence: m.Sequence, refers: f.Refers}
	if e.Sequence != nil {
		file.sequence = *e.Sequence
	}
	return file, nil
}

// readRecords is readAvro for a path of the table. It returns the size of the file.
func readRecords[Record any](ctx context.Context, paths *paths, location string, fields []avroField, visit func(*Record) error) (int64, error) {
	store, object, err := paths.find(ctx, location)
	if err != nil {
		return 0, err
	}
	return object.Size, readObject(ctx, store, object, func(content io.Reader) error {
		return readAvro(ctx, store.URL(object.Name), content, fields, visit)
	})
}
