package database

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/target"
)

// readBack fails if the table does not hold the rows that it was sent. It looks only where
// something in the table may have changed them, and passes over the columns in --ignore.
//
// The rows go into a stage of the same types and are read back from there too, so that
// a value which the server merely respells is no difference.
func (d *tableWrite) readBack(ctx context.Context, r *plan.Plan) error {
	mayRewrite, err := d.mayRewrite(ctx, r)
	if err != nil || !mayRewrite {
		return err
	}
	sent, err := d.sentRows(ctx, r)
	if err != nil {
		sent.Close()
		return err
	}
	defer sent.Close()
	if sent.Counts[plan.Update] > 0 {
		check := rowCheck{lockedTable: d.lockedTable, run: r, sent: sent}
		if err := check.compare(ctx); err != nil {
			return err
		}
	}
	return d.checkGone(ctx, r)
}

func (d *lockedTable) mayRewrite(ctx context.Context, r *plan.Plan) (bool, error) {
	if !d.Exists || r.Actions.Changes() == 0 {
		return false, nil
	}
	if r.Cascades.ToItself {
		return true, nil
	}
	inspector := d.writer.WriteAbilities().TriggerInspector
	if inspector == nil {
		return true, nil
	}
	return inspector.MayRewrite(ctx, d.Table)
}

// sentRows returns every row that was updated or inserted, as an update. It must be closed.
func (d *tableWrite) sentRows(ctx context.Context, r *plan.Plan) (*plan.Actions, error) {
	sent := plan.NewActions(r.Run.Limits.TempDir)
	cells := record.New(&r.Info.Layout)
	row := make([]mapping.Cell, len(r.Columns))
	var encoded []byte
	add := func(raw []byte) error {
		cells.Load(raw)
		mapping.ReadRow(row, cells)
		encoded = plan.AppendAction(encoded[:0], plan.Update, r.NullsOf(row), raw)
		return sent.Add(encoded, true)
	}
	err := r.Actions.Each(ctx, r.Actions.Whole(plan.Update), func(_ int64, a plan.Action) error { return add(a.Row) })
	for _, op := range []plan.Operation{plan.Insert, plan.Reopen} {
		if err == nil && r.Actions.Counts[op] > 0 {
			err = d.inserter.rows(r.Actions.Whole(op))(ctx, add)
		}
	}
	return sent, err
}

// checkGone fails if a row that was deleted is there again.
func (d *lockedTable) checkGone(ctx context.Context, r *plan.Plan) error {
	if r.Actions.Counts[plan.Remove] == 0 {
		return nil
	}
	key, err := d.findStaged(ctx, r, target.GoneStage, plan.Remove)
	if err != nil || key == "" {
		return err
	}
	return fmt.Errorf("%s: its row is still there after it was deleted, as when a trigger puts it back; %s", key, d.remedyTriggers())
}

func (d *lockedTable) remedyTriggers() string {
	if d.Syntax.WithoutTriggers == "" {
		return "do without the trigger"
	}
	return "add ?" + d.Syntax.WithoutTriggers + " to the target's address, which turns off triggers and foreign keys for the run"
}

// rowCheck compares the rows that were sent with those of their keys in the table.
type rowCheck struct {
	*lockedTable
	run  *plan.Plan
	sent *plan.Actions
	// places are the columns that are compared, and staged is the table that has them.
	places []int
	staged string
}

func (c *rowCheck) compare(ctx context.Context) (err error) {
	l := c.run.Mapping
	managed := l.Settings.Managed()
	c.places = slices.DeleteFunc(l.All(), func(place int) bool {
		own := &l.Columns[place]
		return !own.Compared && !slices.Contains(managed, own.Name)
	})
	if c.staged, err = c.stage(ctx, l, c.sent, target.SentStage, plan.Update, c.places); err != nil {
		return err
	}
	// A query returns each column twice, and PostgreSQL allows it 1,664.
	const mostColumns = 800
	staged := c.places
	for start := 0; start == 0 || start < len(staged); start += mostColumns {
		c.places = staged[start:min(start+mostColumns, len(staged))]
		if err := c.comparePlaces(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *rowCheck) comparePlaces(ctx context.Context) error {
	l := c.run.Mapping
	// A key of a history has many rows, of which one has to be as sent.
	narrowing := "1 = 1"
	if l.From != mapping.None {
		from := &l.Columns[l.From].Column
		narrowing = c.operand("t.", from).SQL + " = " + c.operand("s.", from).SQL
		narrowing = "(" + narrowing + " OR " + c.operand("s.", from).SQL + " IS NULL)"
	}
	isStored := make([]bool, c.sent.Counts[plan.Update])
	err := c.eachPair(ctx, narrowing, func(number int64, stored, sent []mapping.Cell) {
		isStored[number] = isStored[number] || len(differing(stored, sent)) == 0
	})
	if culprit := slices.Index(isStored, false); err == nil && culprit >= 0 {
		return c.explain(ctx, int64(culprit))
	}
	return err
}

// eachPair visits each sent row with each row of its key that meets a condition.
func (c *rowCheck) eachPair(ctx context.Context, condition string, visit func(number int64, stored, sent []mapping.Cell)) error {
	l := c.run.Mapping
	list := []string{c.operand("s.", numberColumn).SQL}
	columns := []*engine.Column{nil}
	for _, prefix := range []string{"t.", "s."} {
		for _, column := range l.Described(c.places) {
			list = append(list, c.dialect.Output(c.operand(prefix, column)))
			columns = append(columns, column)
		}
	}
	spelling := source.TypedLayout(len(list))
	raw := record.New(&spelling)
	cells := make([]mapping.Cell, len(list))
	for _, nulls := range slices.Sorted(maps.Keys(c.sent.Nulls)) {
		query := fmt.Sprintf("SELECT %s FROM %s s JOIN %s t ON %s WHERE %s", strings.Join(list, ", "), c.staged, c.from, c.match(l, "t.", nulls), condition)
		err := c.writer.Query(ctx, query, columns, func(row []byte) error {
			raw.Load(row)
			mapping.ReadRow(cells, raw)
			visit(cells[0].Number(&mapping.PlainColumn), cells[1:1+len(c.places)], cells[1+len(c.places):])
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func differing(stored, sent []mapping.Cell) (indexes []int) {
	for i := range stored {
		if stored[i].Set != sent[i].Set || !bytes.Equal(stored[i].Text, sent[i].Text) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// explain names a column in which the row of some number differs from the likeliest row of its key.
func (c *rowCheck) explain(ctx context.Context, number int64) error {
	l := c.run.Mapping
	problem := errors.New("its row is not there after it was written, as when a trigger drops it or changes its key; " + c.remedyTriggers())
	fewest := len(c.places) + 1
	err := c.eachPair(ctx, fmt.Sprintf("%s = %d", c.operand("s.", numberColumn).SQL, number), func(_ int64, stored, sent []mapping.Cell) {
		indexes := differing(stored, sent)
		if len(indexes) == 0 || len(indexes) >= fewest {
			return
		}
		fewest = len(indexes)
		i := indexes[0]
		own := &l.Columns[c.places[i]]
		remedy := c.remedyTriggers()
		if own.Compared {
			remedy = "leave the column to the target with --ignore, or " + remedy
		}
		problem = fmt.Errorf("column %q holds %s after %s was written, as when a trigger changes it; %s", own.Name, stored[i].Show(&own.Column), sent[i].Show(&own.Column), remedy)
	})
	if err != nil {
		return err
	}
	key, err := keyAt(ctx, l, c.sent, plan.Update, number)
	if err != nil {
		return err
	}
	return fmt.Errorf("%s: %w", key, problem)
}
