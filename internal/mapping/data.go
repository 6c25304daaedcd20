package mapping

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// addData adds the columns that the source fills. Those that the target does not take are left out of the comparison.
func (b *builder) addData(from source.Table) error {
	for i, column := range from.Info().Columns {
		isWritten, err := b.isWritten(column.Name)
		if err != nil {
			return err
		}
		if isWritten && b.isComputed(column.Name) {
			origin := b.dataOrigin(from, i)
			origin.Name = column.Name
			b.Computed = append(b.Computed, origin)
			isWritten = false
		}
		if isWritten {
			b.addDataColumn(from, i)
		} else {
			b.Equality.Ignore = append(slices.Clip(b.Equality.Ignore), column.Name)
		}
	}
	return nil
}

// isWritten reports whether one of the source's columns goes into the target. It fails for one that must and cannot.
func (b *builder) isWritten(name string) (bool, error) {
	rules := &b.Equality
	isKey := hasName(rules.Key, name)
	isSelected := len(rules.Columns) == 0 || isKey || hasName(rules.Columns, name)
	isLeftOut := !isSelected || hasName(rules.Ignore, name)
	existing := b.Target.existing(name)
	isGenerated := existing != None && b.Target.Columns[existing].Generated
	switch {
	case existing == None && isLeftOut && b.isWatermark(name):
		// It is added without --add-columns, since rowdrift itself needs it.
		return true, nil
	case isGenerated && isKey:
		return false, &table.ColumnError{Option: "key", Column: name, Reason: "is generated in the target, so it cannot be written; choose another key"}
	case isGenerated || IsField(name):
		return false, nil
	case existing != None || !b.Target.Exists:
		return true, nil
	case isLeftOut:
		return false, nil
	case isKey || !b.options.AddColumns:
		return false, b.Info.ErrorAt(0, fmt.Errorf("it has no column %q, which %s has; add it with --add-columns, pair it with --rename, or leave it out with --ignore",
			name, b.Input.Table.Info().Name))
	}
	return true, nil
}

// isComputed is false for a column that the run itself has to write.
func (b *builder) isComputed(name string) bool {
	isNeeded := hasName(b.Equality.Key, name) || b.isWatermark(name) || hasName(b.Settings.Track, name) || hasName(b.Settings.Previous, name)
	return b.Target.New != nil && !isNeeded && b.Target.New.Computes(name)
}

func (b *builder) isWatermark(name string) bool {
	return b.Input.Watermark != "" && name == b.Input.Watermark
}

func hasName(names []string, name string) bool { return source.FindName(name, names) != None }

func (b *builder) addDataColumn(from source.Table, sourceIndex int) {
	incoming := from.Info().Columns[sourceIndex]
	origin := b.dataOrigin(from, sourceIndex)
	index := b.need(incoming.Name, origin)
	if b.isWatermark(incoming.Name) {
		b.Watermark = index
	}
	column := &b.Columns[index]
	if origin.Tagged && column.Mixed && column.Storage == source.AsGiven {
		// It stores the source's cells as they are, so a cell that changes only its kind has changed.
		column.Kind = incoming.Kind
	}
	column.GivenKind, column.HasGivenKind = b.givenKind(incoming.Name)
}

// dataOrigin describes one of the source's columns, for a target that has to create it.
func (b *builder) dataOrigin(from source.Table, sourceIndex int) engine.Origin {
	incoming := from.Info().Columns[sourceIndex]
	origin := engine.Origin{Column: engine.Column{Column: incoming}}
	if inDatabase, ok := from.(engine.Originator); ok {
		origin = inDatabase.Origin(sourceIndex)
	}
	kind, isGiven := b.givenKind(incoming.Name)
	if isGiven && (kind != incoming.Kind || incoming.Mixed) {
		origin = originOf(kind, 0)
	}
	origin.HasGivenKind = isGiven
	origin.Key = hasName(b.Equality.Key, incoming.Name)
	if b.Run.KeepsJournal {
		return verbatim(origin)
	}
	return origin
}

// givenKind returns what --type says of a column.
func (b *builder) givenKind(name string) (kind table.Kind, isGiven bool) {
	names := slices.Sorted(maps.Keys(b.Equality.Types))
	i := source.FindName(name, names)
	if i == None {
		return kind, false
	}
	return b.Equality.Types[names[i]], true
}

// verbatim is the origin of a column that gives each value back as its source formatted it.
func verbatim(origin engine.Origin) engine.Origin {
	// A file's cells have kinds that SQLite lacks, and formats that it would convert.
	if origin.Mixed && origin.Engine == "" {
		return engine.Origin{Tagged: true}
	}
	// A key keeps its kind, so that the engine can look it up and sum it.
	if !origin.Mixed && !origin.Key {
		return engine.Origin{}
	}
	if origin.Kind == table.Decimal {
		origin.Size = 0
	}
	return origin
}
