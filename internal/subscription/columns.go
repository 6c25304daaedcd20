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

// follow takes on the source's columns. While the window holds changes, they can only be added to.
func (s *Subscription) follow(journal *stream.Journal, notify func(string)) error {
	var now, kept, gone []Column
	for _, column := range journal.Columns {
		now = append(now, columnOf(column))
	}
	for i, known := range slices.Concat(s.Layout.Columns, s.Layout.Gone) {
		place := slices.IndexFunc(now, func(c Column) bool { return c.Name == known.Name })
		wasThere := i < len(s.Layout.Columns)
		if place >= 0 {
			now[place] = now[place].widened(known)
		} else {
			gone = append(gone, known)
		}
		switch {
		case !wasThere:
		case place >= 0 && slices.Contains(journal.Key, known.Name) && !known.Mixed && known.Kind != table.Text.String() && now[place].Kind != known.Kind:
			// The mirror's key has the old type, and would turn 007 into 7.
			return fmt.Errorf("the key's column %q has changed from %s to %s; extend once with --source and a query that casts it back, "+
				"read the window, then drop the subscription and create it again", known.Name, known.Kind, now[place].Kind)
		case s.Pending() > 0 && (place < 0 || now[place].Mixed != known.Mixed):
			return fmt.Errorf("the source's column %q is gone or has another type, while the window holds changes that have it; "+
				"read and purge the window, then extend again", known.Name)
		case place >= 0:
			kept = append(kept, now[place])
		default:
			notify(fmt.Sprintf("column %q is gone from the source, so the changes no longer have it", known.Name))
		}
	}
	if s.Pending() > 0 {
		now = slices.Concat(kept, slices.DeleteFunc(now, func(c Column) bool { return slices.Contains(kept, c) }))
	}
	s.Layout = Columns{Columns: now, Gone: gone, Key: journal.Key, NullIsEmpty: journal.NullIsEmpty}
	return nil
}

// lend gives columns to a source that shows none since it has no rows, as a JSON file can.
func (s *Subscription) lend(info *source.Info) {
	columns := slices.Clone(s.Layout.Columns)
	if len(columns) == 0 {
		for _, name := range s.Layout.Key {
			columns = append(columns, Column{Name: name, Kind: table.Text.String(), Untyped: true, Mixed: true})
		}
	}
	for _, column := range columns {
		lent := column.column()
		for own, renamed := range s.Rules.Rename {
			if strings.EqualFold(renamed, column.Name) {
				lent.Name = own
			}
		}
		info.Columns = append(info.Columns, lent)
	}
	info.Layout.Columns = len(info.Columns)
}
