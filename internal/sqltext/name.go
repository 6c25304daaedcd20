package sqltext

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// QuoteWith returns a Dialect's Quote, which doubles the closing mark within a name.
func QuoteWith(opening, closing string) func(string) string {
	return func(name string) string {
		return opening + strings.ReplaceAll(name, closing, closing+closing) + closing
	}
}

// Name quotes the parts of a name, such as a schema and a table, and joins them.
func (d *Dialect) Name(parts ...string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = d.Quote(part)
	}
	return strings.Join(quoted, ".")
}

// CheckScriptName fails for a name that is not safe in a script, even when quoted.
// A driver takes any name, but a command-line client reads the text first.
func (d *Dialect) CheckScriptName(name string) error {
	switch {
	case name == "":
		return errors.New("is empty")
	case strings.ContainsRune(name, 0), strings.ContainsFunc(d.Quote(name), unicode.IsControl):
		return errors.New("holds a control character")
	case d.Unsafe != "" && strings.Contains(name, d.Unsafe):
		return errors.New(d.UnsafeProblem)
	}
	return nil
}

// SplitName takes apart a name such as sales.orders. A part in double quotes may
// hold dots, and two double quotes for one.
func SplitName(name string) ([]string, error) {
	var parts []string
	var part []byte
	quoted := false
	for i := 0; i < len(name); i++ {
		b := name[i]
		switch {
		case quoted && strings.HasPrefix(name[i:], `""`):
			part = append(part, '"')
			i++
		case b == '"' && (quoted || len(part) == 0):
			quoted = !quoted
		case b == '.' && !quoted:
			parts = append(parts, string(part))
			part = nil
		default:
			part = append(part, b)
		}
	}
	parts = append(parts, string(part))
	if quoted || slices.Contains(parts, "") {
		return nil, fmt.Errorf(`%q is not a table's name; write it as table or schema.table, with "quotes" around a part that holds a dot`, name)
	}
	return parts, nil
}
