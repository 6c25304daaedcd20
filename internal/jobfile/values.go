package jobfile

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/rowdrift/rowdrift/internal/display"
)

// Setting is a flag's name and its value, as a command line would have it.
type Setting struct {
	Key, Value string
	Line       int
	// IsList is set for a list or a mapping, which Value joins with commas.
	IsList bool
	// Secret is set for a value that no message may repeat.
	Secret bool
}

// Cancels reports whether the value is [], which leaves the flag as if it were not given.
func (s Setting) Cancels() bool { return s.IsList && s.Value == "" }

// isWord reports whether a text is safe to repeat: an address with a password is none.
func isWord(text string) bool {
	matched, _ := regexp.MatchString(`^[\pL\pN_][\pL\pN_. -]{0,63}$`, text)
	return matched
}

// UnknownKey is the error for a key that is not among the choices.
func UnknownKey(line int, key string, choices []string) error {
	if bare := strings.TrimLeft(key, "-"); isWord(bare) {
		return errorAt(line, "unknown key %q; %s", key, display.Suggest(bare, choices))
	}
	return errorAt(line, "this key is unknown; the keys here are %s", strings.Join(choices, ", "))
}

func (r *reader) setting(key, value *node) (s Setting, err error) {
	s = Setting{Key: key.text, Line: key.line, IsList: value.kind == list || value.kind == mapping}
	items := value.items
	if !s.IsList {
		items = []*node{value}
	}
	parts := make([]string, len(items))
	for i, item := range items {
		if parts[i], err = r.text(item); err != nil {
			return s, err
		}
		if value.kind == mapping {
			parts[i] = value.keys[i].text + "=" + parts[i]
		}
		lower := strings.ToLower(parts[i])
		s.Secret = s.Secret || strings.Contains(item.text, "${") || strings.Contains(lower, "://") || strings.Contains(lower, "@") ||
			strings.Contains(lower, "password") || strings.Contains(lower, "pwd")
		if s.IsList && strings.ContainsAny(parts[i], ",\"\n") {
			parts[i] = `"` + strings.ReplaceAll(parts[i], `"`, `""`) + `"`
		}
	}
	s.Value = strings.Join(parts, ",")
	return s, nil
}

// text returns a scalar with its variables filled in. $${ stands for ${.
func (r *reader) text(n *node) (string, error) {
	switch n.kind {
	case nothing:
		return "", errorAt(n.line, "a value is missing; give one, or '' for empty text")
	case list, mapping:
		return "", errorAt(n.line, "one value belongs here, and not a list or keys")
	case scalar:
	}
	var filled strings.Builder
	for rest := n.text; ; {
		before, after, found := strings.Cut(rest, "${")
		filled.WriteString(before)
		if !found {
			return filled.String(), nil
		}
		rest = after
		if strings.HasSuffix(before, "$") {
			filled.WriteByte('{')
			continue
		}
		var name string
		if name, rest, found = strings.Cut(after, "}"); !found || !r.variable.MatchString(name) {
			return "", errorAt(n.line, "${ must start a variable, as in ${PASSWORD}; write $${ for those two signs themselves")
		}
		value, isSet := r.lookUp(name)
		if !isSet {
			if _, found := r.connections[name]; found {
				return "", errorAt(n.line, "the variable %s is not set; a table of that connection is written %[1]s#TABLE", name)
			}
			return "", errorAt(n.line, "the variable %s is not set; export it before the run", name)
		}
		if strings.HasPrefix(rest, "@") && r.beforePassword.MatchString(filled.String()) {
			value = strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
		}
		filled.WriteString(value)
	}
}
