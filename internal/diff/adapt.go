package diff

import (
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// Adapt chooses how to read each database column that can be read in several ways, such as an array that can also be
// read as JSON, so that it suits the other table's column. Call it before equality.NewPlan.
func Adapt(older, newer source.Table, rename map[string]string) {
	partnerNames := [2]map[string]string{{}, {}}
	for from, to := range rename {
		partnerNames[0][strings.ToLower(from)] = to
		partnerNames[1][strings.ToLower(to)] = from
	}
	tables := [2]source.Table{older, newer}
	// In the first two passes each side adapts to typed columns of the other. Only in the last two does it fall back
	// to text.
	for pass := range 4 {
		side := pass % 2
		toText := pass >= 2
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
