package target

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/observed"
	"github.com/rowdrift/rowdrift/internal/private"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
)

// StoredPrivate returns the rules that the table remembers. They outlast the table itself, but its key does not.
func (t *Table) StoredPrivate(ctx context.Context) (state.Private, error) {
	stored := t.Stored().Private
	switch {
	case t.IsFile:
		stored = t.PrivateOfFile
	case !t.Exists && t.Session != nil:
		left, err := state.Load(ctx, t.Session, t.Name)
		if err != nil || left == nil {
			return stored, err
		}
		stored = left.Private
	}
	if !t.Exists {
		stored.KeyCheck = ""
	}
	return stored, nil
}

// CheckPrivate fails if the table cannot keep to some rules, or holds values that a new one forbids. A run would
// not reach them all: they may be in closed versions, in flagged rows, or outside --where.
func (t *Table) CheckPrivate(ctx context.Context, rules *private.Rules) error {
	for _, rule := range rules.Stored().Rules {
		if t.Cluster != nil && rule.Method != state.Exclude {
			return fmt.Errorf("rows do not leave %s, so --mask cannot change column %q; use --exclude, or name a query that masks it", t.Engine, rule.Column)
		}
	}
	if !t.Exists || rules == nil {
		return nil
	}
	stored, err := t.StoredPrivate(ctx)
	if err != nil {
		return err
	}
	for _, rule := range rules.Added(stored) {
		filled, err := t.filledColumns(ctx, rule)
		if err != nil {
			return err
		}
		if len(filled) > 0 {
			return t.errHoldsValues(rule, filled)
		}
		if err := t.checkNotes(ctx, rule); err != nil {
			return err
		}
		if index := t.indexOf(rule.TargetName()); index >= 0 && rule.Method == state.MaskHash && !private.HoldsHash(t.Columns[index].Column) {
			return fmt.Errorf("its column %q has the type %s, which cannot hold a hash; drop it and pass --add-columns, or make it text",
				t.Columns[index].Name, t.Columns[index].Declared)
		}
	}
	return nil
}

// checkNotes fails if overwritten values of a rule's column may be kept beside a history.
func (t *Table) checkNotes(ctx context.Context, rule state.PrivateRule) error {
	isRule := func(name string) bool { return source.NamesAlike(name, rule.TargetName()) }
	if !slices.ContainsFunc(t.Stored().Observed.Held, isRule) {
		return nil
	}
	if t.Lake != nil {
		return t.errHoldsValues(rule, []string{"its notes for late data"})
	}
	statement, err := observed.Table{Session: t.Session, Target: t.Name}.NotesToDelete(ctx)
	if err != nil || statement == "" {
		return err
	}
	return fmt.Errorf("column %q is to be private, but earlier values of it would stay in %s; name a new target, or first run %s", rule.Column, state.ObservedTable, statement)
}

func (t *Table) indexOf(name string) int {
	return slices.IndexFunc(t.Columns, func(column engine.Column) bool { return source.NamesAlike(column.Name, name) })
}

// filledColumns names those that hold a rule's values or digests of them. In a file, any that exists is taken to.
func (t *Table) filledColumns(ctx context.Context, rule state.PrivateRule) (filled []string, err error) {
	suspects := []string{rule.TargetName(), state.Previous(rule.TargetName())}
	digests := t.Stored().Hash
	isRule := func(name string) bool { return source.NamesAlike(name, rule.TargetName()) }
	if digests.Column != "" && (t.indexOf(rule.TargetName()) >= 0 || slices.ContainsFunc(digests.Covers, isRule)) {
		suspects = append(suspects, digests.Column)
	}
	names := slices.Clone(t.Info.Unread)
	for _, column := range t.Columns {
		names = append(names, column.Name)
	}
	for _, name := range names {
		if !slices.ContainsFunc(suspects, func(suspect string) bool { return source.NamesAlike(suspect, name) }) {
			continue
		}
		isFilled := t.Session == nil
		if !isFilled {
			if isFilled, err = t.hasValue(ctx, name); err != nil {
				return nil, err
			}
		}
		if isFilled {
			filled = append(filled, name)
		}
	}
	return filled, nil
}

func (t *Table) hasValue(ctx context.Context, column string) (bool, error) {
	dialect := t.Session.Dialect()
	count, err := engine.Count(ctx, t.Session, "SELECT COUNT(*) FROM "+t.Table.From+" WHERE "+dialect.Quote(column)+" IS NOT NULL")
	return count > 0, err
}

func (t *Table) errHoldsValues(rule state.PrivateRule, filled []string) error {
	problem := fmt.Sprintf("column %q is to be private, but earlier values of it would stay in %s", rule.Column, strings.Join(filled, ", "))
	switch {
	case t.IsFile:
		return fmt.Errorf("%s; delete the file, and the next sync writes it anew", problem)
	case t.Lake != nil:
		return fmt.Errorf("%s, and in its earlier versions; name a new target", problem)
	case slices.ContainsFunc(t.Key, func(name string) bool { return slices.Contains(filled, name) }):
		return fmt.Errorf("%s; as that is in its key, drop the table, or name a new target", problem)
	}
	var emptied []string
	for _, name := range filled {
		emptied = append(emptied, t.Session.Dialect().Quote(name)+" = NULL")
	}
	return fmt.Errorf("%s; name a new target, or first run UPDATE %s SET %s", problem, t.Table.From, strings.Join(emptied, ", "))
}
