package database

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
)

// lockedTable is one of a target's tables.
type lockedTable struct {
	mapping.Target
	location Location
	writer   engine.Writer
	dialect  engine.Dialect
	// from is the table's name as SQL.
	from   string
	dryRun bool
	// stages, if set, counts the session's staging tables. Each gets its number as a suffix, so that their names do not clash.
	stages *int
	// ties are the foreign keys between the tables of its transaction, whose writes are ordered to suit those.
	ties []engine.ForeignKey
	// preloaded is set once a new table has been created and filled, ahead of the commit.
	preloaded *preload
}

// newLockedTable has yet to be described. catalog is the writer, for finding tables.
func newLockedTable(writer engine.Writer, catalog engine.Session, location Location, dryRun bool) *lockedTable {
	traits := writer.Dialect().Traits()
	t := &lockedTable{location: location, writer: writer, dialect: writer.Dialect(), dryRun: dryRun, Target: mapping.Target{
		Info: location.Info, Engine: traits.Name, IsScoped: location.Where != "", LongestName: traits.LongestName, Syntax: traits.Syntax, TextType: traits.TextType,
		KeepsObservations: true, Session: catalog, Storage: writer, AddressesRows: writer.WriteAbilities().RowAddresser != nil,
	}}
	t.Info.Layout = source.TypedLayout(0)
	t.Info.FirstLine = 1
	t.Info.Layout.NullIsEmpty = traits.EmptyIsNull
	return t
}

// describe reads the table's definition, but not its state.
func (t *lockedTable) describe(ctx context.Context, locks bool) error {
	location := t.location
	found, err := engine.DescribeIfExists(ctx, t.Session, location.At, location.Where, location.Info)
	switch {
	case errors.Is(err, engine.ErrNoTable):
		err = t.describeMissing(ctx, location.name())
	case err != nil:
		return err
	default:
		if locks {
			err = t.writer.LockTable(ctx, found)
		}
		t.setTable(found)
	}
	if err != nil {
		return location.Info.ErrorAt(0, err)
	}
	return nil
}

func (t *lockedTable) describeMissing(ctx context.Context, name address.TableName) (err error) {
	t.Name, err = t.writer.QualifyName(ctx, name)
	t.from = t.dialect.Quote(t.Name.Name)
	if !t.dialect.Traits().Embedded {
		t.from = t.dialect.Quote(t.Name.Schema) + "." + t.from
	}
	return err
}

func (t *lockedTable) setTable(found *engine.Table) {
	t.Table = found
	t.Exists = true
	t.Name = found.Name
	t.from = found.From
	t.Info.Unread = found.Info().Unread
}

// setState completes the description of a table that exists. stored may be nil.
func (t *lockedTable) setState(stored *state.State) {
	t.State = stored
	if stored != nil {
		stored.Describe(t.Table)
	}
	t.SetColumns(t.Table.Columns)
	t.Key = t.Table.Key
}

// stageName returns a name that no other staging table of the transaction has.
func (t *lockedTable) stageName(name string) string {
	if t.stages == nil {
		return name
	}
	*t.stages++
	return name + "_" + strconv.Itoa(*t.stages)
}

// isTied reports whether one of the transaction's foreign keys is from or to the table.
func (t *lockedTable) isTied() bool {
	return slices.ContainsFunc(t.ties, func(key engine.ForeignKey) bool { return key.Parent == t.Name || key.Child == t.Name })
}

func (t *lockedTable) Writer() engine.Writer { return t.writer }

// operand refers to a column in SQL. The prefix is an alias with its dot, or empty.
func (t *lockedTable) operand(prefix string, column *engine.Column) engine.Operand {
	if column.IsAddress && prefix != "s." {
		return engine.Operand{Column: column, SQL: t.writer.WriteAbilities().RowAddresser.AddressSQL(t.Table, prefix)}
	}
	return engine.Operand{Column: column, SQL: prefix + t.dialect.Quote(column.Name)}
}
