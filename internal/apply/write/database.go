package write

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
)

// database is a table in a database as a target.
type database struct {
	layout.Found
	writer  engine.Writer
	dialect engine.Dialect
	// from is the table's name as SQL.
	from   string
	dryRun bool
	// stages counts those of a connection that several tables share.
	stages *int
	// tiedTo names the tables that are written in one transaction with it, itself among them.
	tiedTo []address.TableName
	// inserter is set once the run's steps are made.
	inserter *inserter
	// takesNoStandIn names a unique column whose values could not be parked.
	takesNoStandIn string
	// cascadesToItself is set once its deletes are known to reach its own rows, and cascadesToKept if some of those are to stay.
	cascadesToItself, cascadesToKept bool
}

// CheckTargetName fails for an address that cannot be written to.
func CheckTargetName(at address.Database) error {
	if at.Table == "" {
		return errors.New("a target must be a table; name one after a #, as in #customers")
	}
	if name := at.Readings()[0].Name; slices.Contains(ownTables, strings.ToLower(name)) {
		return fmt.Errorf("rowdrift needs the name %s for a table of its own; choose another", name)
	}
	return nil
}

// OpenDatabase connects, waits for the lock, and only then looks at the table.
func OpenDatabase(ctx context.Context, registered engine.Engine, at address.Database, where string, info source.Info, dryRun bool) (Target, error) {
	if err := CheckTargetName(at); err != nil {
		return nil, info.ErrorAt(0, err)
	}
	writer, err := registered.ConnectWriter(ctx, at, dryRun)
	if err != nil {
		return nil, info.ErrorAt(0, err)
	}
	d, err := describeTarget(ctx, writer, at, where, info, dryRun)
	if err != nil {
		writer.Close()
		return nil, err
	}
	return d, nil
}

func describeTarget(ctx context.Context, writer engine.Writer, at address.Database, where string, info source.Info, dryRun bool) (_ *database, err error) {
	traits := writer.Dialect().Traits()
	d := &database{writer: writer, dialect: writer.Dialect(), dryRun: dryRun, Found: layout.Found{
		Info: info, Engine: traits.Name, IsScoped: where != "", LongestName: traits.LongestName, Syntax: traits.Syntax,
		Session: writer,
	}}
	d.Info.Layout = source.TypedLayout(0)
	d.Info.FirstLine = 1
	d.Info.Layout.NullIsEmpty = traits.EmptyIsNull
	if d.Table, err = engine.Describe(ctx, writer, at, where, info); err == nil || errors.Is(err, engine.ErrNoTable) {
		if err = d.look(ctx, at); err != nil {
			err = info.ErrorAt(0, err)
		}
	}
	return d, err
}

func (d *database) look(ctx context.Context, at address.Database) (err error) {
	if d.Table == nil {
		d.Name, err = d.writer.QualifyName(ctx, at.Readings()[0])
		d.from = d.dialect.Quote(d.Name.Name)
		if !d.dialect.Traits().Embedded {
			d.from = d.dialect.Quote(d.Name.Schema) + "." + d.from
		}
		return err
	}
	d.Exists = true
	d.Name = d.Table.Name
	d.from = d.Table.From
	d.Info.Unread = d.Table.Info().Unread
	if !d.dryRun {
		if err := d.writer.LockTable(ctx, d.Table); err != nil {
			return err
		}
	}
	d.State, err = state.Load(ctx, d.writer, d.Name)
	if d.State != nil {
		d.State.Describe(d.Table)
	}
	d.Columns = d.Table.Columns
	d.Key = d.Table.Key
	return err
}

func (d *database) Describe() *layout.Found { return &d.Found }

func (d *database) Close() { d.writer.Close() }

func (d *database) ColumnsFor(origins []engine.Origin) []engine.Column {
	return d.writer.ColumnsFor(origins)
}

func (d *database) Fit(dst []byte, column *engine.Column, text []byte) ([]byte, error) {
	return d.writer.Fit(dst, column, text)
}

// operand refers to a column after a prefix.
func (d *database) operand(prefix string, column *engine.Column) engine.Operand {
	return engine.Operand{Column: column, SQL: prefix + d.dialect.Quote(column.Name)}
}
