// Package cluster states the SCD policies as SQL, for a source and a target whose rows stay in one cluster.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/apply/decide"
	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// Target is a target that takes rows only from its own cluster, where they stay.
// One query counts and checks the changes, and one statement carries them out.
type Target struct {
	layout.Found
	merger  engine.Merger
	dialect engine.Cluster
	// from is the table's name as SQL.
	from string
	// surveyed is the latest sync.
	surveyed *merge
}

// Open connects and looks at the table. There is no lock to wait for.
func Open(ctx context.Context, registered engine.Engine, at address.Database, where string, info source.Info) (write.Target, error) {
	if err := write.CheckTargetName(at); err != nil {
		return nil, info.ErrorAt(0, err)
	}
	merger, err := registered.ConnectMerger(ctx, at)
	if err != nil {
		return nil, info.ErrorAt(0, err)
	}
	c := &Target{merger: merger, dialect: merger.Dialect().Abilities().Cluster}
	c.Found = layout.Found{Info: info, Engine: c.dialect.Traits().Name, IsScoped: where != "", Session: merger}
	c.Info.Layout = source.TypedLayout(0)
	c.Info.FirstLine = 1
	if c.Table, err = engine.Describe(ctx, merger, at, where, info); err == nil || errors.Is(err, engine.ErrNoTable) {
		if err = c.look(ctx, at); err != nil {
			err = info.ErrorAt(0, err)
		}
	}
	if err != nil {
		merger.Close()
		return nil, err
	}
	return c, nil
}

func (c *Target) look(ctx context.Context, at address.Database) (err error) {
	if c.Table == nil {
		c.Name, c.from, err = c.merger.QualifyName(ctx, at.Readings()[0])
		return err
	}
	c.Exists = true
	c.Name = c.Table.Name
	c.from = c.Table.From
	c.Columns = c.Table.Columns
	c.Info.Unread = c.Table.Info().Unread
	c.State, err = state.Load(ctx, c.merger, c.Name)
	return err
}

// RefuseRows fails for a target that cannot be sent rows, and so takes only a Sync that compares.
func RefuseRows(target write.Target) error {
	if c, ok := target.(*Target); ok {
		return c.Info.ErrorAt(0, c.refusal())
	}
	return nil
}

func (c *Target) refusal() error {
	return fmt.Errorf("a table in %s is written only by a sync --by diff from the same cluster, with the same user, host and options in both addresses; "+
		"make the source a catalog of that cluster, or run the script that diff --format sql writes", c.Engine)
}

// Describe returns the table as it was found.
func (c *Target) Describe() *layout.Found { return &c.Found }

// Close ends its sessions.
func (c *Target) Close() {
	if c.surveyed != nil {
		c.surveyed.session.Close()
	}
	c.merger.Close()
}

// ColumnsFor is engine.Merger's.
func (c *Target) ColumnsFor(origins []engine.Origin) []engine.Column {
	return c.merger.ColumnsFor(origins)
}

// Fit fails, since no value passes through here.
func (c *Target) Fit([]byte, *engine.Column, []byte) ([]byte, error) { return nil, c.refusal() }

// Read fails, since the rows stay in the cluster.
func (c *Target) Read(context.Context, *layout.Layout, write.Selection) (source.Table, error) {
	return nil, RefuseRows(c)
}

// Write carries out what Survey found.
func (c *Target) Write(ctx context.Context, d *decide.Decisions) error {
	if c.surveyed == nil || c.surveyed.Decisions != d {
		return c.refusal()
	}
	return c.surveyed.carryOut(ctx, d.Total())
}

// Newest returns the latest time at which a version began or ended.
func (c *Target) Newest(ctx context.Context, l *layout.Layout) (newest time.Time, err error) {
	if err := checkTimeColumns(l); err != nil || !c.Exists {
		return newest, err
	}
	from := &l.Columns[l.From].Column
	to := &l.Columns[l.To].Column
	times, err := engine.One(ctx, c.merger, fmt.Sprintf("SELECT %s, %s FROM %s",
		c.dialect.Canonical(engine.Operand{Column: from, SQL: "MAX(" + c.dialect.Quote(from.Name) + ")"}, from, from.Kind),
		c.dialect.Canonical(engine.Operand{Column: to, SQL: "MAX(" + c.dialect.Quote(to.Name) + ") FILTER (WHERE NOT " + l.Settings.History.IsCurrent(c.dialect, "") + ")"}, to, to.Kind),
		c.from), 2)
	for _, text := range times {
		at, _ := value.ParseTime([]byte(text))
		newest = layout.Later(newest, at)
	}
	return newest, err
}

func checkTimeColumns(l *layout.Layout) error {
	for _, own := range l.Described(l.TimeColumns()) {
		if value.Family(own.Kind) != table.Timestamp {
			return fmt.Errorf("its column %q is to hold times, but is %s; make it a date or a timestamp", own.Name, own.Declared)
		}
	}
	return nil
}

// Reach returns the source as a table of this cluster, or fails.
func (c *Target) Reach(from source.Table, options *layout.Options) (*engine.Table, error) {
	rows, ok := from.(*engine.Table)
	if !ok || rows.Session.Scope().Server != c.merger.Scope().Server || options.Capture != (state.Capture{}) {
		return nil, RefuseRows(c)
	}
	return rows, nil
}

// Survey counts and checks the changes from such a table, for Write to carry out.
func (c *Target) Survey(ctx context.Context, d *decide.Decisions, rows *engine.Table) (err error) {
	m := &merge{Decisions: d, cluster: c, rows: rows}
	if err := m.checkOptions(); err != nil {
		return d.Info.ErrorAt(0, err)
	}
	// The source's query must find its tables by the names that it has for them.
	if m.session, err = c.merger.OpenSessionLike(ctx, rows.Session); err != nil {
		return d.Info.ErrorAt(0, err)
	}
	c.surveyed = m
	found, err := m.survey(ctx)
	if err != nil {
		return err
	}
	d.Count(&found)
	// The source may change before the MERGE reads it, so that is told the most deletes that the guard allows.
	m.mostDeletes = max(found.Deleted, int64(sort.Search(int(found.Live)+1, func(deleted int) bool {
		return d.GuardDeletes(decide.Tally{Deleted: int64(deleted), Unchanged: found.Live - int64(deleted), Live: found.Live}) != nil
	})-1))
	return nil
}

// carryOut stores the state first, so that no row is written without it.
func (m *merge) carryOut(ctx context.Context, found decide.Tally) error {
	c := m.cluster
	if m.Stored == nil || m.Settings.String() != m.Stored.String() {
		if err := m.Settings.Merge(ctx, c.merger, c.Name, m.Now.Format(time.RFC3339)); err != nil {
			return err
		}
	}
	if !c.Exists {
		return m.session.Exec(ctx, m.createSQL())
	}
	var statements []string
	missing := m.Described(slices.DeleteFunc(m.All(), func(place int) bool { return !m.Columns[place].Missing }))
	for _, definition := range engine.Definitions(c.dialect, missing) {
		statements = append(statements, c.dialect.Traits().AddColumn(c.from, definition))
	}
	if found.Inserted+found.Updated+found.Deleted > 0 {
		statements = append(statements, m.mergeSQL(m.Deletes != layout.IgnoreDeletes && m.mostDeletes < found.Live))
	}
	return engine.ExecAll(ctx, m.session, statements...)
}
