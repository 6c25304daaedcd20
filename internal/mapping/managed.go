package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/table"
)

func originOf(kind table.Kind, size int) engine.Origin {
	return engine.Origin{Column: engine.Column{Column: source.Column{Kind: kind, Size: size}}}
}

// addManaged adds the columns that a run fills itself.
func (b *builder) addManaged(from *source.Info) error {
	inSource := func(name string) bool {
		return source.FindName(name, source.Names(from.Columns)) != None
	}
	if b.Settings.SCD == 2 {
		b.nameHistory()
	} else if b.Target.State == nil && !b.options.Reset && !b.Target.IsFile && slices.ContainsFunc([]string{"valid_to", "dbt_valid_to"}, func(name string) bool {
		return b.Target.Has(name) && !inSource(name) && b.Target.existing(name[:len(name)-len("to")]+"from") != None
	}) {
		return errors.New("it looks like a table of versions, which a mirror would overwrite; pass --scd 2, or --reset if it is none")
	}
	if i := slices.IndexFunc(b.Settings.Managed(), inSource); i >= 0 {
		return fmt.Errorf("rowdrift fills its column %q, but %s has one of that name; give that another with --rename", b.Settings.Managed()[i], from.Name)
	}
	for i, name := range b.Settings.Managed() {
		if slices.ContainsFunc(b.Settings.Managed()[:i], func(other string) bool { return strings.EqualFold(other, name) }) {
			return fmt.Errorf("its column %q would have two jobs; give --hash-column, --surrogate-key and --history-columns names of their own", name)
		}
	}
	if b.Settings.SCD == 2 {
		if err := b.addHistory(); err != nil {
			return err
		}
	}
	for i := 0; i < len(b.Settings.Track) && b.Settings.SCD == 3; i++ {
		name := b.Settings.Track[i]
		index := slices.IndexFunc(b.Columns, func(c Column) bool { return c.Name == name })
		if index < 0 {
			continue
		}
		like, isNew := b.origins[index]
		if !isNew {
			like = engine.Origin{Column: b.Columns[index].Column, Engine: b.Target.Engine}
			like.Custom = false
		}
		previous := b.need(state.Previous(name), like)
		changedAt := b.need(state.ChangedAt(name), originOf(table.Instant, 0))
		b.Columns[index].Previous = previous
		b.Columns[index].ChangedAt = changedAt
	}
	if b.Settings.HasFlags {
		b.DeletedAt = b.need(state.DeletedAt, originOf(table.Instant, 0))
	}
	if hash := &b.Settings.Hash; hash.Column != "" {
		b.Hash = b.need(hash.Column, originOf(table.Text, DigestDigits))
		hash.Column = b.Columns[b.Hash].Name
		if b.Columns[b.Hash].Kind != table.Text {
			return fmt.Errorf("its column %q is not text; give --hash-column one that holds %d characters, or a new name", hash.Column, DigestDigits)
		}
		for _, name := range hash.Covers {
			if existing := b.Target.existing(name); existing != None {
				b.use(existing)
			}
		}
	}
	b.addCarried(from)
	return nil
}

// nameHistory fills in the usual names, or those of a dbt snapshot.
func (b *builder) nameHistory() {
	history := &b.Settings.History
	prefix := ""
	if !b.Target.Has("valid_from") && b.Target.Has("dbt_valid_from") {
		prefix = "dbt_"
	}
	history.From = cmp.Or(history.From, prefix+"valid_from")
	history.To = cmp.Or(history.To, prefix+"valid_to")
	adopts := b.Target.State == nil || b.options.Reset
	if !b.Target.Exists || adopts && b.Target.Has("is_current") {
		history.Current = cmp.Or(history.Current, "is_current")
	}
	if !b.Target.Exists || adopts && b.Target.Has("row_version") {
		history.Version = cmp.Or(history.Version, "row_version")
	}
}

func (b *builder) addHistory() error {
	history := &b.Settings.History
	for _, part := range []struct {
		name   *string
		index  *int
		origin engine.Origin
	}{
		{&history.From, &b.From, originOf(table.Instant, 0)}, {&history.To, &b.To, originOf(table.Instant, 0)},
		{&history.Current, &b.Current, originOf(table.Boolean, 0)}, {&history.Version, &b.Version, originOf(table.Integer, 32)},
		{&history.Surrogate, &b.Surrogate, originOf(table.Integer, 64)},
	} {
		if *part.name == "" {
			continue
		}
		existing := b.Target.existing(*part.name)
		if existing == None && b.Target.Exists {
			return fmt.Errorf("it has no column %q for its history; name its own with --history-columns from=…,to=…, or let rowdrift create a new table", *part.name)
		}
		// The engine fills one that is generated, or that numbers its rows.
		if existing != None && (b.Target.Columns[existing].Generated || b.Target.Columns[existing].AutoIncrement) && part.index != &b.From && part.index != &b.To {
			continue
		}
		*part.index = b.need(*part.name, part.origin)
		*part.name = b.Columns[*part.index].Name
	}
	return nil
}
