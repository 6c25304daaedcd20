package stream

import (
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
)

// Term is a condition of a comparison that a report must mention for its result to be understood, such as a
// tolerance.
type Term struct{ Label, Text string }

// Terms has at most one Term for each label.
type Terms []Term

// ScopeLabel is the label of what limits a comparison to some of the rows.
const ScopeLabel = "Scope"

// Add joins the facts that are not empty to those under a label.
func (t *Terms) Add(label string, facts ...string) {
	for _, fact := range facts {
		if fact == "" {
			continue
		}
		if i := slices.IndexFunc(*t, func(term Term) bool { return term.Label == label }); i >= 0 {
			(*t)[i].Text += "; " + fact
		} else {
			*t = append(*t, Term{Label: label, Text: fact})
		}
	}
}

// AddWhere adds the condition of --where, if there is one.
func (t *Terms) AddWhere(condition string) {
	if condition != "" {
		t.Add(ScopeLabel, "only rows where "+address.HidePasswords(strings.Join(strings.Fields(condition), " ")))
	}
}
