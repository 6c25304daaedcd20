package source

import (
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/value"
)

// Names returns the names of the columns.
func Names(columns []Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}

// LooseName normalises a name, so that two are equal if they differ only in case or in surrounding spaces.
func LooseName(name string) string {
	return string(value.AppendFolded(nil, []byte(strings.TrimSpace(name))))
}

// NamesAlike reports whether two names have the same LooseName.
func NamesAlike(a, b string) bool {
	return strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b))
}

// MatchName returns the index of name in names. Without an exact match, it returns the indexes of all names with the
// same LooseName.
func MatchName(name string, names []string) (positions []int) {
	if i := slices.Index(names, name); i >= 0 {
		return []int{i}
	}
	for i, other := range names {
		if NamesAlike(name, other) {
			positions = append(positions, i)
		}
	}
	return positions
}

// NameIndex is FindName for many look-ups among the same names.
type NameIndex struct{ exact, loose map[string]int }

// IndexNames takes names that all differ.
func IndexNames(names []string) *NameIndex {
	index := &NameIndex{exact: map[string]int{}, loose: map[string]int{}}
	for position, name := range names {
		index.exact[name] = position
		loose := LooseName(name)
		if _, isTaken := index.loose[loose]; isTaken {
			position = -1
		}
		index.loose[loose] = position
	}
	return index
}

// Has reports whether a name is there exactly.
func (x *NameIndex) Has(name string) bool {
	_, found := x.exact[name]
	return found
}

// Find is FindName on the indexed names.
func (x *NameIndex) Find(name string) int {
	if position, found := x.exact[name]; found {
		return position
	}
	if position, found := x.loose[LooseName(name)]; found {
		return position
	}
	return -1
}

// FindName returns the index that MatchName finds, or -1 if it finds none or several.
func FindName(name string, names []string) int {
	if positions := MatchName(name, names); len(positions) == 1 {
		return positions[0]
	}
	return -1
}
