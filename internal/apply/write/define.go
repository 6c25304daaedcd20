package write

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/apply/decide"
	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/state"
)

func (d *database) Write(ctx context.Context, r *decide.Decisions) error {
	if !r.ChangesTarget() {
		return nil
	}
	closing, err := d.prepare(ctx, r)
	if err != nil {
		return err
	}
	if err := d.carryOut(ctx, r); err != nil {
		return err
	}
	if err := d.complete(ctx, r, closing); err != nil {
		return err
	}
	// From here on a cancellation could only hide whether the run took effect.
	return d.writer.Commit(context.WithoutCancel(ctx))
}

// prepare does all that comes before the rows, which may commit. It returns statements for complete.
func (d *database) prepare(ctx context.Context, r *decide.Decisions) (closing []string, err error) {
	if d.State == nil {
		if err := state.Create(ctx, d.writer, d.Name); err != nil {
			return nil, err
		}
	}
	if r.LacksColumns() {
		if closing, err = d.define(ctx, r); err != nil {
			return nil, err
		}
	}
	if r.Actions.Counts[decide.Update] == 0 {
		return closing, nil
	}
	restoring, err := d.overrideIdentities(ctx, r)
	return append(closing, restoring...), err
}

// overrideIdentities lets the updates set the identity columns that they change.
func (d *database) overrideIdentities(ctx context.Context, r *decide.Decisions) (restoring []string, err error) {
	overrider := d.writer.WriteAbilities().IdentityOverrider
	for i := range r.Columns {
		own := &r.Columns[i]
		if !own.IdentityAlways || !own.Touched.Load() || overrider == nil {
			continue
		}
		restore, err := overrider.OverrideIdentity(ctx, d.from, &own.Column)
		if err != nil {
			return nil, fmt.Errorf("column %q is GENERATED ALWAYS, which has to be lifted to update it: %w", own.Name, err)
		}
		restoring = append(restoring, restore)
	}
	return restoring, nil
}

// complete does all that comes between the rows and the commit.
func (d *database) complete(ctx context.Context, r *decide.Decisions, closing []string) error {
	if err := engine.ExecAll(ctx, d.writer, closing...); err != nil {
		return err
	}
	if err := d.readBack(ctx, r); err != nil {
		return err
	}
	if captured := &r.Settings.Capture; captured.By == state.ByLog {
		var err error
		if captured.HasRows, err = d.hasRows(ctx); err != nil {
			return err
		}
	}
	sum := r.Total()
	r.Settings.Last = state.Counts{Inserted: sum.Inserted, Updated: sum.Updated, Deleted: sum.Deleted}
	return r.Settings.Save(ctx, d.writer, d.Name, r.Now.Format(time.RFC3339))
}

// define creates the table or adds its missing columns. It returns the indexes
// that are built faster after the rows are in.
func (d *database) define(ctx context.Context, r *decide.Decisions) (indexes []string, err error) {
	commits := d.dialect.Traits().DDLCommits
	if commits {
		// Should the run die after this, the next must know what the columns are for.
		early := r.Settings
		early.Applied = ""
		early.Capture = Stored(d).Capture.Void()
		early.Last = state.Counts{}
		early.Windows = Stored(d).Windows
		early.Inputs = Stored(d).Inputs
		if d.Exists {
			early.Hash.Version = 0
		}
		if err := early.Save(ctx, d.writer, d.Name, r.Now.Format(time.RFC3339)); err != nil {
			return nil, err
		}
	}
	missing := r.Described(slices.DeleteFunc(r.All(), func(place int) bool { return !r.Columns[place].Missing }))
	definitions := engine.Definitions(d.dialect, missing)
	if d.Exists {
		for _, definition := range definitions {
			if err := d.writer.Alter(ctx, d.from, d.Syntax.AddColumn(d.from, definition)); err != nil {
				return nil, err
			}
		}
		return nil, nil
	}
	for _, place := range []int{r.From, r.Current, r.Version, r.Surrogate} {
		if place != layout.None {
			definitions[place] += " NOT NULL"
		}
	}
	primary, unique := constraints(r)
	list := func(places []int) string {
		return "(" + strings.Join(engine.Quoted(d.dialect, r.Described(places)), ", ") + ")"
	}
	if primary != nil {
		definitions = append(definitions, "PRIMARY KEY "+list(primary))
	}
	switch {
	case unique == nil:
	case commits:
		definitions = append(definitions, "UNIQUE "+list(unique))
	default:
		// The name must be new in the schema, also after a table of this name was renamed.
		name := sha256.Sum256([]byte(d.from + r.Now.String()))
		indexes = []string{fmt.Sprintf("CREATE UNIQUE INDEX rowdrift_key_%x ON %s %s", name[:6], d.from, list(unique))}
	}
	return indexes, d.writer.Exec(ctx, d.writer.CreateTableSQL(d.from, definitions))
}

// constraints returns a new table's primary key and unique index, either of which
// may be nil. Only a key that is primary in the source is sure never to be NULL.
func constraints(r *decide.Decisions) (primary, unique []int) {
	unique = r.Key
	if r.Settings.SCD == 2 {
		unique = append(slices.Clone(r.Key), r.Version)
	}
	switch {
	case r.Surrogate != layout.None:
		return []int{r.Surrogate}, unique
	case r.KeyIsPrimary && len(r.Actions.Nulls) <= 1 && (len(r.Actions.Nulls) == 0 || r.Actions.Nulls[0]):
		return unique, nil
	}
	return nil, unique
}
