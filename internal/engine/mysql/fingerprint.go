package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
)

// TableFingerprint covers the server, the time when the table was created or last altered, and the definitions
// of a view and of the views that it uses.
func (s *session) TableFingerprint(ctx context.Context, t *engine.Table) (string, error) {
	named := s.whereNamed(t.Name)
	rows, err := engine.All(ctx, s, "SELECT CONCAT_WS(' ', @@hostname, @@port, @@server_id, CONCAT(create_time)), "+
		"(SELECT MAX(view_definition) FROM information_schema.views"+named+") FROM information_schema.tables"+named, 2)
	if err != nil || len(rows) == 0 || rows[0][1] == "" {
		return fmt.Sprint(rows), err
	}
	beneath, err := s.nestedViews(ctx, rows[0][1])
	return fmt.Sprint(rows) + strings.Join(beneath, ""), err
}

// nestedViews returns the definitions of the views that a definition uses, at any depth. MariaDB
// keeps no list of them, but a stored definition names each with its schema, in backticks.
func (s *session) nestedViews(ctx context.Context, definition string) ([]string, error) {
	views, err := engine.All(ctx, s, "SELECT table_schema, table_name, view_definition FROM information_schema.views WHERE table_schema <> 'sys' ORDER BY 1, 2", 3)
	found := []string{definition}
	for i := 0; i < len(found); i++ {
		for _, view := range views {
			name := s.dialect.Quote(view[0]) + "." + s.dialect.Quote(view[1])
			if strings.Contains(found[i], name) && !slices.Contains(found, view[2]) {
				found = append(found, view[2])
			}
		}
	}
	return found[1:], err
}
