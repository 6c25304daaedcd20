package sqlscript

import (
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/sqltext"
)

// frame returns what goes around the statements formatted so far: the transaction,
// and within it whatever their columns need, such as advancing a sequence.
func (s *statements) frame() sqltext.Affixes {
	var before, after []string
	add := func(around sqltext.Affixes) {
		if !slices.Contains(before, around.Before) {
			before = append(before, around.Before)
		}
		if !slices.Contains(after, around.After) {
			after = append(after, around.After)
		}
	}
	for _, index := range s.written {
		column := &s.columns[index]
		if s.hasInserts && column.Inserting != nil {
			add(column.Inserting(s.nameParts))
		}
		if column.isUpdated && column.Updating != nil {
			add(column.Updating(s.nameParts))
		}
	}
	for _, index := range s.identity {
		if !s.isUnique {
			add(sqltext.Affixes{Before: s.columns[index].Settings})
		}
	}
	transaction := s.dialect.Transaction
	return sqltext.Affixes{Before: transaction.Before + strings.Join(before, ""), After: strings.Join(after, "") + transaction.After}
}

// caveats returns hints about what the statements formatted so far leave undone.
func (s *statements) caveats() (all []string) {
	for _, index := range s.written {
		if caveat := s.columns[index].Caveat; caveat != "" && s.hasInserts {
			all = append(all, caveat)
		}
	}
	return all
}
