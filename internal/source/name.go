package source

import (
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/value"
)

// Names returns those of some columns.
func Names(columns []Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}

// LooseName is the spelling that two names share if they differ only in case, or in the spaces around them.
func LooseName(name string) string {
	return string(value.AppendFolded(nil, []byte(strings.TrimSpace(name))))
}

// NamesAlike reports whether two names have the same LooseName.
func NamesAlike(a, b string) bool {
	return strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b))
}

// Meanings returns the place of a name among others, or else the places of all that are alike.
func Meanings(name string, names []string) (places []int) {
	if i := slices.Index(names, name); i >= 0 {
		return []int{i}
	}
	for i, other := range names {
		if NamesAlike(name, other) {
			places = append(places, i)
		}
	}
	return places
}

// NameIndex is FindName for many look-ups among the same names.
type NameIndex struct{ exact, loose map[string]int }

// IndexNames takes names that all differ.
func IndexNames(names []string) *NameIndex {
	index := &NameIndex{exact: map[string]int{}, loose: map[string]int{}}
	for place, name := range names {
		index.exact[name] = place
		loose := LooseName(name)
		if _, isTaken := index.loose[loose]; isTaken {
			place = -1
		}
		index.loose[loose] = place
	}
	return index
}

// Has reports whether a name is there exactly.
func (x *NameIndex) Has(name string) bool {
	_, found := x.exact[name]
	return found
}

// Find returns the only one of a name's Meanings, or -1.
func (x *NameIndex) Find(name string) int {
	if place, found := x.exact[name]; found {
		return place
	}
	if place, found := x.loose[LooseName(name)]; found {
		return place
	}
	return -1
}

// FindName returns the only one of a name's Meanings, or -1.
func FindName(name string, names []string) int {
	if places := Meanings(name, names); len(places) == 1 {
		return places[0]
	}
	return -1
}
