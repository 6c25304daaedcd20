package layout

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/table"
)

// builder works a layout out.
type builder struct {
	*Layout
	columnsFor func([]engine.Origin) []engine.Column
	// origins holds, for each missing column, what it is made for.
	origins map[int]engine.Origin
	// used holds the place of each of the target's columns that has one.
	used map[int]int
}

// New pairs the source's columns with the target's. It renames the
// source's to match, in its Info. columnsFor is engine.Writer's.
func New(from source.Table, found *Found, columnsFor func([]engine.Origin) []engine.Column, options Options) (*Layout, error) {
	b := &builder{columnsFor: columnsFor, origins: map[int]engine.Origin{}, used: map[int]int{}, Layout: &Layout{
		Options: options, Found: found, Now: time.Now().UTC(), Info: found.Info, Stored: found.State, TimeUnit: time.Microsecond,
		From: None, To: None, Current: None, Version: None, Surrogate: None, DeletedAt: None, Hash: None, Watermark: None,
		OldFlag: None,
	}}
	var err error
	if b.Settings, err = b.Settle(found); err == nil && found.IsFile && (b.Settings.SCD != 1 || options.HashColumn != "") {
		err = errors.New("a file can only be a mirror, without --hash-column; name a table, as in warehouse.db#customers")
	}
	if err != nil {
		return nil, b.Info.ErrorAt(0, err)
	}
	b.Settings.Kinds = maps.Clone(b.Settings.Kinds)
	if err := b.matchNames(from.Info()); err != nil {
		return nil, err
	}
	if found.IsFile {
		for i := range found.Columns {
			b.use(i)
		}
	}
	if err := b.addData(from); err != nil {
		return nil, err
	}
	if found.IsFile && options.Deletes == "" && source.FindName(state.DeletedAt, source.Names(from.Info().Columns)) == None {
		b.OldFlag = found.existing(state.DeletedAt)
	}
	if err := b.addManaged(from.Info()); err != nil {
		return nil, b.Info.ErrorAt(0, err)
	}
	b.makeMissing()
	for _, column := range b.Columns {
		if column.Missing && found.LongestName > 0 && len(column.Name) > found.LongestName {
			return nil, b.Info.ErrorAt(0, fmt.Errorf("the name of column %q is longer than %d bytes; give it a shorter one with --rename", column.Name, found.LongestName))
		}
		b.Info.Columns = append(b.Info.Columns, column.Column.Column)
	}
	b.Info.Layout.Columns = len(b.Columns)
	if b.Stored != nil && b.Stored.SCD == 2 {
		b.Info.HistoryKey = b.Stored.Key
	}
	if b.Plan, err = equality.NewPlan(&b.Info, from.Info(), b.Equality); err != nil {
		return nil, err
	}
	if err := b.follow(); err != nil {
		return nil, err
	}
	if b.TimeUnit > time.Minute && !b.AsOf.Equal(b.AsOf.Truncate(b.TimeUnit)) {
		return nil, b.Info.ErrorAt(0, errors.New("it keeps only the dates of changes, so the time of day in --as-of would be cut; give a date"))
	}
	return b.Layout, nil
}

// use adds a column that the target has, unless it is there already, and returns its place.
func (b *builder) use(existing int) int {
	described := b.Found.Columns[existing]
	if place, isUsed := b.used[existing]; isUsed {
		return place
	}
	b.used[existing] = len(b.Columns)
	b.Columns = append(b.Columns, Column{Column: described, Fed: None, Copies: None, Previous: None, ChangedAt: None, Touched: new(atomic.Bool)})
	return len(b.Columns) - 1
}

// need adds the column of a name, which is made for origin if the target lacks it.
func (b *builder) need(name string, origin engine.Origin) int {
	if existing := b.Found.existing(name); existing != None {
		return b.use(existing)
	}
	origin.Name = b.Found.Syntax.Fold(name)
	b.origins[len(b.Columns)] = origin
	b.Columns = append(b.Columns, Column{Column: origin.Column, Missing: true, Fed: None, Copies: None, Previous: None, ChangedAt: None, Touched: new(atomic.Bool)})
	return len(b.Columns) - 1
}

// addData adds the columns that the source fills.
func (b *builder) addData(from source.Table) error {
	info := from.Info()
	rules := &b.Equality
	named := func(names []string, name string) bool {
		return source.FindName(name, names) != None
	}
	for i, own := range info.Columns {
		isKey := named(rules.Key, own.Name)
		leftOut := named(rules.Ignore, own.Name) || len(rules.Columns) > 0 && !isKey && !named(rules.Columns, own.Name)
		isWatermark := b.ByColumn != "" && own.Name == b.ByColumn
		existing := b.Found.existing(own.Name)
		switch {
		case existing == None && leftOut && isWatermark:
			// It is added without --add-columns, as a column that rowdrift needs for itself.
		case existing != None && b.Found.Columns[existing].Generated && isKey:
			return &table.ColumnError{Option: "key", Column: own.Name, Reason: "is generated in the target, so it cannot be written; choose another key"}
		case IsField(own.Name), existing != None && b.Found.Columns[existing].Generated, existing == None && b.Found.Exists && leftOut:
			rules.Ignore = append(slices.Clip(rules.Ignore), own.Name)
			continue
		case existing == None && b.Found.Exists && (isKey || !b.AddColumns):
			return b.Info.ErrorAt(0, fmt.Errorf("it has no column %q, which %s has; add it with --add-columns, pair it with --rename, or leave it out with --ignore",
				own.Name, info.Name))
		}
		origin := engine.Origin{Column: engine.Column{Column: own}, Key: isKey}
		if inDatabase, ok := from.(*engine.Table); ok {
			origin.Column = inDatabase.Columns[i]
			origin.Engine = inDatabase.Session.Dialect().Traits().Name
		}
		types := slices.Sorted(maps.Keys(rules.Types))
		typed := source.FindName(own.Name, types)
		if typed != None && (rules.Types[types[typed]] != own.Kind || own.Mixed) {
			origin = engine.Origin{Column: engine.Column{Column: source.Column{Kind: rules.Types[types[typed]]}}, Key: isKey}
		}
		if b.Record != nil {
			origin = verbatim(origin)
		}
		place := b.need(own.Name, origin)
		if isWatermark {
			b.Watermark = place
		}
		if kept := &b.Columns[place]; origin.Tagged && kept.Mixed && kept.Storage == source.AsGiven {
			// It holds this source's own cells, so a cell that changes only its kind has changed.
			kept.Kind = own.Kind
		}
		if typed != None {
			b.Columns[place].GivenKind = rules.Types[types[typed]]
			b.Columns[place].HasGivenKind = true
		}
	}
	return nil
}

// makeMissing gives the missing columns their types.
func (b *builder) makeMissing() {
	places := slices.Sorted(maps.Keys(b.origins))
	var origins []engine.Origin
	for _, place := range places {
		origin := b.origins[place]
		origin.Untyped = false
		origins = append(origins, origin)
	}
	for i, made := range b.columnsFor(origins) {
		if state.Reveal(&made, origins[i].Kind) && !b.Found.IsFile {
			if b.Settings.Kinds == nil {
				b.Settings.Kinds = map[string]string{}
			}
			b.Settings.Kinds[made.Name] = origins[i].Kind.String()
		}
		b.Columns[places[i]].Column = made
	}
	for _, place := range b.TimeColumns() {
		b.TimeUnit = max(b.TimeUnit, unitOf(&b.Columns[place].Column))
	}
}

// verbatim is the origin of a column that gives each value back as its source spelled it.
func verbatim(origin engine.Origin) engine.Origin {
	// A file's cells have kinds that SQLite lacks, and spellings that it would convert.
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
