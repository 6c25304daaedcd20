package jobfile

import (
	"errors"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/job"
	"github.com/rowdrift/rowdrift/internal/job/option"
	"github.com/rowdrift/rowdrift/internal/open"
)

// setting is an option's key and its value, with the variables filled in.
type setting struct {
	key  string
	line int
	kind kind
	// values has one entry for a scalar. For a mapping, names has the key of each.
	values, names []string
	// secret is set for a value that no message may repeat.
	secret bool
	// entries are the tables with their own options, under the key tables.
	entries []tableEntry
}

// cancels reports whether the value is [], which leaves the option as if it were not given.
func (s setting) cancels() bool { return len(s.values) == 0 }

// joined returns the value as one text. Passwords are looked for in that, since YAML splits [a:b,c@d] at its comma.
func (s setting) joined() string {
	items := slices.Clone(s.values)
	for i, name := range s.names {
		items[i] = name + "=" + items[i]
	}
	return strings.Join(items, ",")
}

func findSetting(settings []setting, key string) (setting, bool) {
	i := slices.IndexFunc(settings, func(s setting) bool { return s.key == key })
	if i < 0 {
		return setting{}, false
	}
	return settings[i], true
}

func (r *reader) readSettings(n *node) ([]setting, error) {
	if n.kind != mapping && n.kind != nothing {
		return nil, errorAt(n.line, "flags and their values belong here, as in key: id")
	}
	var settings []setting
	for i, key := range n.keys {
		read := r.readSetting
		if key.text == tablesKey {
			read = r.readTablesSetting
		}
		s, err := read(key, n.items[i])
		if err != nil {
			return nil, err
		}
		settings = append(settings, s)
	}
	return settings, nil
}

func (r *reader) readSetting(key, value *node) (setting, error) {
	s := setting{key: key.text, line: key.line, kind: value.kind}
	items := []*node{value}
	if value.kind == list || value.kind == mapping {
		items = value.items
	}
	for _, item := range items {
		text, err := r.text(item)
		if err != nil {
			return setting{}, err
		}
		s.values = append(s.values, text)
		s.secret = s.secret || strings.Contains(item.text, "${")
	}
	for _, name := range value.keys {
		s.names = append(s.names, name.text)
	}
	lower := strings.ToLower(s.joined())
	for _, sign := range []string{"://", "@", "password", "pwd"} {
		s.secret = s.secret || strings.Contains(lower, sign)
	}
	return s, nil
}

// options returns those that the job may set, bound to its fields.
func (j *Job) options() []option.Option {
	return append(option.Of(j.Spec.Command, &j.Spec), option.Quiet(&j.Quiet))
}

// optionsOf returns a command's options, bound to a job that nothing reads.
func optionsOf(command job.Command) []option.Option {
	scratch := Job{Spec: job.Spec{Command: command}}
	return scratch.options()
}

// readDefaults fails for a default that no command can take, whether or not a job uses it.
func (r *reader) readDefaults(n *node) error {
	defaults, err := r.readSettings(n)
	if err != nil {
		return err
	}
	var all []option.Option
	for _, command := range commands {
		all = append(all, optionsOf(command)...)
	}
	for _, s := range defaults {
		o, found := option.Find(all, s.key)
		if !found {
			return unknownKey(s.line, s.key, namesOf(all))
		}
		if err := s.apply(o); err != nil {
			return err
		}
		if err := checkDefaultEntries(s.entries); err != nil {
			return err
		}
	}
	r.defaults = defaults
	return nil
}

// withDefaults adds the defaults that a job does not override, and that fit its command and its tables.
func (r *reader) withDefaults(own []setting, spec job.Spec) []setting {
	unfit := []string{tablesKey, "exclude-tables"}
	if spec.AllTables {
		unfit = []string{"key", "columns", "rename", "track"}
	}
	every, hasEvery := findSetting(slices.Concat(own, r.defaults), "every")
	if !hasEvery || every.cancels() {
		unfit = append(unfit, "metrics", "log-format")
	}
	options := optionsOf(spec.Command)
	settings := slices.Clone(own)
	for _, s := range r.defaults {
		if _, known := option.Find(options, s.key); !known || slices.Contains(unfit, s.key) {
			continue
		}
		s.entries = entriesFor(spec.Command, s.entries)
		i := slices.IndexFunc(own, func(other setting) bool { return other.key == s.key })
		switch {
		case i < 0:
			settings = append(settings, s)
		case s.key == tablesKey:
			settings[i] = mergeTables(own[i], s)
		}
	}
	return settings
}

// configure fills the job's Spec and checks it. An error is on the line of the setting at fault, or else on the job's.
func (j *Job) configure(settings []setting) error {
	if err := j.fill(settings); err != nil {
		return err
	}
	for _, table := range []job.Table{j.Spec.From, j.Spec.To} {
		if err := open.CheckEngine(table.Address); err != nil {
			return errorAt(j.Line, "%v", err)
		}
	}
	if err := j.addEntries(settings); err != nil {
		return err
	}
	err := j.Spec.Check()
	if err == nil {
		return nil
	}
	line := j.Line
	if invalid, ok := errors.AsType[*job.OptionError](err); ok {
		if invalid.Entry != nil {
			line = invalid.Entry.Line
			settings = settingsOfEntry(settings, invalid.Entry.Name)
		}
		if s, found := findSetting(settings, invalid.Option); found {
			o, _ := option.Find(j.options(), s.key)
			return s.invalid(o, err.Error())
		}
	}
	return errorAt(line, "%v", err)
}

// fill gives each setting to its option.
func (j *Job) fill(settings []setting) error {
	options := j.options()
	for _, s := range settings {
		o, found := option.Find(options, s.key)
		if !found {
			return j.unknownOption(s)
		}
		if err := s.apply(o); err != nil {
			return err
		}
	}
	return nil
}

// apply gives the value to its option.
func (s setting) apply(o option.Option) error {
	switch {
	case s.cancels():
		return nil
	case s.kind != scalar && !o.IsList():
		return errorAt(s.line, "%s takes one value, and not a list or keys", s.key)
	case s.kind == mapping && !o.TakesPairs():
		return errorAt(s.line, "%s takes a list, and not keys; write it as %[1]s: [a, b]", s.key)
	}
	if err := s.store(o); err != nil {
		return s.invalid(o, s.key+": "+err.Error())
	}
	return nil
}

func (s setting) store(o option.Option) error {
	if err := option.CheckNoPassword(s.key, s.joined()); err != nil {
		return err
	}
	switch s.kind {
	case scalar:
		return o.Set(s.values[0])
	case list:
		return o.AddItems(s.values)
	}
	for i, name := range s.names {
		if err := o.AddPair(name, s.values[i]); err != nil {
			return err
		}
	}
	return nil
}

// invalid is the error for the setting's value. It withholds a message that may repeat a secret, or a part of one.
func (s setting) invalid(o option.Option, message string) error {
	if s.secret {
		usage := strings.ReplaceAll(o.Usage, "`", "")
		return errorAt(s.line, "%s cannot take this value here, which is not shown since it may be a secret; it is for: %s", s.key, usage)
	}
	return errorAt(s.line, "%s", message)
}

func (j *Job) unknownOption(s setting) error {
	for _, command := range commands {
		if _, found := option.Find(optionsOf(command), s.key); found {
			return errorAt(s.line, "%s is for %s, and this job is a %s; leave it out", s.key, command, j.Spec.Command)
		}
	}
	options := j.options()
	for _, o := range options {
		if o.Short != "" && o.Short == s.key {
			return errorAt(s.line, "unknown key %q; use the flag's long name, %s", s.key, o.Name)
		}
	}
	return unknownKey(s.line, s.key, append(namesOf(options), "name"))
}

func namesOf(options []option.Option) []string {
	var names []string
	for _, o := range options {
		if !slices.Contains(names, o.Name) {
			names = append(names, o.Name)
		}
	}
	return names
}

// unknownKey repeats the key only if it is a word.
func unknownKey(line int, key string, choices []string) error {
	if bare := strings.TrimLeft(key, "-"); isWord(bare) {
		return errorAt(line, "unknown key %q; %s", key, display.Suggest(bare, choices))
	}
	return errorAt(line, "this key is unknown; the keys here are %s", strings.Join(choices, ", "))
}
