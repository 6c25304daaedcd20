// Package cluster is a table in an engine such as Trino as a target. It takes rows only from its own cluster, where they stay.
//
// One query classifies each key by the SQL form of the SCD policy, and counts and checks the changes.
// One statement carries them out. There is no lock and no transaction, so that statement checks them again.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// Target is a target.Target.
type Target struct {
	mapping.Target
	merger  engine.Merger
	dialect engine.Cluster
	// from is the table's name as SQL.
	from string
	// session runs the statements that read both tables. PlanMerge opens it like the source's,
	// so that the names in the source's query mean the same.
	session engine.Session
}

// Open connects and looks at the table.
func Open(ctx context.Context, registered engine.Engine, at address.Database, where string, info source.Info) (*Target, error) {
	if err := target.CheckName(at); err != nil {
		return nil, info.ErrorAt(0, err)
	}
	merger, err := registered.ConnectMerger(ctx, at)
	if err != nil {
		return nil, info.ErrorAt(0, err)
	}
	c := &Target{merger: merger, dialect: merger.Dialect().Abilities().Cluster}
	c.Target = mapping.Target{Info: info, Engine: c.dialect.Traits().Name, IsScoped: where != "", Session: merger, Storage: storage{merger}}
	c.Info.Layout = source.TypedLayout(0)
	c.Info.FirstLine = 1
	if err := c.describe(ctx, at, where, info); err != nil {
		merger.Close()
		return nil, err
	}
	return c, nil
}

func (c *Target) describe(ctx context.Context, at address.Database, where string, info source.Info) (err error) {
	c.Table, err = engine.Describe(ctx, c.merger, at, where, info)
	switch {
	case errors.Is(err, engine.ErrNoTable):
		c.Name, c.from, err = c.merger.QualifyName(ctx, at.CandidateNames()[0])
	case err != nil:
		return err
	default:
		c.Exists = true
		c.Name = c.Table.Name
		c.from = c.Table.From
		c.Columns = c.Table.Columns
		c.Info.Unread = c.Table.Info().Unread
		c.State, err = state.Load(ctx, c.merger, c.Name)
	}
	if err != nil {
		return info.ErrorAt(0, err)
	}
	return nil
}

// storage creates columns. The cluster itself converts the values, and PlanMerge checks them there.
type storage struct{ engine.Merger }

func (storage) Fit([]byte, *engine.Column, []byte) ([]byte, error) { return nil, errors.ErrUnsupported }

// Tables returns the target's one table.
func (c *Target) Tables() []*target.Table {
	return []*target.Table{{Target: &c.Target, History: c, Cluster: c}}
}

// Close ends its sessions.
func (c *Target) Close() {
	if c.session != nil {
		c.session.Close()
	}
	c.merger.Close()
}

// Reaches fulfils target.Cluster.
func (c *Target) Reaches(from *engine.Table) bool {
	return from.Session.Scope().Server == c.merger.Scope().Server
}

// PlanMerge fulfils target.Cluster.
func (c *Target) PlanMerge(ctx context.Context, mapped *mapping.Mapping, from *engine.Table) (tally plan.Tally, statements []string, err error) {
	m := &merge{Mapping: mapped, policy: mapped.Policy(), cluster: c, rows: from}
	if err := m.checkOptions(); err != nil {
		return tally, nil, m.Info.ErrorAt(0, err)
	}
	if c.session, err = c.merger.OpenSessionLike(ctx, from.Session); err != nil {
		return tally, nil, m.Info.ErrorAt(0, err)
	}
	if tally, err = m.count(ctx); err != nil {
		return tally, nil, err
	}
	return tally, m.statements(&tally), nil
}

// Commit stores the state first, so that no row is written without it.
func (c *Target) Commit(ctx context.Context, plans []*plan.Plan) (target.Receipt, error) {
	p := plans[0]
	if p == nil {
		return target.Receipt{}, nil
	}
	if c.State == nil || p.State.String() != c.State.String() {
		if err := p.State.Merge(ctx, c.merger, c.Name, p.Now.Format(time.RFC3339)); err != nil {
			return target.Receipt{}, err
		}
	}
	return target.Receipt{}, engine.ExecAll(ctx, c.session, p.Statements...)
}

// Newest fulfils target.History.
func (c *Target) Newest(ctx context.Context, m *mapping.Mapping) (newest time.Time, err error) {
	if err := checkTimeColumns(m); err != nil || !c.Exists {
		return newest, err
	}
	from := &m.Columns[m.From].Column
	to := &m.Columns[m.To].Column
	began := "MAX(" + c.dialect.Quote(from.Name) + ")"
	ended := "MAX(" + c.dialect.Quote(to.Name) + ") FILTER (WHERE NOT " + m.Settings.History.IsCurrent(c.dialect, "") + ")"
	query := fmt.Sprintf("SELECT %s, %s FROM %s",
		c.dialect.Canonical(engine.Operand{Column: from, SQL: began}, from, from.Kind),
		c.dialect.Canonical(engine.Operand{Column: to, SQL: ended}, to, to.Kind), c.from)
	return target.LatestOf(ctx, c.merger, query)
}

func checkTimeColumns(m *mapping.Mapping) error {
	for _, column := range m.EngineColumns(m.TimeColumns()) {
		if value.Family(column.Kind) != table.Timestamp {
			return fmt.Errorf("its column %q is to hold times, but is %s; make it a date or a timestamp", column.Name, column.Declared)
		}
	}
	return nil
}
