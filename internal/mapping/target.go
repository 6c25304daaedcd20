package mapping

import (
	"cmp"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
)

// Storage says how a target stores values. Any goroutine may call Fit.
type Storage interface {
	// ColumnsFor returns the columns that it would create for some of a source's.
	ColumnsFor(origins []engine.Origin) []engine.Column
	// Fit appends a value as a column takes it, or fails if the column would change it.
	Fit(dst []byte, column *engine.Column, text []byte) ([]byte, error)
}

// Target describes a table that is written, as it was found once it was locked.
type Target struct {
	Storage Storage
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
	// New, if set, says how the table is to be created.
	New NewTable
	// Engine is the name of the engine, if any.
	Engine string
	// IsFile is set for a target that has no state and is written anew, and so needs every row and column.
	IsFile bool
	// IsStyled is set for a file without types, whose cells are text in the style of their column.
	IsStyled bool
	// PrivateOfFile and CurrenciesOfFile are all that a file remembers.
	PrivateOfFile    state.Private
	CurrenciesOfFile map[string]string
	// Styles is set if it IsStyled. Its first call reads the whole file, and any goroutine may make it.
	Styles func() (Styles, error)
	// AddressesRows is set if the engine has an engine.RowAddresser.
	AddressesRows bool
	// KeepsObservations is set if it can store what package observed keeps.
	KeepsObservations bool
	// IsScoped is set when --where hides some of the rows.
	IsScoped bool
	// LongestName, if set, is the number of bytes to which the engine cuts a name.
	LongestName int
	Syntax      engine.Syntax
	// TextType is as in engine.Traits.
	TextType string
	// names is made when a column is first looked for. From then on only SetColumns may change Columns.
	names *source.NameIndex
}

// SetColumns replaces Columns.
func (t *Target) SetColumns(columns []engine.Column) {
	t.Columns = columns
	t.names = nil
}

// Has reports whether the target has a column.
func (t *Target) Has(name string) bool { return t.existing(name) != None }

func (t *Target) existing(name string) int {
	if t.names == nil {
		names := make([]string, len(t.Columns))
		for i := range t.Columns {
			names[i] = t.Columns[i].Name
		}
		t.names = source.IndexNames(names)
	}
	return t.names.Find(name)
}

// Stored returns what earlier runs stored, which is nothing for a new target.
func (t *Target) Stored() state.State { return *cmp.Or(t.State, &state.State{}) }
