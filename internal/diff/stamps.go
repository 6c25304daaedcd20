package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
)

// DropRowVersions leaves out each column that both servers set by themselves on every write, such as a rowversion, unless
// the user named it or it is in a key. Such a column would make every row differ, and no change could be written to
// it.
func DropRowVersions(older, newer source.Table, named []string, notify func(string)) {
	a, oldIsServed := older.(*engine.Table)
	b, newIsServed := newer.(*engine.Table)
	if !oldIsServed || !newIsServed {
		return
	}
	for _, column := range slices.Clone(a.Columns) {
		isIt := func(name string) bool { return strings.EqualFold(name, column.Name) }
		inBoth := column.WriteStamp && slices.ContainsFunc(b.Columns, func(other engine.Column) bool { return other.WriteStamp && isIt(other.Name) })
		if !inBoth || slices.ContainsFunc(slices.Concat(named, a.Key, b.Key), isIt) {
			continue
		}
		a.Narrow(isIt, "")
		b.Narrow(isIt, "")
		notify(fmt.Sprintf("column %q is left out, since each server stamps it by itself; name it with --columns to compare it", column.Name))
	}
}
