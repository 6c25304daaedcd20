package database

import (
	"errors"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
)

// explainCycle replaces the remedy of a table's rejection if no order of the tables could have avoided it.
func (r *resolver) explainCycle(rejected *tableWrite, err error) error {
	failed, ok := errors.AsType[*engine.ServerError](err)
	if !ok || !failed.ViolatesForeignKey || !r.leadsTo(rejected.Name, rejected.Name, map[address.TableName]bool{}) {
		return err
	}
	const cause = "the tables refer to one another by NOT NULL foreign keys, so none can go first; "
	remedy := cause + "allow NULL in one of those keys"
	if r.writer.WriteAbilities().ConstraintDeferrer != nil {
		remedy = cause + "make one of those keys DEFERRABLE, or allow NULL in it"
	}
	return &engine.ServerError{Message: strings.TrimSuffix(err.Error(), "; "+failed.Remedy), Remedy: remedy, Cause: err}
}

// leadsTo reports whether NOT NULL foreign keys lead from one table to another, through tables whose tasks a foreign key has rejected.
func (r *resolver) leadsTo(from, to address.TableName, seen map[address.TableName]bool) bool {
	blocked := slices.IndexFunc(r.waiting, func(t task) bool {
		failed, ok := errors.AsType[*engine.ServerError](t.rejection)
		return t.write.Name == from && ok && failed.ViolatesForeignKey
	})
	if blocked < 0 || seen[from] {
		return false
	}
	seen[from] = true
	for _, key := range r.keys {
		allowsNull := slices.ContainsFunc(r.waiting[blocked].write.Columns, func(column engine.Column) bool {
			return !column.NotNull && slices.Contains(key.Columns, column.Name)
		})
		if key.Child == from && key.Parent != from && !allowsNull && (key.Parent == to || r.leadsTo(key.Parent, to, seen)) {
			return true
		}
	}
	return false
}
