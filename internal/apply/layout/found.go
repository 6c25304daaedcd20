package layout

import (
	"cmp"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
)

// Found is a target as a run finds it.
type Found struct {
	// Info has the name and the record layout, but not the columns.
	Info    source.Info
	Exists  bool
	Columns []engine.Column
	Key     []string
	State   *state.State
	// Session and Name are set for a table in a database, and Table if that exists.
	Session engine.Session
	Name    address.TableName
	Table   *engine.Table
	// Engine is the name of the engine, if any.
	Engine string
	// IsFile is set for a target that is written anew, and so needs every row and column.
	IsFile bool
	// Survey is set for a file. Its first call reads the whole file, and any goroutine may make it.
	Survey func() (Survey, error)
	// IsScoped is set when --where hides some of the rows.
	IsScoped bool
	// LongestName, if set, is the number of bytes to which the engine cuts a name.
	LongestName int
	Syntax      engine.Syntax
	// names is made when a column is first looked for, after which Columns must stay.
	names *source.NameIndex
}

// Has reports whether the target has a column.
func (f *Found) Has(name string) bool { return f.existing(name) != None }

func (f *Found) existing(name string) int {
	if f.names == nil {
		names := make([]string, len(f.Columns))
		for i := range f.Columns {
			names[i] = f.Columns[i].Name
		}
		f.names = source.IndexNames(names)
	}
	return f.names.Find(name)
}

// Stored returns what earlier runs stored, which is nothing for a new target.
func (f *Found) Stored() state.State { return *cmp.Or(f.State, &state.State{}) }
