package diff

import (
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// Adapt lets each column that its engine can read in several ways, such as an
// array that can be read as JSON, suit its partner. It comes before planning.
func Adapt(older, newer source.Table, rename map[string]string) {
	partnerNames := [2]map[string]string{{}, {}}
	for from, to := range rename {
		partnerNames[0][strings.ToLower(from)] = to
		partnerNames[1][strings.ToLower(to)] = from
	}
	tables := [2]source.Table{older, newer}
	// Both sides get the chance to rise to a type before either falls back to text.
	for turn := range 4 {
		side := turn % 2
		toText := turn >= 2
		inDatabase, ok := tables[side].(*engine.Table)
		if !ok {
			continue
		}
		inDatabase.Adapt(func(name string) *source.Column {
			if renamed, found := partnerNames[side][strings.ToLower(name)]; found {
				name = renamed
			}
			partners := tables[1-side].Info().Columns
			for i := range partners {
				if strings.EqualFold(partners[i].Name, name) && (partners[i].Kind == table.Text) == toText {
					return &partners[i]
				}
			}
			return nil
		})
	}
}
