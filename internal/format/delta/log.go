package delta

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/storage"
)

const logFolder = "_delta_log"

// log is the files of a table's _delta_log. It comes from a listing, so _last_checkpoint, which may be stale or
// damaged, is not needed.
type log struct {
	store  storage.Store
	root   string
	limits spill.Limits
	// isForWriting has a replay keep all that a checkpoint needs.
	isForWriting bool

	commits map[int64]storage.Object
	// checkpoints has the files of one complete checkpoint for each version that has any.
	checkpoints map[int64][]storage.Object
	// latest is -1 if there is no commit.
	latest int64
}

// logName matches a commit, and a checkpoint that is classic, in parts, or named by a UUID.
var logName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d{20})\.(?:(json)|checkpoint\.(?:parquet|\d{10}\.(\d{10})\.parquet|[0-9a-fA-F-]{36}\.(?:json|parquet)))$`)
})

func listLog(ctx context.Context, store storage.Store, root string, limits spill.Limits) (*log, error) {
	listing, err := store.List(ctx, path.Join(root, logFolder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, storage.Explain("list its "+logFolder, err)
	}
	l := &log{store: store, root: root, limits: limits, commits: map[int64]storage.Object{}, checkpoints: map[int64][]storage.Object{}, latest: -1}
	parts := map[[2]string][]storage.Object{}
	for _, object := range listing.Objects {
		match := logName().FindStringSubmatch(path.Base(object.Name))
		if match == nil {
			continue
		}
		version, err := strconv.ParseInt(match[1], 10, 64)
		if err != nil {
			return nil, damaged("%s has a version that is too large", store.URL(object.Name))
		}
		l.latest = max(l.latest, version)
		count, _ := strconv.Atoi(match[3]) // it is 0 unless the checkpoint has parts
		switch {
		case match[2] != "":
			l.commits[version] = object
		case object.Size == 0:
			// A writer that failed has left it.
		case count == 0:
			l.checkpoints[version] = []storage.Object{object}
		default:
			set := [2]string{match[1], match[3]}
			parts[set] = append(parts[set], object)
			if len(parts[set]) == count {
				l.checkpoints[version] = parts[set]
			}
		}
	}
	return l, nil
}

func damaged(format string, values ...any) error {
	return fmt.Errorf("the Delta table is damaged: %w; restore it from a copy, or read an earlier ?version=", fmt.Errorf(format, values...))
}

// choose returns the version that an address asks for.
func (l *log) choose(ctx context.Context, wanted address.Snapshot) (int64, error) {
	switch {
	case l.latest < 0:
		return 0, fmt.Errorf("its %s has no commit; check that the table was written", logFolder)
	case wanted.Name != "":
		return 0, errors.New("snapshot is for an Iceberg table, and this is a Delta table; give a ?version= or a ?timestamp=")
	case wanted.Timestamp != nil:
		return l.versionAt(ctx, *wanted.Timestamp)
	case wanted.Version == nil:
		return l.latest, nil
	case *wanted.Version > l.latest:
		return 0, fmt.Errorf("it has no version %d; the latest is %d", *wanted.Version, l.latest)
	}
	return *wanted.Version, nil
}

// versionAt returns the last version that was committed by some time. A table's later commits may state their
// times. For the others it is that of the file, which is taken to be later than that of the one before.
func (l *log) versionAt(ctx context.Context, at time.Time) (int64, error) {
	versions := slices.Sorted(maps.Keys(l.commits))
	var earliest time.Time
	for ; len(versions) > 0; versions = versions[:len(versions)-1] {
		last := versions[len(versions)-1]
		stated, err := l.statedTime(ctx, l.commits[last])
		if err != nil {
			return 0, err
		}
		if stated == nil {
			break
		}
		earliest = time.UnixMilli(*stated)
		if !earliest.After(at) {
			return last, nil
		}
	}
	found := int64(-1)
	var before time.Time
	for i, version := range versions {
		committed := l.commits[version].Modified.Truncate(time.Millisecond)
		if i == 0 && (earliest.IsZero() || committed.Before(earliest)) {
			earliest = committed
		}
		if !committed.After(before) {
			committed = before.Add(time.Millisecond)
		}
		if committed.After(at) {
			break
		}
		found = version
		before = committed
	}
	_, hasNext := l.commits[found+1]
	switch {
	case len(l.commits) == 0:
		return 0, errors.New("its log has no commit left to tell a time by; give a ?version=")
	case found < 0:
		return 0, fmt.Errorf("it has no version as old as that; the first in its log is of %s", earliest.UTC().Format(time.RFC3339Nano))
	case found < l.latest && !hasNext:
		return 0, damaged("its log lacks version %d", found+1)
	}
	return found, nil
}

// statedTime returns a commit's inCommitTimestamp, which must be in its first action, or nil.
func (l *log) statedTime(ctx context.Context, commit storage.Object) (milliseconds *int64, err error) {
	err = l.readJSON(ctx, commit, func(a *action) error {
		if a.CommitInfo != nil {
			milliseconds = a.CommitInfo.InCommitTimestamp
		}
		return errEnough
	})
	if errors.Is(err, errEnough) {
		return milliseconds, nil
	}
	return nil, err
}

var errEnough = errors.New("no more actions are needed")

// segment returns the files that make up a version: the last checkpoint up to it, if any, and the commits since.
func (l *log) segment(version int64) (checkpoint, commits []storage.Object, err error) {
	for v := version; v >= 0; v-- {
		checkpoint = l.checkpoints[v]
		if checkpoint != nil {
			break
		}
		commit, found := l.commits[v]
		if !found {
			return nil, nil, l.explainMissing(version, v)
		}
		commits = append(commits, commit)
	}
	slices.Reverse(commits)
	return checkpoint, commits, nil
}

func (l *log) explainMissing(version, missing int64) error {
	kept := slices.Sorted(maps.Keys(l.checkpoints))
	if len(kept) > 0 && kept[0] > version {
		return fmt.Errorf("its log no longer reaches back to version %d; the oldest that can be read is %d", version, kept[0])
	}
	return damaged("its log lacks version %d", missing)
}

// readJSON visits the actions of a commit, or of a checkpoint in JSON.
func (l *log) readJSON(ctx context.Context, object storage.Object, visit func(*action) error) error {
	reader, err := l.store.Stream(ctx, object)
	if err != nil {
		return l.cannotOpen(object.Name, err)
	}
	defer func() { _ = reader.Close() }()
	lines := bufio.NewScanner(io.LimitReader(reader, object.Size))
	lines.Buffer(nil, record.MaxSize)
	isEmpty := true
	for number := 1; lines.Scan() && lines.Err() == nil && ctx.Err() == nil; number++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		isEmpty = false
		var a action
		if err := json.Unmarshal(lines.Bytes(), &a); err != nil {
			return damaged("line %d of %s is no action (%w)", number, l.store.URL(object.Name), err)
		}
		if err := visit(&a); err != nil {
			return err
		}
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case storage.HasRemedy(lines.Err()):
		return l.cannotOpen(object.Name, lines.Err())
	case lines.Err() != nil:
		return fmt.Errorf("cannot read %s: %w; check that it is whole, and has no line of over %d MB", l.store.URL(object.Name), lines.Err(), record.MaxSize>>20)
	case isEmpty:
		return damaged("%s is empty", l.store.URL(object.Name))
	}
	return nil
}

func (l *log) cannotOpen(name string, err error) error {
	name = l.store.URL(name)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("its log names the file %s, which is missing; if VACUUM has removed that, read a later version", name)
	}
	return storage.Explain("open "+name, err)
}
