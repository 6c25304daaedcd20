// Package redefine carries a change of a table's columns, as its log reports it, over to its target.
//
//	in the source   in the target
//	added           added. Current rows get the value that the source's got, and closed versions stay NULL.
//	renamed         renamed. A kept column that has the new name is first moved aside, as name_dropped.
//	retyped         widened if it cannot hold the new type, and never narrowed
//	dropped         kept, and made to allow NULL
//
// It first works out all of that in memory, and checks the options against the result, so that a wrong option
// changes nothing. Where DDL commits by itself, a run may be killed after any statement, and the next is given
// the same change. Only renames cannot be repeated, so their progress is stored. See state.Redefinition.
package redefine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
)

// redefinition is one Apply.
type redefinition struct {
	capture.Table
	before, after *engine.LoggedTable
	writer        engine.Writer
	alterer       engine.ColumnAlterer
	// stored is the state as it was found, or nil. next is the one that the table has afterwards.
	stored, next *state.State
	progress     state.Redefinition

	// columns are the target's as they will be, once the missing ones are added to them.
	columns []engine.Column
	// names has the target's name for each column of after.
	names []string
	// widened are the columns that get another type, and reread those whose values may have another digest.
	widened []engine.Column
	reread  []string
	// occupied is as in Result.
	occupied []int
}

// Result is what Apply leaves to its caller.
type Result struct {
	// Reason is set if the table has to be compared as well.
	Reason string
	// Occupied has the IDs of the added columns in which the target has values of its own. Those are no guess at what
	// the source's rows got, so a comparison must keep them in its history.
	Occupied []int
	// Unfilled has the IDs of the columns whose values that comparison is to fill in, without making versions.
	Unfilled []int
}

// Apply renames, widens and adds the target's columns, in its transaction, and describes it anew. It makes no version.
func Apply(ctx context.Context, t capture.Table, before, after *engine.LoggedTable) (Result, error) {
	if t.Target.Lake != nil {
		return applyByAdding(t, before, after)
	}
	writer := t.Target.Database.Writer()
	r := &redefinition{Table: t, before: before, after: after, writer: writer, alterer: writer.WriteAbilities().ColumnAlterer, stored: t.Target.State}
	// The stored kinds go by names that may since have passed to other columns.
	if err := r.Target.Database.Redescribe(ctx, nil); err != nil {
		return Result{}, err
	}
	planned, err := r.plan()
	if err != nil {
		return Result{}, err
	}
	if err := r.alter(ctx, planned); err != nil {
		return Result{}, r.Target.Info.ErrorAt(0, err)
	}
	if err := r.Target.Database.Redescribe(ctx, r.next); err != nil {
		return Result{}, err
	}
	m, err := r.mapTo(r.Target.Target)
	if err != nil {
		return Result{}, err
	}
	if err := r.fill(ctx, m, planned); err != nil {
		return Result{}, r.Target.Info.ErrorAt(0, err)
	}
	r.checkDigests(m)
	return Result{Reason: r.progress.Reason, Occupied: r.occupied}, nil
}

// plan writes nothing. It returns the mapping that the table will have before its missing columns are added.
func (r *redefinition) plan() (*mapping.Mapping, error) {
	if err := r.planRenames(); err != nil {
		return nil, r.Target.Info.ErrorAt(0, err)
	}
	if err := r.planTypes(); err != nil {
		return nil, err
	}
	planned, err := r.mapTo(r.preview())
	if err != nil {
		return nil, err
	}
	if r.next != nil {
		r.next.Kinds = planned.Settings.Kinds
	}
	for i, name := range r.names {
		if index := indexIn(planned, name); index >= 0 && planned.Columns[index].Missing && !r.isAdded(i) {
			r.compareBecause(fmt.Sprintf("its target had no column for %q", r.after.Columns[i].Name))
		}
	}
	return planned, nil
}

// preview describes the target as it is planned so far.
func (r *redefinition) preview() *mapping.Target {
	preview := *r.Target.Target
	preview.Table = preview.Table.Clone()
	preview.Table.Columns = slices.Clone(r.columns)
	preview.State = r.next
	if r.next != nil {
		r.next.Describe(preview.Table)
	}
	preview.SetColumns(preview.Table.Columns)
	preview.Key = preview.Table.Key
	return &preview
}

func (r *redefinition) mapTo(target *mapping.Target) (*mapping.Mapping, error) {
	return mapping.New(mapping.Input{Kind: mapping.Log, Table: r.after.Empty(*r.From.Named())}, target, r.Options)
}

// compareBecause keeps the first reason.
func (r *redefinition) compareBecause(reason string) {
	r.progress.Reason = cmp.Or(r.progress.Reason, reason)
}

// isAdded takes an index in after.
func (r *redefinition) isAdded(index int) bool {
	return r.before.IndexOf(r.after.Columns[index].ID) < 0
}

// digest tells this change from any that could come directly before or after it.
func (r *redefinition) digest() string {
	var parts []string
	for _, logged := range []*engine.LoggedTable{r.before, r.after} {
		parts = append(parts, strconv.Itoa(len(logged.Columns)))
		for _, column := range logged.Columns {
			parts = append(parts, strconv.Itoa(column.ID), column.Name, column.Declared)
		}
	}
	return engine.Fingerprint(parts)
}

// saveProgress comes before DDL, which commits it first. It stores the old state, so the table's position still holds.
func (r *redefinition) saveProgress(ctx context.Context) error {
	if r.stored == nil || !r.writer.Dialect().Traits().DDLCommits {
		return nil
	}
	marked := *r.stored
	marked.Redefinition = &r.progress
	return marked.Replace(ctx, r.writer, r.Target.Name, time.Now().UTC().Format(time.RFC3339))
}

// alter runs all the DDL.
func (r *redefinition) alter(ctx context.Context, planned *mapping.Mapping) error {
	if err := r.saveProgress(ctx); err != nil {
		return err
	}
	if err := r.rename(ctx); err != nil {
		return err
	}
	for _, wider := range r.widened {
		if err := r.widen(ctx, &wider); err != nil {
			return refusal(fmt.Sprintf("changing column %q to %s", wider.Name, wider.BareType()), err)
		}
	}
	for _, name := range r.droppedColumns() {
		if err := r.allowNull(ctx, name); err != nil {
			return refusal(fmt.Sprintf("allowing NULL in column %q, which the source has dropped", name), err)
		}
	}
	from := r.Target.Table.From
	for _, column := range planned.MissingColumns() {
		definition := engine.Definitions(r.writer.Dialect(), []*engine.Column{column})[0]
		if err := r.writer.Alter(ctx, from, r.Target.Syntax.AddColumn(from, definition)); err != nil {
			return refusal(fmt.Sprintf("adding column %q", column.Name), err)
		}
	}
	return nil
}

func refusal(doing string, err error) error {
	if engine.IsTransient(err) {
		return fmt.Errorf("%s: %w", doing, err)
	}
	return fmt.Errorf("%s: %w; make that change in the target, and run again", doing, err)
}

// described returns one of the target's columns as the catalog has it now, or nil.
func (r *redefinition) described(ctx context.Context, name string) (*engine.Column, error) {
	if err := r.Target.Database.Redescribe(ctx, nil); err != nil {
		return nil, err
	}
	return columnNamed(r.Target.Columns, name), nil
}

func (r *redefinition) widen(ctx context.Context, wider *engine.Column) error {
	column, err := r.described(ctx, wider.Name)
	if err != nil || column == nil {
		return err
	}
	return r.alterer.WidenColumn(ctx, r.Target.Table, column, wider)
}

// allowNull leaves alone a column that the server fills, and one of the primary key.
func (r *redefinition) allowNull(ctx context.Context, name string) error {
	column, err := r.described(ctx, name)
	if err != nil || column == nil {
		return err
	}
	isFilled := column.Generated || column.AutoIncrement || column.ComputesDefault
	isInPrimaryKey := r.Target.Table.HasPrimaryKey && slices.Contains(r.Target.Key, column.Name)
	if !column.NotNull || isFilled || isInPrimaryKey {
		return nil
	}
	return r.alterer.AllowNull(ctx, r.Target.Table, column)
}

// checkDigests marks the stored digests as out of date, unless each is still that of its row.
// A digest takes its columns in the order of their names, so a rename can spoil it too.
func (r *redefinition) checkDigests(m *mapping.Mapping) {
	if r.next == nil || r.next.Hash.Column == "" {
		return
	}
	var compared []string
	for _, column := range m.Columns {
		if column.Compared {
			compared = append(compared, column.Name)
		}
	}
	slices.Sort(compared)
	hash := &r.next.Hash
	isReread := func(name string) bool { return slices.Contains(r.reread, name) }
	if !slices.Equal(hash.Covers, compared) || slices.ContainsFunc(compared, isReread) {
		hash.Covers = compared
		hash.Version = 0
	}
}

// indexIn returns the index of the column that the source fills under a name, or -1.
func indexIn(m *mapping.Mapping, name string) int {
	return slices.IndexFunc(m.Columns, func(column mapping.Column) bool { return column.Name == name && column.SourceIndex != mapping.None })
}

// columnNamed finds a name as a mapping does. It returns nil if there is none.
func columnNamed(columns []engine.Column, name string) *engine.Column {
	names := make([]string, len(columns))
	for i := range columns {
		names[i] = columns[i].Name
	}
	if i := source.FindName(name, names); i >= 0 {
		return &columns[i]
	}
	return nil
}
