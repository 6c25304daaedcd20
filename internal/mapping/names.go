package mapping

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// FieldName marks a column of a change file that holds no data. No real name has a NUL.
func FieldName(name string) string { return "\x00" + name }

// IsField reports whether a name is from FieldName.
func IsField(name string) bool { return strings.HasPrefix(name, "\x00") }

// matchNames gives the source's columns the target's names, rewrites the options
// to use them, and chooses the key.
func (b *builder) matchNames(info *source.Info) error {
	rules := &b.Equality
	before := source.Names(info.Columns)
	find := func(name string) int { return source.FindName(name, before) }
	info.Columns = slices.Clone(info.Columns)
	for _, from := range slices.Sorted(maps.Keys(rules.Rename)) {
		to := rules.Rename[from]
		// A pair is also taken the way round that diff has it, with the target as the old table.
		if find(from) == None || b.Target.Exists && !b.Target.Has(to) && b.Target.Has(from) {
			from, to = to, from
		}
		if find(from) == None {
			return &table.ColumnError{Option: "rename", Column: to, Reason: fmt.Sprintf("is not in %s; %s", info.Name, display.Suggest(to, before))}
		}
		info.Columns[find(from)].Name = to
	}
	var after []string
	isTaken := map[string]bool{}
	for i := range info.Columns {
		column := &info.Columns[i]
		if existing := b.Target.existing(column.Name); existing != None {
			column.Name = b.Target.Columns[existing].Name
		} else {
			column.Name = b.Target.Syntax.Fold(column.Name)
		}
		if isTaken[column.Name] {
			return info.ErrorAt(0, fmt.Errorf("two of its columns would go into %q; give one another name with --rename", column.Name))
		}
		isTaken[column.Name] = true
		after = append(after, column.Name)
	}
	renamed := func(name string) string {
		if i := source.FindName(name, after); i != None {
			return after[i]
		}
		if i := find(name); i != None {
			return after[i]
		}
		return name
	}
	primary := renamedList(info.Key, renamed)
	rules.Rename = nil
	info.Key = nil
	rules.Key = renamedList(rules.Key, renamed)
	rules.Columns = renamedList(rules.Columns, renamed)
	rules.Ignore = renamedList(rules.Ignore, renamed)
	rules.Types = renamedKeys(rules.Types, renamed)
	rules.Tolerances = renamedKeys(rules.Tolerances, renamed)
	// The target's own columns are left alone in any case.
	rules.Ignore = slices.DeleteFunc(rules.Ignore, func(name string) bool { return !slices.Contains(after, name) && b.Target.Has(name) })
	b.options.Track = renamedList(b.options.Track, renamed)
	b.Settings.Track = renamedList(b.Settings.Track, renamed)
	if column := find(b.Input.Watermark); b.Input.Watermark != "" && column != None {
		b.Input.Watermark = after[column]
	}
	if err := b.chooseKey(primary); err != nil {
		return err
	}
	for option, names := range map[string][]string{"key": rules.Key, "track": b.options.Track} {
		if i := slices.IndexFunc(names, func(name string) bool { return !slices.Contains(after, name) }); i >= 0 {
			choices := slices.DeleteFunc(after, IsField)
			return &table.ColumnError{Option: option, Column: names[i], Reason: fmt.Sprintf("is not in %s; %s", info.Name, display.Suggest(names[i], choices))}
		}
	}
	return nil
}

// ErrNoKey is the error of a run that neither is given a key nor finds one.
var ErrNoKey = errors.New("no key is known; name the columns that identify a row with -k")

func (b *builder) chooseKey(primary []string) error {
	key := &b.Equality.Key
	candidates := [][]string{*key, b.Settings.Key, primary}
	if b.Settings.SCD != 2 {
		candidates = append(candidates, b.Target.Key)
	}
	i := slices.IndexFunc(candidates, func(names []string) bool { return len(names) > 0 })
	if i < 0 {
		return ErrNoKey
	}
	*key = candidates[i]
	// A change file's key says nothing of NULL.
	b.KeyIsPrimary = slices.Equal(candidates[i], primary) && b.Input.Kind != ChangeFile
	return nil
}

func renamedList(names []string, renamed func(string) string) (list []string) {
	for _, name := range names {
		list = append(list, renamed(name))
	}
	return list
}

func renamedKeys[T any](settings map[string]T, renamed func(string) string) map[string]T {
	byNewName := make(map[string]T, len(settings))
	for name, setting := range settings {
		byNewName[renamed(name)] = setting
	}
	return byNewName
}
