package pushdown

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/stream"
)

// maxColumns keeps a result with both sides' columns within every engine's limit.
const maxColumns = 500

// Together returns a session that sees both tables as their own sessions do, or fails with Unable.
func (c *Comparison) Together() (engine.Session, error) {
	older := c.tables[equality.Old]
	newer := c.tables[equality.New]
	dependsOnDatabase := mayNameObjects
	if older.Session.Dialect().Abilities().Cluster != nil {
		dependsOnDatabase = engine.HasSubquery
	}
	portable := func(t *engine.Table) bool { return t.Name.Name != "" && !dependsOnDatabase(t.Where) }
	oldScope := older.Session.Scope()
	newScope := newer.Session.Scope()
	switch {
	case oldScope.Server != newScope.Server:
		return nil, Unable("no one connection reaches both tables")
	case max(len(older.Columns), len(newer.Columns)) > maxColumns:
		return nil, Unable(fmt.Sprintf("a table has more than %d columns", maxColumns))
	case oldScope.Database == newScope.Database || portable(newer):
		return older.Session, nil
	case portable(older):
		return newer.Session, nil
	}
	return nil, Unable("the tables are in two databases, in each of which the queries or --where may mean something else")
}

// mayNameObjects reports whether a condition has a subquery or a call, whose names
// the session's own database would resolve.
func mayNameObjects(condition string) bool {
	grouping := regexp.MustCompile(`(?i)(^|[-+*/%=<>,]|\b(in|and|or|not)\b)[\s(]*`)
	return regexp.MustCompile(`(?i)\(|\b(select|table)\b`).MatchString(grouping.ReplaceAllString(condition, " "))
}

// together returns a strategy that runs statements in a session that sees both tables. Each result row has, for the
// old side and then the new, a count and the Output of that side's columns. The count is how often the suspect row
// occurs in that table, or NULL if it does not. sample, if set, is for checkJoinSample.
func (c *Comparison) together(name string, session engine.Session, sample string, statements []string, findsRepeats bool) Strategy {
	checksKeys := !findsRepeats || c.KeysNeedReading()
	run := func(ctx context.Context, sink stream.Sink) error {
		if err := c.lockBoth(ctx, session); err != nil {
			return err
		}
		if sample != "" {
			if err := c.checkJoinSample(ctx, session, sample); err != nil {
				return err
			}
		}
		if checksKeys {
			if err := c.checkKeys(ctx); err != nil {
				return err
			}
		}
		count, err := engine.One(ctx, session, c.countSQL(), 1)
		if err != nil {
			return c.tables[equality.Old].Info().ErrorAt(0, err)
		}
		// The local comparison reads all old rows first, so the new ones wait here.
		waiting := c.options.Limits.NewList()
		defer waiting.Close()
		return c.finish(ctx, [2]source.Produce{
			func(ctx context.Context, emit func([]byte) error) error {
				_, err := c.readBoth(ctx, session, statements, [2]func([]byte) error{emit, waiting.Add})
				return err
			},
			waiting.Each,
		}, engine.Number(count[0]), sink)
	}
	var checks []string
	if sample != "" {
		checks = []string{sample}
	}
	if checksKeys {
		checks = append(checks, c.keyStatements()...)
	}
	return c.orLocal(name, slices.Concat(checks, []string{c.countSQL()}, statements), run)
}

// lockBoth makes the shared session lock the table that another session opened. It fails with errReadAll if that
// table was rebuilt meanwhile, since only its own session still sees it as it was.
func (c *Comparison) lockBoth(ctx context.Context, session engine.Session) error {
	for _, t := range c.tables {
		if t.Session == session {
			continue
		}
		if err := t.LockForRead(ctx, session); errors.Is(err, engine.ErrRebuilt) {
			return errReadAll
		} else if err != nil {
			return t.Info().ErrorAt(0, err)
		}
	}
	return nil
}

// readBoth runs the statements, passes each side's suspect rows to emit, and returns how many rows each side has in
// the results. A negative count in a result stands for that many rows that are not suspect.
func (c *Comparison) readBoth(ctx context.Context, session engine.Session, statements []string, emit [2]func([]byte) error) (rows [2]int64, err error) {
	var columns []*engine.Column
	var starts [2]int
	for _, side := range sides {
		starts[side] = len(columns)
		columns = append(columns, nil)
		for i := range c.tables[side].Columns {
			columns = append(columns, &c.tables[side].Columns[i])
		}
	}
	layout := source.TypedLayout(len(columns))
	cells := record.New(&layout)
	for _, statement := range statements {
		err := session.Query(ctx, statement, columns, func(both []byte) (err error) {
			cells.Load(both)
			for side, start := range starts {
				text, _ := cells.Cell(start)
				times := 0
				if len(text) > 0 && err == nil {
					times, err = strconv.Atoi(string(text))
				}
				rows[side] += int64(max(times, -times))
				for ; times > 0 && err == nil; times-- {
					err = emit[side](cells.Fields(start+1, start+1+len(c.tables[side].Columns)))
				}
			}
			return err
		})
		if err != nil {
			return rows, c.nameBothTables(err)
		}
	}
	return rows, nil
}

// nameBothTables adds the new table's name to a server's error, which may be due to either table. The caller adds
// the old one's.
func (c *Comparison) nameBothTables(err error) error {
	if _, fromServer := errors.AsType[*engine.ServerError](err); fromServer {
		newer := c.tables[equality.New].Info()
		return fmt.Errorf("read together with %s (%s): %w", newer.Name, newer.Side, err)
	}
	return err
}
