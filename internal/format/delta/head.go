package delta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/rowdrift/rowdrift/internal/format/folder"
	"github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/storage"
)

// Head is the latest version of a table, as a writer needs it. The table need not exist. After an error it is of no more use.
type Head struct {
	log *log
	// replayer has the snapshot.
	replayer *replayer
	schema   *schema
	columns  []Column
	// restores has the commits that have been looked at, with nil for those that are none.
	restores map[int64]*restore
	// storeIsChecked is set once the store is known to keep to the condition of a put.
	storeIsChecked bool
}

// OpenHead fails for a table that needs more of a writer than is implemented.
func OpenHead(ctx context.Context, store storage.Store, root string, limits spill.Limits) (*Head, error) {
	h := &Head{log: &log{store: store, root: root, limits: limits}}
	return h, h.load(ctx)
}

func (h *Head) load(ctx context.Context) error {
	l, err := listLog(ctx, h.log.store, h.log.root, h.log.limits)
	if err != nil {
		return err
	}
	l.isForWriting = true
	*h = Head{log: l, replayer: l.newReplayer(), restores: map[int64]*restore{}, storeIsChecked: h.storeIsChecked}
	if !h.Exists() {
		return nil
	}
	if _, err := l.replay(ctx, l.latest, h.replayer); err != nil {
		return err
	}
	return h.describe()
}

// Refresh reads the commits that have come since. That takes no listing, which grows with the log, unless the table was replaced.
func (h *Head) Refresh(ctx context.Context) error {
	l := h.log
	last, isKnown := l.commits[l.latest]
	if !isKnown {
		return h.load(ctx)
	}
	if now, err := l.store.Stat(ctx, last.Name); err != nil || now.Version != last.Version {
		return h.load(ctx)
	}
	before := l.latest
	for {
		next, err := l.store.Stat(ctx, l.nameOf(l.latest+1, "json"))
		if errors.Is(err, fs.ErrNotExist) {
			break
		}
		if err != nil {
			return l.cannotOpen(l.nameOf(l.latest+1, "json"), err)
		}
		if err := l.readCommit(ctx, next, h.replayer); err != nil {
			return h.replayer.explain(err)
		}
		l.latest++
		l.commits[l.latest] = next
	}
	if l.latest == before {
		return nil
	}
	if _, err := h.replayer.finish(); err != nil {
		return err
	}
	return h.describe()
}

func (l *log) nameOf(version int64, suffix string) string {
	return path.Join(l.root, logFolder, fmt.Sprintf("%020d.%s", version, suffix))
}

// Exists reports whether the table has a commit.
func (h *Head) Exists() bool { return h.log.latest >= 0 }

// Version is -1 for a table that does not exist.
func (h *Head) Version() int64 { return h.log.latest }

// Columns are in the order of the schema.
func (h *Head) Columns() []Column { return h.columns }

// PartitionColumns are in the order of their folders.
func (h *Head) PartitionColumns() (names []string) {
	if h.Exists() {
		for _, f := range h.schema.partitions {
			names = append(names, f.Name)
		}
	}
	return names
}

// Files are in the order in which they were added.
func (h *Head) Files() []*File { return h.replayer.files }

// Property returns "" for one that is not set.
func (h *Head) Property(name string) string {
	if !h.Exists() {
		return ""
	}
	return h.replayer.metadata.Configuration[name]
}

// Reading says how some files are read.
type Reading struct {
	// Info names the columns. Those that the table lacks are NULL, and so are any others that are not Needed.
	Info source.Info
	// Needed has indexes in the Info's columns. Nil stands for all.
	Needed []int
	// NewTest, if set, picks the rows.
	NewTest source.NewTest
	Limits  spill.Limits
}

// Read returns the rows of some of the Files. The table must be closed.
func (h *Head) Read(files []*File, how Reading) source.Table {
	chosen := &schema{mapping: noMapping}
	for i, column := range how.Info.Columns {
		hasName := func(f parquet.Field) bool { return f.Name == column.Name }
		at := slices.IndexFunc(h.columns, func(own Column) bool { return own.Name == column.Name })
		if at < 0 || how.Needed != nil && !slices.Contains(how.Needed, i) {
			chosen.fields = append(chosen.fields, parquet.Field{Column: column})
			chosen.blank = append(chosen.blank, column.Name)
			continue
		}
		chosen.fields = append(chosen.fields, h.schema.fields[at])
		if slices.ContainsFunc(h.schema.partitions, hasName) {
			chosen.partitions = append(chosen.partitions, h.schema.fields[at])
		}
	}
	limited := *h.log
	limited.limits = how.Limits
	t := &Table{Table: folder.NewTable(how.Info, how.Limits), log: &limited, schema: chosen, newTest: how.NewTest}
	t.setFiles(files)
	return t.Table
}
