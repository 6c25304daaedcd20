package delta

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/storage"
)

// snapshot is a table at one version.
type snapshot struct {
	protocol *protocol
	metadata *metadata
	// files are in the order in which they were added.
	files []*File
}

// fileKey identifies the rows of a file. Its path is the log's, decoded.
type fileKey struct {
	path   string
	vector vectorID
}

// File is one of a version's data files.
type File struct {
	*fileAction
	key   fileKey
	order int
	// bounds has those of the columns that were asked about.
	bounds map[string]Bounds
	mutex  sync.Mutex
}

func keyOf(a *fileAction) (fileKey, error) {
	decoded, err := url.PathUnescape(a.Path)
	if err != nil || decoded == "" {
		return fileKey{}, damaged("its log has the path %q, which is no URL", a.Path)
	}
	if vector := a.DeletionVector; vector.Storage == "" && (vector.Where != "" || vector.Rows != 0) {
		return fileKey{}, damaged("its log gives the file %s a deletion vector without a storage type", path.Base(decoded))
	}
	// One file may be named in all these ways.
	for _, scheme := range []string{"file:///", "file:/"} {
		if rest, found := strings.CutPrefix(decoded, scheme); found {
			decoded = "/" + rest
		}
	}
	return fileKey{decoded, a.DeletionVector.vectorID}, nil
}

// locate returns the name in the store for a path of the log, which is absolute or starts at folder.
func (l *log) locate(folder, encoded string) (string, error) {
	scheme, _, hasScheme := strings.Cut(encoded, ":/")
	if !strings.HasPrefix(encoded, "/") && (!hasScheme || strings.ContainsAny(scheme, "/=")) {
		decoded, err := url.PathUnescape(encoded)
		if err != nil {
			return "", damaged("its log has the path %q, which is no URL", encoded)
		}
		return path.Join(folder, decoded), nil
	}
	name, ok := l.store.Resolve(encoded)
	if !ok {
		// The rest of the URL may hold a secret.
		return "", notImplemented(fmt.Sprintf("a file in another store (%s:)", scheme))
	}
	return name, nil
}

// replayer applies actions in the order of the log.
type replayer struct {
	snapshot
	live  map[fileKey]*File
	added int
	// removed and transactions are nil unless the log isForWriting.
	removed      map[fileKey]*fileAction
	transactions map[string]*transaction
}

func (l *log) newReplayer() *replayer {
	r := &replayer{live: map[fileKey]*File{}}
	if l.isForWriting {
		r.removed = map[fileKey]*fileAction{}
		r.transactions = map[string]*transaction{}
	}
	return r
}

func (l *log) replay(ctx context.Context, version int64, r *replayer) (*snapshot, error) {
	checkpoint, commits, err := l.segment(version)
	if err != nil {
		return nil, err
	}
	for _, part := range checkpoint {
		if err := l.readCheckpoint(ctx, part, r); err != nil {
			return nil, r.explain(err)
		}
	}
	for _, commit := range commits {
		if err := l.readCommit(ctx, commit, r); err != nil {
			return nil, r.explain(err)
		}
	}
	return r.finish()
}

// explain prefers an unknown feature to the failure that it may have caused.
func (r *replayer) explain(err error) error {
	if r.protocol != nil {
		return cmp.Or(r.protocol.check(), err)
	}
	return err
}

func (l *log) readCommit(ctx context.Context, commit storage.Object, r *replayer) error {
	before := r.added
	return l.readJSON(ctx, commit, func(a *action) error {
		if a.Remove != nil {
			key, err := keyOf(a.Remove)
			if err != nil {
				return err
			}
			// The actions of a commit have no order, and it cannot remove what it adds.
			if file := r.live[key]; file != nil && file.order < before {
				delete(r.live, key)
			}
		}
		return r.apply(a)
	})
}

// apply takes no file away. In a checkpoint a remove is only a note for VACUUM.
func (r *replayer) apply(a *action) error {
	r.protocol = cmp.Or(a.Protocol, r.protocol)
	r.metadata = cmp.Or(a.Metadata, r.metadata)
	if a.Txn != nil && r.transactions != nil {
		r.transactions[a.Txn.AppID] = a.Txn
	}
	if a.Remove != nil && r.removed != nil {
		key, err := keyOf(a.Remove)
		if err != nil {
			return err
		}
		a.Remove.Stats = statistics{}
		r.removed[key] = a.Remove
	}
	if a.Add == nil {
		return nil
	}
	if r.removed == nil {
		a.Add.Stats.text = ""
		a.Add.Tags = nil
	}
	key, err := keyOf(a.Add)
	r.live[key] = &File{fileAction: a.Add, key: key, order: r.added}
	r.added++
	return err
}

func (r *replayer) finish() (*snapshot, error) {
	if r.protocol == nil {
		return nil, damaged("its log has no protocol")
	}
	if err := r.protocol.check(); err != nil {
		return nil, err
	}
	if r.metadata == nil {
		return nil, damaged("its log has no metadata")
	}
	r.files = slices.SortedFunc(maps.Values(r.live), func(a, b *File) int { return a.order - b.order })
	seen := map[string]bool{}
	for _, file := range r.files {
		if seen[file.key.path] {
			return nil, damaged("its log has the file %s twice, with different deletion vectors", path.Base(file.key.path))
		}
		seen[file.key.path] = true
	}
	return &r.snapshot, nil
}

// readCheckpoint applies one file of a checkpoint, and its sidecars.
func (l *log) readCheckpoint(ctx context.Context, object storage.Object, r *replayer) error {
	read := l.readParquet
	if path.Ext(object.Name) == ".json" {
		read = l.readJSON
	}
	var sidecars []string
	err := read(ctx, object, func(a *action) error {
		if a.Sidecar != nil {
			sidecars = append(sidecars, a.Sidecar.Path)
		}
		return r.apply(a)
	})
	if err != nil {
		return err
	}
	for _, encoded := range sidecars {
		sidecar, err := l.find(ctx, path.Join(l.root, logFolder, "_sidecars"), encoded)
		if err != nil {
			return err
		}
		if err := l.readParquet(ctx, sidecar, r.apply); err != nil {
			return err
		}
	}
	return nil
}

// find returns the object at a path of the log.
func (l *log) find(ctx context.Context, folder, encoded string) (storage.Object, error) {
	name, err := l.locate(folder, encoded)
	if err != nil {
		return storage.Object{}, err
	}
	object, err := l.store.Stat(ctx, name)
	if err != nil {
		return object, l.cannotOpen(name, err)
	}
	return object, nil
}

// readParquet visits the actions of a checkpoint. The reader gives each as JSON, as a commit has it.
func (l *log) readParquet(ctx context.Context, object storage.Object, visit func(*action) error) error {
	info := source.Info{Name: l.store.URL(object.Name), Side: "log"}
	kinds := []string{"add", "sidecar", "metaData", "protocol"}
	if l.isForWriting {
		kinds = append(kinds, "remove", "txn")
	}
	rows, _, err := l.openParquet(ctx, object, info, parquet.Options{Only: kinds})
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	columns := rows.Info().Columns
	if len(columns) == 0 {
		return damaged("%s has no actions", l.store.URL(object.Name))
	}
	var line []byte
	return source.EachRow(ctx, rows, l.limits.Workers, l.limits.BlockSize, func(row *record.Record, number int64) error {
		for i, column := range columns {
			text, isNull := row.Cell(i)
			if isNull {
				continue
			}
			line = fmt.Appendf(line[:0], `{%q:%s}`, column.Name, text)
			var a action
			if err := json.Unmarshal(line, &a); err != nil {
				return damaged("row %d of %s is no action (%w)", number, l.store.URL(object.Name), err)
			}
			if err := visit(&a); err != nil {
				return err
			}
		}
		return nil
	})
}

// Name returns its path as the log has it, decoded.
func (f *File) Name() string { return f.key.path }

// Rows counts those that are not deleted, if the log says.
func (f *File) Rows() (count int64, isKnown bool) {
	if stored := f.Stats.Rows; stored != nil && *stored >= f.DeletionVector.Rows {
		return *stored - f.DeletionVector.Rows, true
	}
	return 0, false
}
