// Package warehouse plans a run over every table of two schemas: which tables
// pair, which must be written together, and how many run at once.
package warehouse

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/open"
)

// Pair is a table on the first side, on the second, or on both. A side that lacks it has no Name.
type Pair struct {
	First, Second address.TableName
	// Ambiguous is set for an unpaired table whose name differs from another's only in case.
	Ambiguous bool
}

// Name is the table's on the first side that has it.
func (p Pair) Name() string { return cmp.Or(p.First.Name, p.Second.Name) }

// Pairs matches tables by name: exactly, or else in another case if only one of
// each side is so named. A view counts only where a table is its partner.
func Pairs(first, second *open.Schema) (pairs []Pair) {
	alike := map[string][2][]address.TableName{}
	for side, schema := range []*open.Schema{first, second} {
		for _, name := range schema.Tables {
			both := alike[strings.ToLower(name.Name)]
			both[side] = append(both[side], name)
			alike[strings.ToLower(name.Name)] = both
		}
	}
	for _, both := range alike {
		ambiguous := len(both[0]) > 1 || len(both[1]) > 1
		unpaired := both[1]
		for _, name := range both[0] {
			pair := Pair{First: name, Ambiguous: ambiguous}
			if i := slices.IndexFunc(unpaired, func(other address.TableName) bool { return !ambiguous || other.Name == name.Name }); i >= 0 {
				pair = Pair{First: name, Second: unpaired[i]}
				unpaired = slices.Delete(unpaired, i, i+1)
			}
			pairs = append(pairs, pair)
		}
		for _, name := range unpaired {
			pairs = append(pairs, Pair{Second: name, Ambiguous: ambiguous})
		}
	}
	pairs = slices.DeleteFunc(pairs, func(p Pair) bool { return !first.IsBase[p.First] && !second.IsBase[p.Second] })
	slices.SortFunc(pairs, func(a, b Pair) int {
		return cmp.Or(cmp.Compare(strings.ToLower(a.Name()), strings.ToLower(b.Name())), cmp.Compare(a.Name(), b.Name()))
	})
	return pairs
}

// Group is pairs, by their places, that are written together.
type Group struct {
	Places []int
	// Keys holds those that tie them. A table that nothing ties is a group without any.
	Keys []engine.ForeignKey
}

// Groups divides the pairs that have a first side by the foreign keys of the second.
// The largest groups come first, so that they do not run alone at the end.
func Groups(pairs []Pair, keys []engine.ForeignKey) (groups []Group) {
	all := make([]*Group, len(pairs))
	places := map[address.TableName]int{}
	for i, pair := range pairs {
		if pair.First.Name != "" {
			all[i] = &Group{Places: []int{i}}
			places[pair.Second] = i
		}
	}
	for _, key := range keys {
		child, hasChild := places[key.Child]
		parent, hasParent := places[key.Parent]
		if !hasChild || !hasParent {
			continue
		}
		into := all[parent]
		from := all[child]
		into.Keys = append(into.Keys, key)
		if into != from {
			into.Places = append(into.Places, from.Places...)
			into.Keys = append(into.Keys, from.Keys...)
			for _, place := range from.Places {
				all[place] = into
			}
		}
	}
	for i, group := range all {
		if group != nil && slices.Min(group.Places) == i {
			groups = append(groups, Group{slices.Sorted(slices.Values(group.Places)), group.Keys})
		}
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return cmp.Compare(len(b.Places), len(a.Places)) })
	return groups
}
