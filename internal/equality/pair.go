package equality

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// pairColumns builds the shape: the new table's columns, then the removed ones.
func (p *Plan) pairColumns(rename map[string]string) error {
	older := p.Tables[Old]
	newer := p.Tables[New]
	oldNames := source.Names(older.Columns)
	newNames := source.Names(newer.Columns)
	pairs := pairing{oldOf: slices.Repeat([]int{stream.NotSent}, len(newNames)), taken: make([]bool, len(oldNames))}
	for _, from := range slices.Sorted(maps.Keys(rename)) {
		i, err := find("rename", from, older.Name, oldNames)
		if err != nil {
			return err
		}
		j, err := find("rename", rename[from], newer.Name, newNames)
		if err != nil {
			return err
		}
		if pairs.taken[i] || pairs.oldOf[j] != stream.NotSent {
			return &table.ColumnError{Option: "rename", Column: newNames[j], Reason: "is paired twice; name each column once"}
		}
		pairs.oldOf[j] = i
		pairs.taken[i] = true
	}
	pairs.byName(oldNames, newNames, func(name string) string { return name })
	pairs.byName(oldNames, newNames, source.LooseName)

	shape := &p.Shape
	shape.Before = stream.Side{Name: older.Name, Layout: &older.Layout, Columns: older.Columns}
	shape.After = stream.Side{Name: newer.Name, Layout: &newer.Layout, Columns: newer.Columns}
	for j, column := range newer.Columns {
		p.addColumn(table.Column{Name: column.Name, Kind: column.Kind, Added: pairs.oldOf[j] == stream.NotSent}, pairs.oldOf[j], j)
	}
	for i, column := range older.Columns {
		if !pairs.taken[i] {
			// A rename can give another column this one's name.
			for slices.Contains(newNames, column.Name) {
				column.Name += " (old)"
			}
			p.addColumn(table.Column{Name: column.Name, Kind: column.Kind, Removed: true}, i, stream.NotSent)
		}
	}
	return nil
}

func (p *Plan) addColumn(column table.Column, oldCell, newCell int) {
	shape := &p.Shape
	shape.Schema.Columns = append(shape.Schema.Columns, column)
	shape.Before.Cells = append(shape.Before.Cells, oldCell)
	shape.After.Cells = append(shape.After.Cells, newCell)
}

type pairing struct {
	// oldOf gives each new column's partner, and taken marks the old ones that have one.
	oldOf []int
	taken []bool
}

// byName pairs the unpaired columns whose normalised name occurs exactly once on each side.
func (p pairing) byName(oldNames, newNames []string, normalize func(string) string) {
	olds := map[string][]int{}
	news := map[string][]int{}
	for i, name := range oldNames {
		if !p.taken[i] {
			olds[normalize(name)] = append(olds[normalize(name)], i)
		}
	}
	for j, name := range newNames {
		if p.oldOf[j] == stream.NotSent {
			news[normalize(name)] = append(news[normalize(name)], j)
		}
	}
	for name, js := range news {
		if is := olds[name]; len(is) == 1 && len(js) == 1 {
			p.oldOf[js[0]] = is[0]
			p.taken[is[0]] = true
		}
	}
}

// findAll returns the indexes in the schema of the columns that an option names.
// A column answers to its name on either side.
func (p *Plan) findAll(option string, wanted []string) ([]int, error) {
	var names []string
	var indexes []int
	for i, column := range p.Shape.Schema.Columns {
		names = append(names, column.Name)
		indexes = append(indexes, i)
	}
	for i, cell := range p.Shape.Before.Cells {
		if cell == stream.NotSent {
			continue
		}
		if oldName := p.Tables[Old].Columns[cell].Name; !source.NamesAlike(oldName, names[i]) {
			names = append(names, oldName)
			indexes = append(indexes, i)
		}
	}
	var found []int
	for _, name := range wanted {
		i, err := find(option, name, "either table", names)
		if err != nil {
			return nil, err
		}
		found = append(found, indexes[i])
	}
	return found, nil
}

func find(option, name, where string, names []string) (int, error) {
	indexes := source.MatchName(name, names)
	switch len(indexes) {
	case 0:
		return 0, &table.ColumnError{Option: option, Column: name, Reason: fmt.Sprintf("is not in %s; %s", where, display.Suggest(name, names))}
	case 1:
		return indexes[0], nil
	default:
		return 0, &table.ColumnError{Option: option, Column: name, Reason: fmt.Sprintf("could be %q or %q; spell it exactly", names[indexes[0]], names[indexes[1]])}
	}
}

func suggestAsSentence(name string, names []string) string {
	suggestion := display.Suggest(name, names)
	if strings.HasSuffix(suggestion, "?") {
		return suggestion
	}
	return suggestion + "."
}
