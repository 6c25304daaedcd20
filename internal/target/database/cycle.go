package database

import (
	"errors"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
)

// explainCycle replaces the remedy of a table's rejection if no order of the tables could have avoided it.
func (k *knot) explainCycle(rejected *tableWrite, err error) error {
	failed, ok := errors.AsType[*engine.ServerError](err)
	if !ok || !failed.ViolatesForeignKey || !k.leadsTo(rejected.Name, rejected.Name, map[address.TableName]bool{}) {
		return err
	}
	const cause = "the tables refer to one another by NOT NULL foreign keys, so none can go first; "
	remedy := cause + "allow NULL in one of those keys"
	if k.writer.WriteAbilities().ConstraintDeferrer != nil {
		remedy = cause + "make one of those keys DEFERRABLE, or allow NULL in it"
	}
	return &engine.ServerError{Message: strings.TrimSuffix(err.Error(), "; "+failed.Remedy), Remedy: remedy, Cause: err}
}

// leadsTo follows NOT NULL foreign keys from one table to another, through tables that a foreign key holds up.
func (k *knot) leadsTo(from, to address.TableName, seen map[address.TableName]bool) bool {
	stuck := slices.IndexFunc(k.waiting, func(t task) bool {
		failed, ok := errors.AsType[*engine.ServerError](t.rejection)
		return t.write.Name == from && ok && failed.ViolatesForeignKey
	})
	if stuck < 0 || seen[from] {
		return false
	}
	seen[from] = true
	for _, key := range k.keys {
		allowsNull := slices.ContainsFunc(k.waiting[stuck].write.Columns, func(own engine.Column) bool {
			return !own.NotNull && slices.Contains(key.Columns, own.Name)
		})
		if key.Child == from && key.Parent != from && !allowsNull && (key.Parent == to || k.leadsTo(key.Parent, to, seen)) {
			return true
		}
	}
	return false
}
