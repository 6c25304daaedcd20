package observed

import (
	"context"
	"fmt"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/state"
)

// Table is the Shelf of a target in a database: its rows in rowdrift_observed.
type Table struct {
	Session engine.Session
	Target  address.TableName
}

// Name fulfils Shelf.
func (Table) Name() string { return string(state.ObservedTable) }

func (t Table) from() string { return state.ObservedTable.Beside(t.Session.Dialect(), t.Target) }

func (t Table) ofTarget() string { return "target = " + t.Session.Dialect().Text(t.Target.Name) }

// Create makes the table, unless it exists. It may commit.
func (t Table) Create(ctx context.Context, writer engine.Writer) error {
	name, document := state.OwnTypes(t.Session.Dialect())
	definitions := []string{
		"target " + name + " NOT NULL", "run_number DECIMAL(19) NOT NULL", "part INTEGER NOT NULL", "version INTEGER NOT NULL",
		"latest DECIMAL(19) NOT NULL", "contents " + document + " NOT NULL", "PRIMARY KEY (target, run_number, part)",
	}
	err := state.ObservedTable.Create(ctx, writer, t.Target, definitions)
	if err != nil && !engine.IsTransient(err) {
		return fmt.Errorf("a history needs the table %s beside it: %w; have it made by CREATE TABLE %s (%s), and be granted SELECT, INSERT and DELETE on it",
			state.ObservedTable, err, t.from(), strings.Join(definitions, ", "))
	}
	return err
}

// DropAfter deletes the rows of any runs after the last, which are left over from a table or a state that is gone.
func (t Table) DropAfter(ctx context.Context, lastRun int64) error {
	leftovers := fmt.Sprintf("%s WHERE %s AND run_number > %d", t.from(), t.ofTarget(), lastRun)
	// A delete that finds no row would lock a gap, on which runs for two targets can deadlock.
	count, err := engine.Count(ctx, t.Session, "SELECT COUNT(*) FROM "+leftovers)
	if err != nil || count == 0 {
		return err
	}
	return t.Session.Exec(ctx, "DELETE FROM "+leftovers)
}

// Put fulfils Shelf.
func (t Table) Put(ctx context.Context, part *Part) error {
	dialect := t.Session.Dialect()
	return t.Session.Exec(ctx, fmt.Sprintf("INSERT INTO %s (target, run_number, part, version, latest, contents) VALUES (%s, %d, %d, %d, %d, %s)",
		t.from(), dialect.Text(t.Target.Name), part.Run, part.Number, part.Version, part.Latest, dialect.Text(part.Contents)))
}

// Each fulfils Shelf. It fills only a part's Run, Version and Contents.
func (t Table) Each(ctx context.Context, filter Filter, visit func(*Part) error) error {
	if found, err := state.ObservedTable.Exists(ctx, t.Session, t.Target); err != nil || !found {
		return err
	}
	parts := "part = 0"
	if filter.OfNotes {
		parts = "part > 0"
	}
	query := fmt.Sprintf("SELECT run_number, version, contents FROM %s WHERE %s AND run_number <= %d AND %s AND latest >= %d ORDER BY run_number, part",
		t.from(), t.ofTarget(), filter.LastRun, parts, filter.Since)
	return engine.Each(ctx, t.Session, query, 3, func(cells []string) error {
		return visit(&Part{Run: engine.Number(cells[0]), Version: engine.Number(cells[1]), Contents: cells[2]})
	})
}

// NotesToDelete returns a statement that deletes all the notes, or "" if there are none.
func (t Table) NotesToDelete(ctx context.Context) (string, error) {
	if found, err := state.ObservedTable.Exists(ctx, t.Session, t.Target); err != nil || !found {
		return "", err
	}
	notes := t.from() + " WHERE " + t.ofTarget() + " AND part > 0"
	count, err := engine.Count(ctx, t.Session, "SELECT COUNT(*) FROM "+notes)
	if count == 0 {
		return "", err
	}
	return "DELETE FROM " + notes, err
}
