package mapping

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/table"
)

// builder works a mapping out.
type builder struct {
	*Mapping
	options TableOptions
	// origins holds, for each missing column, what it is made for.
	origins map[int]engine.Origin
	// used holds the index in the mapping of each of the target's columns that has one.
	used map[int]int
}

// New pairs the input's columns with the target's. It gives them the target's names, in the Info of the input's table.
func New(input Input, target *Target, options Options) (*Mapping, error) {
	b, err := newBuilder(input, target, options)
	if err != nil {
		return nil, target.Info.ErrorAt(0, err)
	}
	from := input.Table.Info()
	if len(from.Columns) == 0 {
		b.fillBlankSource(from)
	}
	if err := b.matchNames(from); err != nil {
		return nil, err
	}
	if err := b.addColumns(); err != nil {
		return nil, err
	}
	if err := b.describe(); err != nil {
		return nil, b.Info.ErrorAt(0, err)
	}
	if b.Comparison, err = equality.NewPlan(&b.Info, from, b.Equality); err != nil {
		return nil, err
	}
	if err := b.assignRoles(); err != nil {
		return nil, err
	}
	if b.TimeUnit > time.Minute && !b.Run.AsOf.Equal(b.Run.AsOf.Truncate(b.TimeUnit)) {
		return nil, b.Info.ErrorAt(0, errors.New("it keeps only the dates of changes, so the time of day in --as-of would be cut; give a date"))
	}
	return b.Mapping, nil
}

func newBuilder(input Input, target *Target, options Options) (*builder, error) {
	settings, err := options.Table.Resolve(target)
	if err != nil {
		return nil, err
	}
	if target.IsFile && (settings.SCD != 1 || options.Table.HashColumn != "") {
		return nil, errors.New("a file can only be a mirror, without --hash-column; name a table, as in warehouse.db#customers")
	}
	settings.Kinds = maps.Clone(settings.Kinds)
	remembered := options.Table.remembered(target)
	remembered.Capture = state.Capture{}
	m := &Mapping{
		Input: input, Target: target, Run: options.Run, Equality: options.Equality,
		Settings: settings, Checkpoint: remembered.Checkpoint, Inputs: remembered.Inputs,
		Now: time.Now().UTC(), Info: target.Info, TimeUnit: time.Microsecond,
		IsPartial: input.Kind != Comparison || target.IsScoped, UsesDigests: options.Table.HashColumn != "",
		From: None, To: None, Current: None, Version: None, Surrogate: None, DeletedAt: None, Hash: None, Watermark: None, LeftoverFlag: None,
	}
	if m.Run.KeepsJournal {
		m.JournalLimits = m.Run.Limits.WithMemory(m.Run.Limits.Memory / 4)
		m.Run.Limits.Memory -= m.JournalLimits.Memory
	}
	return &builder{Mapping: m, options: options.Table, origins: map[int]engine.Origin{}, used: map[int]int{}}, nil
}

// fillBlankSource gives a source that shows no columns those of the key, so that it passes for an empty table.
func (b *builder) fillBlankSource(from *source.Info) {
	b.SourceIsBlank = true
	key := b.Equality.Key
	if len(key) == 0 {
		key = b.Target.Key
	}
	for _, name := range key {
		from.Columns = append(from.Columns, source.Column{Name: name, Untyped: true})
	}
	from.Layout.Columns = len(from.Columns)
}

func (b *builder) addColumns() error {
	from := b.Input.Table.Info()
	// A file is written anew, and so needs all its columns, in their order.
	if b.Target.IsFile {
		for i := range b.Target.Columns {
			b.use(i)
		}
	}
	if err := b.addData(b.Input.Table); err != nil {
		return err
	}
	if b.Target.IsFile && b.options.Deletes == "" && source.FindName(state.DeletedAt, source.Names(from.Columns)) == None {
		b.LeftoverFlag = b.Target.existing(state.DeletedAt)
	}
	if err := b.addManaged(from); err != nil {
		return b.Info.ErrorAt(0, err)
	}
	b.makeMissing()
	return nil
}

// describe completes Info.
func (b *builder) describe() error {
	longest := b.Target.LongestName
	for _, column := range b.Columns {
		if column.Missing && longest > 0 && len(column.Name) > longest {
			return fmt.Errorf("the name of column %q is longer than %d bytes; give it a shorter one with --rename", column.Name, longest)
		}
		b.Info.Columns = append(b.Info.Columns, column.Column.Column)
	}
	b.Info.Layout.Columns = len(b.Columns)
	if stored := b.Target.Stored(); stored.SCD == 2 {
		b.Info.HistoryKey = stored.Key
	}
	return nil
}

// use adds a column that the target has, unless it is there already, and returns its place.
func (b *builder) use(existing int) int {
	described := b.Target.Columns[existing]
	if index, isUsed := b.used[existing]; isUsed {
		return index
	}
	b.used[existing] = len(b.Columns)
	b.Columns = append(b.Columns, Column{Column: described, SourceIndex: None, CopiedFrom: None, Previous: None, ChangedAt: None})
	return len(b.Columns) - 1
}

// need adds the column of a name, which is made for origin if the target lacks it.
func (b *builder) need(name string, origin engine.Origin) int {
	if existing := b.Target.existing(name); existing != None {
		return b.use(existing)
	}
	origin.Name = b.Target.Syntax.Fold(name)
	b.origins[len(b.Columns)] = origin
	b.Columns = append(b.Columns, Column{Column: origin.Column, Missing: true, SourceIndex: None, CopiedFrom: None, Previous: None, ChangedAt: None})
	return len(b.Columns) - 1
}

// addData adds the columns that the source fills.
func (b *builder) addData(from source.Table) error {
	info := from.Info()
	rules := &b.Equality
	named := func(names []string, name string) bool {
		return source.FindName(name, names) != None
	}
	for i, column := range info.Columns {
		isKey := named(rules.Key, column.Name)
		leftOut := named(rules.Ignore, column.Name) || len(rules.Columns) > 0 && !isKey && !named(rules.Columns, column.Name)
		isWatermark := b.Input.Watermark != "" && column.Name == b.Input.Watermark
		existing := b.Target.existing(column.Name)
		switch {
		case existing == None && leftOut && isWatermark:
			// It is added without --add-columns, as a column that rowdrift needs for itself.
		case existing != None && b.Target.Columns[existing].Generated && isKey:
			return &table.ColumnError{Option: "key", Column: column.Name, Reason: "is generated in the target, so it cannot be written; choose another key"}
		case IsField(column.Name), existing != None && b.Target.Columns[existing].Generated, existing == None && b.Target.Exists && leftOut:
			rules.Ignore = append(slices.Clip(rules.Ignore), column.Name)
			continue
		case existing == None && b.Target.Exists && (isKey || !b.options.AddColumns):
			return b.Info.ErrorAt(0, fmt.Errorf("it has no column %q, which %s has; add it with --add-columns, pair it with --rename, or leave it out with --ignore",
				column.Name, info.Name))
		}
		origin := engine.Origin{Column: engine.Column{Column: column}, Key: isKey}
		if inDatabase, ok := from.(*engine.Table); ok {
			origin.Column = inDatabase.Columns[i]
			origin.Engine = inDatabase.Session.Dialect().Traits().Name
		}
		types := slices.Sorted(maps.Keys(rules.Types))
		typed := source.FindName(column.Name, types)
		if typed != None && (rules.Types[types[typed]] != column.Kind || column.Mixed) {
			origin = engine.Origin{Column: engine.Column{Column: source.Column{Kind: rules.Types[types[typed]]}}, Key: isKey}
		}
		if b.Run.KeepsJournal {
			origin = verbatim(origin)
		}
		index := b.need(column.Name, origin)
		if isWatermark {
			b.Watermark = index
		}
		if mapped := &b.Columns[index]; origin.Tagged && mapped.Mixed && mapped.Storage == source.AsGiven {
			// It holds this source's own cells, so a cell that changes only its kind has changed.
			mapped.Kind = column.Kind
		}
		if typed != None {
			b.Columns[index].GivenKind = rules.Types[types[typed]]
			b.Columns[index].HasGivenKind = true
		}
	}
	return nil
}

// makeMissing gives the missing columns their types.
func (b *builder) makeMissing() {
	indexes := slices.Sorted(maps.Keys(b.origins))
	var origins []engine.Origin
	for _, index := range indexes {
		origin := b.origins[index]
		origin.Untyped = false
		origins = append(origins, origin)
	}
	for i, made := range b.Target.Storage.ColumnsFor(origins) {
		if state.Reveal(&made, origins[i].Kind) && !b.Target.IsFile {
			if b.Settings.Kinds == nil {
				b.Settings.Kinds = map[string]string{}
			}
			b.Settings.Kinds[made.Name] = origins[i].Kind.String()
		}
		b.Columns[indexes[i]].Column = made
	}
	for _, index := range b.TimeColumns() {
		b.TimeUnit = max(b.TimeUnit, unitOf(&b.Columns[index].Column))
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
