package database

import (
	"context"
	"errors"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
)

// lockedTable is one of a target's tables.
type lockedTable struct {
	mapping.Target
	writer  engine.Writer
	dialect engine.Dialect
	// from is the table's name as SQL.
	from   string
	dryRun bool
	// stages, if set, numbers the staging tables, since the connection needs several of a kind.
	stages *int
	// tiedTo names the tables that are written in one transaction with it, itself among them.
	tiedTo []address.TableName
}

func describe(ctx context.Context, writer engine.Writer, location Location, request Request) (*lockedTable, error) {
	traits := writer.Dialect().Traits()
	d := &lockedTable{writer: writer, dialect: writer.Dialect(), dryRun: request.DryRun, Target: mapping.Target{
		Info: location.Info, Engine: traits.Name, IsScoped: location.Where != "", LongestName: traits.LongestName, Syntax: traits.Syntax,
		Session: writer, Storage: writer,
	}}
	d.Info.Layout = source.TypedLayout(0)
	d.Info.FirstLine = 1
	d.Info.Layout.NullIsEmpty = traits.EmptyIsNull
	found, err := engine.Describe(ctx, writer, location.At, location.Where, location.Info)
	switch {
	case errors.Is(err, engine.ErrNoTable):
		err = d.describeMissing(ctx, location.name())
	case err != nil:
		return nil, err
	default:
		err = d.describeExisting(ctx, found)
	}
	if err != nil {
		return nil, location.Info.ErrorAt(0, err)
	}
	return d, nil
}

func (d *lockedTable) describeMissing(ctx context.Context, name address.TableName) (err error) {
	d.Name, err = d.writer.QualifyName(ctx, name)
	d.from = d.dialect.Quote(d.Name.Name)
	if !d.dialect.Traits().Embedded {
		d.from = d.dialect.Quote(d.Name.Schema) + "." + d.from
	}
	return err
}

func (d *lockedTable) describeExisting(ctx context.Context, found *engine.Table) (err error) {
	d.Table = found
	d.Exists = true
	d.Name = found.Name
	d.from = found.From
	d.Info.Unread = found.Info().Unread
	if !d.dryRun {
		if err := d.writer.LockTable(ctx, found); err != nil {
			return err
		}
	}
	if d.State, err = state.Load(ctx, d.writer, d.Name); err != nil {
		return err
	}
	if d.State != nil {
		d.State.Describe(found)
	}
	d.Columns = found.Columns
	d.Key = found.Key
	return nil
}

func (d *lockedTable) Writer() engine.Writer { return d.writer }

// operand refers to a column after a prefix.
func (d *lockedTable) operand(prefix string, column *engine.Column) engine.Operand {
	return engine.Operand{Column: column, SQL: prefix + d.dialect.Quote(column.Name)}
}
