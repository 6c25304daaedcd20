package delta

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/format/folder"
	"github.com/rowdrift/rowdrift/internal/storage"
)

// Commit is what the next version changes.
type Commit struct {
	// Operation and Metrics are for the table's history.
	Operation string
	Metrics   map[string]string
	// NewColumns go to the end of the schema. PartitionBy is for a new table.
	NewColumns  []Column
	PartitionBy []string
	// Properties are set beside the table's others.
	Properties map[string]string
	Add        []NewFile
	Remove     []*File
	// Rearranges is set if the new files have the same rows as the removed ones.
	Rearranges bool
}

// NewFile is a data file that has been written.
type NewFile struct {
	// Path is from NewPath.
	Path       string
	Partition  []PartitionCell
	Size, Rows int64
	Bounds     []ColumnBounds
}

var (
	// ErrOvertaken is for a commit whose version another writer has taken.
	ErrOvertaken = errors.New("another writer has committed to it meanwhile")
	// ErrUnsure is for one that may have taken effect, so that its files must stay.
	ErrUnsure = errors.New("it is not known whether the commit has taken effect")
)

// creating marks a folder as a table's before it has a commit. The files that a killed run leaves there are then no table.
const creating = ".rowdrift-creating"

// CheckNewFolder fails if a table that does not exist would come to lie among other files, which its VACUUM would delete.
func CheckNewFolder(ctx context.Context, store storage.Store, root string) (hasLog bool, _ error) {
	if object, err := store.Stat(ctx, root); err == nil && object.Path != "" {
		return false, errors.New("it is a file, and a Delta table is a folder; name a new one")
	}
	if err := folder.CheckStandsAlone(ctx, store, root); err != nil {
		return false, err
	}
	listing, err := store.List(ctx, root)
	hasLog = slices.Contains(listing.Folders, path.Join(root, logFolder))
	if errors.Is(err, fs.ErrNotExist) || hasLog {
		return hasLog, nil
	}
	if err != nil {
		return false, storage.Explain("list the folder", err)
	}
	names := listing.Folders
	for _, object := range listing.Objects {
		names = append(names, object.Name)
	}
	for _, name := range names {
		if !strings.ContainsAny(path.Base(name)[:1], "._") {
			return false, fmt.Errorf("it is no Delta table, and has other files, such as %s; name a new or an empty folder", path.Base(name))
		}
	}
	return false, nil
}

// Prepare comes before anything is written to the table's folder.
func (h *Head) Prepare(ctx context.Context) error {
	inLog := path.Join(h.log.root, logFolder)
	if !h.storeIsChecked {
		if err := storage.CheckConditions(ctx, h.log.store, inLog); err != nil {
			return err
		}
		h.storeIsChecked = true
	}
	if h.Exists() {
		return nil
	}
	return storage.Write(ctx, h.log.store, path.Join(inLog, creating), storage.Condition{}, []byte("A first commit was begun here.\n"))
}

// CheckRemoves fails if a commit may not change or delete rows.
func (h *Head) CheckRemoves() error {
	if h.isEnabled("delta.appendOnly") {
		return errors.New("it has the property delta.appendOnly, and the run would change or delete rows; unset that, or name a new table")
	}
	return nil
}

// Commit writes the version after the Head's, unless there is one. It leaves the Head as it is.
func (h *Head) Commit(ctx context.Context, c *Commit) error {
	l := h.log
	if err := l.checkLatest(ctx); err != nil {
		return err
	}
	name := l.nameOf(l.latest+1, "json")
	id := uuid.NewString()
	upload, err := l.store.Create(ctx, name, storage.Condition{IsAbsent: true})
	if err != nil {
		return err
	}
	defer upload.Discard()
	lines := bufio.NewWriter(upload)
	for _, e := range h.entriesOf(c, id, time.Now()) {
		// Flush reports the first failure.
		_, _ = lines.Write(append(mustMarshal(e), '\n'))
	}
	if err := lines.Flush(); err != nil {
		return err
	}
	if err := upload.Commit(); err != nil {
		if err := l.explainFailure(ctx, name, id, err); err != nil {
			return err
		}
	}
	if !h.Exists() {
		// It does no harm if it stays.
		_ = l.store.Remove(ctx, path.Join(l.root, logFolder, creating))
	}
	return nil
}

// checkLatest fails with ErrOvertaken if the latest version has left the log. The name of the next one may then be free
// although it was taken, since the log has been cleaned or the table replaced, and no reader would see a commit under it.
func (l *log) checkLatest(ctx context.Context) error {
	if l.latest < 0 {
		now, err := listLog(ctx, l.store, l.root, l.limits)
		if err == nil && now.latest >= 0 {
			return ErrOvertaken
		}
		return err
	}
	last, found := l.commits[l.latest]
	if !found {
		last = l.checkpoints[l.latest][0]
	}
	now, err := l.store.Stat(ctx, last.Name)
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && now.Version != last.Version:
		return ErrOvertaken
	case err != nil:
		return storage.Explain("read "+last.Name, err)
	}
	return nil
}

// explainFailure reads a commit back, since the reply to it may have been lost. It returns nil if that has the id.
func (l *log) explainFailure(ctx context.Context, name, id string, failure error) error {
	var isOwn bool
	object, err := l.store.Stat(ctx, name)
	if err == nil {
		err = l.readJSON(ctx, object, func(a *action) error {
			isOwn = a.CommitInfo != nil && string(a.CommitInfo.ID) == `"`+id+`"`
			return errEnough
		})
	}
	switch {
	case isOwn:
		return nil
	case errors.Is(err, errEnough):
		return ErrOvertaken
	case errors.Is(err, fs.ErrNotExist) && errors.Is(failure, fs.ErrExist):
		// The other writer's is still on its way.
		return errors.Join(ErrOvertaken, ErrUnsure)
	}
	// A request that has timed out may yet arrive.
	return fmt.Errorf("%w: %w; run again, which is safe either way", ErrUnsure, display.WithoutPath(failure))
}

func (h *Head) entriesOf(c *Commit, id string, now time.Time) []entry {
	info := &commitInfo{At: now.UnixMilli(), Operation: c.Operation, Parameters: map[string]string{}, Metrics: c.Metrics, Engine: "rowdrift", ID: id}
	entries := []entry{{CommitInfo: info}}
	present := cmp.Or(h.replayer.protocol, &protocol{ReaderVersion: 1, WriterVersion: 2})
	if next := present.withColumns(c.NewColumns); next != nil || !h.Exists() {
		entries = append(entries, entry{Protocol: cmp.Or(next, present)})
	}
	if len(c.NewColumns)+len(c.Properties) > 0 {
		entries = append(entries, entry{Metadata: h.metadataAfter(c, now)})
	}
	for _, file := range c.Remove {
		entries = append(entries, file.asRemove(now, !c.Rearranges))
	}
	for _, file := range c.Add {
		// Nothing else in such a path needs escaping in a URL.
		added := fileAction{Path: strings.ReplaceAll(file.Path, "%", "%25"), PartitionValues: map[string]string{}, Size: file.Size, ModifiedAt: now.UnixMilli()}
		added.Stats.text = formatStatistics(file.Rows, file.Bounds)
		for _, cell := range file.Partition {
			added.PartitionValues[cell.Column.Name] = cell.stored()
		}
		entries = append(entries, added.asAdd(!c.Rearranges))
	}
	return entries
}

func (h *Head) metadataAfter(c *Commit, now time.Time) *metadata {
	next := *cmp.Or(h.replayer.metadata, &metadata{ID: uuid.NewString(), PartitionColumns: c.PartitionBy, CreatedAt: new(now.UnixMilli())})
	next.Format.Provider = "parquet"
	next.Format.Options = merged(next.Format.Options, nil)
	next.Configuration = merged(next.Configuration, c.Properties)
	next.PartitionColumns = append([]string{}, next.PartitionColumns...)
	if len(c.NewColumns) == 0 {
		return &next
	}
	schema := writtenSchema{Type: "struct"}
	// It has been read, or else the table is new.
	_ = json.Unmarshal([]byte(next.Schema), &schema)
	for _, column := range c.NewColumns {
		field := writtenField{Name: column.Name, Type: mustMarshal(column.Type), Nullable: new(true), Metadata: map[string]json.RawMessage{}}
		schema.Fields = append(schema.Fields, field)
	}
	next.Schema = string(mustMarshal(schema))
	return &next
}

// merged is never nil, which JSON would have as null.
func merged(first, second map[string]string) map[string]string {
	both := map[string]string{}
	maps.Copy(both, first)
	maps.Copy(both, second)
	return both
}
