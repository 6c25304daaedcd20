package subscription

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// Columns describes the records of the window. Those from before a column was added lack its cell.
type Columns struct {
	Columns     []Column `json:"columns"`
	Key         []string `json:"key"`
	NullIsEmpty bool     `json:"null_is_empty,omitempty"`
	// Gone are those that the source has lost. The mirror keeps their values, as a target of the changes does.
	Gone []Column `json:"gone,omitempty"`
}

// Column is source.Column as it is stored.
type Column struct {
	Name     string `json:"name"`
	Kind     string `json:"kind"`
	Untyped  bool   `json:"untyped,omitempty"`
	Mixed    bool   `json:"mixed,omitempty"`
	Size     int    `json:"size,omitempty"`
	Scale    int    `json:"scale,omitempty"`
	Unsigned bool   `json:"unsigned,omitempty"`
}

func columnOf(c source.Column) Column {
	return Column{c.Name, c.Kind.String(), c.Untyped, c.Mixed, c.Size, c.Scale, c.Unsigned}
}

func (c Column) column() source.Column {
	kind, _ := value.KindNamed(c.Kind)
	return source.Column{Name: c.Name, Kind: kind, Untyped: c.Untyped, Mixed: c.Mixed, Size: c.Size, Scale: c.Scale, Unsigned: c.Unsigned}
}

// widened returns a column that can hold its own values and those of an earlier one, which the mirror may keep.
func (c Column) widened(earlier Column) Column {
	c.Mixed = c.Mixed || earlier.Mixed || c.Kind != earlier.Kind
	if c.Size != earlier.Size || c.Scale != earlier.Scale || c.Unsigned != earlier.Unsigned {
		c.Size = 0
		c.Scale = max(c.Scale, earlier.Scale)
		c.Unsigned = false
	}
	return c
}

// adoptColumns updates the layout to the source's columns. While the window holds
// changes, their records must stay readable, so columns can only be added at the end.
func (s *Subscription) adoptColumns(journal *stream.Journal, notify func(string)) error {
	var current, kept, gone []Column
	for _, column := range journal.Columns {
		current = append(current, columnOf(column))
	}
	for i, known := range slices.Concat(s.Layout.Columns, s.Layout.Gone) {
		index := slices.IndexFunc(current, func(c Column) bool { return c.Name == known.Name })
		wasThere := i < len(s.Layout.Columns)
		if index >= 0 {
			current[index] = current[index].widened(known)
		} else {
			gone = append(gone, known)
		}
		switch {
		case !wasThere:
		case index >= 0 && slices.Contains(journal.Key, known.Name) && !known.Mixed && known.Kind != table.Text.String() && current[index].Kind != known.Kind:
			// The mirror's key has the old type, and would turn 007 into 7.
			return fmt.Errorf("the key's column %q has changed from %s to %s; extend once with --source and a query that casts it back, "+
				"read the window, then drop the subscription and create it again", known.Name, known.Kind, current[index].Kind)
		case s.Pending() > 0 && (index < 0 || current[index].Mixed != known.Mixed):
			return fmt.Errorf("the source's column %q is gone or has another type, while the window holds changes that have it; "+
				"read and purge the window, then extend again", known.Name)
		case index >= 0:
			kept = append(kept, current[index])
		default:
			notify(fmt.Sprintf("column %q is gone from the source, so the changes no longer have it", known.Name))
		}
	}
	if s.Pending() > 0 {
		current = slices.Concat(kept, slices.DeleteFunc(current, func(c Column) bool { return slices.Contains(kept, c) }))
	}
	s.Layout = Columns{Columns: current, Gone: gone, Key: journal.Key, NullIsEmpty: journal.NullIsEmpty}
	return nil
}

// supplyColumns gives the subscription's columns to a source that has none, such as a JSON file without rows.
func (s *Subscription) supplyColumns(info *source.Info) {
	columns := slices.Clone(s.Layout.Columns)
	if len(columns) == 0 {
		for _, name := range s.Layout.Key {
			columns = append(columns, Column{Name: name, Kind: table.Text.String(), Untyped: true, Mixed: true})
		}
	}
	for _, column := range columns {
		supplied := column.column()
		for original, renamed := range s.Rules.Rename {
			if strings.EqualFold(renamed, column.Name) {
				supplied.Name = original
			}
		}
		info.Columns = append(info.Columns, supplied)
	}
	info.Layout.Columns = len(info.Columns)
}
