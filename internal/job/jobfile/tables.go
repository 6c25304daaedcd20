package jobfile

import (
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/job"
	"github.com/rowdrift/rowdrift/internal/job/option"
)

const tablesKey = "tables"

// tableEntry is a table's name with its own settings.
type tableEntry struct {
	name     string
	line     int
	settings []setting
}

// readTablesSetting reads the value of the key tables, which has three forms:
//
//	tables: [orders, dim_*]                 chooses, as the flag does
//	tables: {orders: {key: id}}             gives options, and chooses nothing
//	tables: [{orders: {key: id}}, dim_*]    does both
func (r *reader) readTablesSetting(key, value *node) (setting, error) {
	if value.kind == mapping {
		entries, err := r.readTableEntries(value)
		return setting{key: key.text, line: key.line, entries: entries}, err
	}
	if value.kind != list {
		return r.readSetting(key, value)
	}
	patterns := &node{kind: list}
	var entries []tableEntry
	for _, item := range value.items {
		if item.kind != mapping {
			patterns.items = append(patterns.items, item)
			continue
		}
		more, err := r.readTableEntries(item)
		if err != nil {
			return setting{}, err
		}
		entries = append(entries, more...)
	}
	s, err := r.readSetting(key, patterns)
	s.entries = entries
	for _, entry := range entries {
		s.values = append(s.values, job.PatternOf(entry.name))
	}
	return s, err
}

func (r *reader) readTableEntries(n *node) ([]tableEntry, error) {
	var entries []tableEntry
	for i, key := range n.keys {
		if err := option.CheckNoPassword(tablesKey, key.text); err != nil {
			return nil, errorAt(key.line, "%v; give a table's name", err)
		}
		body := n.items[i]
		if body.kind != mapping && body.kind != nothing || body.get(tablesKey) != nil {
			return nil, errorAt(key.line, "a table's name and its options belong here, as in orders: {key: id}")
		}
		settings, err := r.readSettings(body)
		if err != nil {
			return nil, err
		}
		entries = append(entries, tableEntry{name: key.text, line: key.line, settings: settings})
	}
	return entries, nil
}

// mergeTables joins a job's tables with the default. The job's patterns, if it has
// any, replace those of the default, and each entry replaces that of its name. [] cancels all.
func mergeTables(own, byDefault setting) setting {
	if own.kind == list && own.cancels() {
		return own
	}
	merged := own
	if own.cancels() {
		merged = byDefault
	}
	merged.entries = slices.Clone(own.entries)
	for _, entry := range byDefault.entries {
		if !slices.ContainsFunc(own.entries, func(other tableEntry) bool { return strings.EqualFold(other.name, entry.name) }) {
			merged.entries = append(merged.entries, entry)
		}
	}
	return merged
}

// entryOptions returns those that a table can have for itself, bound to a Spec that nothing reads.
func entryOptions(command job.Command) []option.Option {
	return option.OfEntry(command, new(job.Spec))
}

// checkDefaultEntries fails for a setting that no table can take. A sync has all the options that a diff has.
func checkDefaultEntries(entries []tableEntry) error {
	for _, entry := range entries {
		if err := entry.check(job.CommandSync); err != nil {
			return err
		}
	}
	return nil
}

// entriesFor drops the settings that a command does not have, so that a sync and a diff can share default entries.
func entriesFor(command job.Command, entries []tableEntry) []tableEntry {
	names := namesOf(entryOptions(command))
	fitted := slices.Clone(entries)
	for i, entry := range fitted {
		fitted[i].settings = slices.DeleteFunc(slices.Clone(entry.settings), func(s setting) bool { return !slices.Contains(names, s.key) })
	}
	return fitted
}

// check fails for a setting that is wrong whatever the job's others are.
func (e tableEntry) check(command job.Command) error {
	options := entryOptions(command)
	for _, s := range e.settings {
		o, found := option.Find(options, s.key)
		if !found {
			return unknownEntryOption(command, s)
		}
		if err := s.apply(o); err != nil {
			return err
		}
	}
	return nil
}

func unknownEntryOption(command job.Command, s setting) error {
	names := namesOf(entryOptions(command))
	switch {
	case slices.Contains(namesOf(optionsOf(command)), s.key):
		return errorAt(s.line, "%s is for the whole job; move it out of tables. A table can have %s", s.key, strings.Join(names, ", "))
	case slices.Contains(namesOf(optionsOf(job.CommandSync)), s.key):
		return errorAt(s.line, "%s is for sync, and this job is a %s; leave it out", s.key, command)
	}
	return unknownKey(s.line, s.key, names)
}

// over returns the entry's settings, and those of the job that it does not replace.
// All of these are given the entry's line, since it is the entry that they do not fit if they fail.
func (e tableEntry) over(shared []setting) []setting {
	settings := slices.Clone(e.settings)
	for _, s := range shared {
		if _, isReplaced := findSetting(e.settings, s.key); !isReplaced {
			s.line = e.line
			settings = append(settings, s)
		}
	}
	return settings
}

// addEntries gives the job's Spec, which is otherwise filled, the entries among its settings.
func (j *Job) addEntries(settings []setting) error {
	tables, _ := findSetting(settings, tablesKey)
	hasOptions := func(e tableEntry) bool { return len(e.settings) > 0 }
	if len(tables.entries) > 0 && len(tables.values) == 0 && !slices.ContainsFunc(tables.entries, hasOptions) {
		return errorAt(tables.line, "these tables have no options, and a mapping chooses none; to choose them, write a list, as in tables: [orders, items]")
	}
	shared := j.Spec
	for _, e := range tables.entries {
		if err := e.check(shared.Command); err != nil {
			return err
		}
		own := Job{Spec: job.Spec{Command: shared.Command}}
		own.Spec.SetTables(shared.From.Address, shared.To.Address)
		if err := own.fill(e.over(settings)); err != nil {
			return err
		}
		entry := job.NewEntry(e.name, shared, own.Spec)
		entry.Line = e.line
		j.Spec.Entries = append(j.Spec.Entries, entry)
	}
	return nil
}

// settingsOfEntry returns all the settings that hold for the table whose entry has a name.
func settingsOfEntry(settings []setting, name string) []setting {
	tables, _ := findSetting(settings, tablesKey)
	i := slices.IndexFunc(tables.entries, func(e tableEntry) bool { return e.name == name })
	return tables.entries[i].over(settings)
}
