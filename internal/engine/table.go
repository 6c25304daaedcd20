package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/source"
)

// Table is a relation in a session, as a source.Table.
type Table struct {
	*source.Producer
	Relation
	Session Session
	// Name is empty for a query.
	Name address.TableName
	// Where is the user's filter, or empty.
	Where string
	// HasPrimaryKey is false if Key is empty, or that of a unique index.
	HasPrimaryKey bool
	// SharesSession is set when the session outlives the table, so that Close leaves it open.
	SharesSession bool
	// Managed names the columns that rowdrift fills, if they were left out. Where may then refer to them.
	Managed []string
	Masks   Masks
	info    source.Info
}

// Open connects and describes the table that info names. The Table must be closed.
func Open(ctx context.Context, connect Connect, database address.Database, where string, info source.Info) (*Table, error) {
	session, err := connect(ctx, database)
	if err != nil {
		return nil, info.ErrorAt(0, err)
	}
	t, err := Describe(ctx, session, database, where, info)
	if err != nil {
		session.Close()
	}
	return t, err
}

// Describe is Open on a session that exists.
func Describe(ctx context.Context, session Session, database address.Database, where string, info source.Info) (*Table, error) {
	return describeBy(ctx, Resolve, session, database, where, info)
}

// DescribeIfExists is Describe for a table that may well be missing. Its ErrNoTable is cheaper, and not for users.
func DescribeIfExists(ctx context.Context, session Session, database address.Database, where string, info source.Info) (*Table, error) {
	return describeBy(ctx, search, session, database, where, info)
}

type resolver func(context.Context, Session, address.Database) (address.TableName, error)

func describeBy(ctx context.Context, resolve resolver, session Session, database address.Database, where string, info source.Info) (*Table, error) {
	t := &Table{Session: session, Where: where, info: info}
	if err := t.describe(ctx, resolve, database); err != nil {
		return nil, info.ErrorAt(0, err)
	}
	t.Producer = source.NewProducer(t.Reader(""))
	return t, nil
}

func (t *Table) describe(ctx context.Context, resolve resolver, database address.Database) error {
	if err := t.readCatalog(ctx, resolve, database); err != nil {
		return err
	}
	if err := t.dropUnreadable(); err != nil {
		return err
	}
	if len(t.Columns) == 0 {
		return errors.New("has no column that can be read; check its definition and the user's rights")
	}
	for i, column := range t.Columns {
		if slices.ContainsFunc(t.Columns[:i], func(other Column) bool { return other.Name == column.Name }) {
			return fmt.Errorf("column %q is named twice; give one of them another name with AS", column.Name)
		}
	}
	t.Redescribe()
	if t.Where != "" {
		if _, err := t.Session.DescribeQuery(ctx, t.Select([]string{"1 AS one"}, "")); err != nil {
			return fmt.Errorf("in --where: %w", err)
		}
	}
	return t.LockForRead(ctx, t.Session)
}

// readCatalog fills in the Relation of the table or the query that an address names.
func (t *Table) readCatalog(ctx context.Context, resolve resolver, database address.Database) (err error) {
	if database.Query != "" {
		// The line end closes a comment at the end of the user's text.
		t.From = "(" + database.Query + "\n) q"
		t.Columns, err = t.Session.DescribeQuery(ctx, "SELECT * FROM "+t.From)
		return err
	}
	t.Name, err = resolve(ctx, t.Session, database)
	if err != nil {
		return err
	}
	relation, err := t.Session.DescribeTable(ctx, t.Name)
	if err != nil {
		return err
	}
	t.setRelation(relation)
	return nil
}

// dropUnreadable fails for a column whose type cannot be read, unless the run leaves it out.
func (t *Table) dropUnreadable() error {
	for _, column := range t.Columns {
		if !column.Unreadable {
			continue
		}
		if !t.info.Choice.LeavesOut(column.Name, t.Key) {
			return fmt.Errorf("column %q has the type %s, which rowdrift cannot read; leave it out with --ignore, or name a query that converts it to text",
				column.Name, column.Declared)
		}
		t.info.Unread = append(t.info.Unread, column.Name)
	}
	t.Narrow(func(name string) bool { return slices.Contains(t.info.Unread, name) }, "")
	return nil
}

// setRelation stores a table's description. Without a primary key, a sole unique index on NOT NULL columns is
// the key.
func (t *Table) setRelation(relation *Relation) {
	t.Relation = *relation
	t.HasPrimaryKey = len(t.Key) > 0
	if !t.HasPrimaryKey && len(t.Unique) == 1 {
		t.Key = t.Unique[0]
	}
	if t.OwnRows != "" {
		t.Narrow(func(string) bool { return false }, t.OwnRows)
	}
}

// Adapt gives each column its partner's kind, if that is among its AltKinds.
func (t *Table) Adapt(partnerOf func(name string) *source.Column) {
	for i := range t.Columns {
		column := &t.Columns[i]
		if partner := partnerOf(column.Name); partner != nil && !partner.Untyped && slices.Contains(column.AltKinds, partner.Kind) {
			column.Kind = partner.Kind
			t.info.Columns[i].Kind = partner.Kind
		}
	}
}

// Origin fulfils Originator.
func (t *Table) Origin(column int) Origin {
	return t.Columns[column].originIn(t.Session.Dialect().Traits().Name)
}

// Operand refers to a column in a Select of the table. For a hashed one, that is the stored value.
func (t *Table) Operand(column int) Operand {
	name := t.Columns[column].Name
	return Operand{cmp.Or(t.Masks.Stored[name], &t.Columns[column]), t.Session.Dialect().Quote(name)}
}

// Select selects from the rows that pass both the user's filter and the condition, if any.
func (t *Table) Select(list []string, condition string) string {
	var conditions []string
	if t.Where != "" {
		conditions = append(conditions, "("+t.Where+"\n)")
	}
	if condition != "" {
		conditions = append(conditions, condition)
	}
	query := "SELECT " + strings.Join(list, ", ") + "\nFROM " + t.From
	if len(conditions) > 0 {
		query += "\nWHERE " + strings.Join(conditions, " AND ")
	}
	return query
}

// Count returns the number of rows that pass the user's filter.
func (t *Table) Count(ctx context.Context) (int64, error) {
	return Count(ctx, t.Session, t.Select([]string{"COUNT(*)"}, ""))
}

// SelectRows is the query for whole rows, and the columns of its result.
func (t *Table) SelectRows(condition string) (query string, columns []*Column) {
	var list []string
	for i := range t.Columns {
		if t.IsMasked(i) && t.Masks.Stored[t.Columns[i].Name] == nil {
			list = append(list, "NULL")
			columns = append(columns, nil)
			continue
		}
		operand := t.Operand(i)
		list = append(list, t.Session.Dialect().Output(operand))
		columns = append(columns, operand.Column)
	}
	return t.Select(list, condition), columns
}

// Reader reads the rows that pass a condition, or all.
func (t *Table) Reader(condition string) source.Produce {
	return func(ctx context.Context, emit func([]byte) error) error {
		query, columns := t.SelectRows(condition)
		return t.Session.Query(ctx, query, columns, t.Masked(emit))
	}
}

// Clone returns a table that has not been read, and that can be narrowed or redescribed without changing t.
func (t *Table) Clone() *Table {
	clone := *t
	clone.Columns = slices.Clone(t.Columns)
	clone.Unique = slices.Clone(t.Unique)
	clone.info.Columns = slices.Clone(t.info.Columns)
	clone.Producer = source.NewProducer(clone.Reader(""))
	return &clone
}

// Info describes the table.
func (t *Table) Info() *source.Info { return &t.info }

// Verify has nothing to check: a snapshot does not change.
func (t *Table) Verify() error { return nil }

// Close ends the session, unless it is borrowed.
func (t *Table) Close() error {
	t.Stop()
	if !t.SharesSession {
		t.Session.Close()
	}
	return nil
}

// Narrow drops some columns and, if a condition is given, the rows that fail it.
func (t *Table) Narrow(drop func(name string) bool, condition string) {
	t.Columns = slices.DeleteFunc(t.Columns, func(column Column) bool { return drop(column.Name) })
	t.Unique = slices.DeleteFunc(t.Unique, func(index []string) bool { return slices.ContainsFunc(index, drop) })
	if t.Where != "" && condition != "" {
		condition = "(" + t.Where + "\n) AND " + condition
	}
	t.Where = cmp.Or(condition, t.Where)
	t.Redescribe()
}

// Redescribe brings Info up to date after a change to the columns or the key.
func (t *Table) Redescribe() {
	t.info.Columns = nil
	for _, column := range t.Columns {
		t.info.Columns = append(t.info.Columns, column.Column)
	}
	t.info.Layout = source.TypedLayout(len(t.Columns))
	t.info.Key = t.Key
	t.info.FirstLine = 1
	t.info.Layout.NullIsEmpty = t.Session.Dialect().Traits().EmptyIsNull
}
