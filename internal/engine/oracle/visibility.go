package oracle

import (
	"context"
	"slices"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
)

// Visibility covers the VPD policies for SELECT on a table, or on a view and what it reads, and the
// user. The catalog does not say what a query reads, nor which rows a policy's function lets pass.
func (s *session) Visibility(ctx context.Context, t *engine.Table) (string, error) {
	if t.Name.Name == "" {
		return "", nil
	}
	var rules [][]string
	reached := []address.TableName{t.Name}
	for i := 0; i < len(reached); i++ {
		owner := s.dialect.Text(reached[i].Schema)
		name := s.dialect.Text(reached[i].Name)
		policies, err := engine.All(ctx, s, `SELECT object_name, policy_group, pf_owner, "PACKAGE", "FUNCTION", USER FROM all_policies`+
			" WHERE object_owner = "+owner+" AND object_name = "+name+` AND sel = 'YES' AND "ENABLE" = 'YES' AND USER <> 'SYS'`+
			" AND NOT EXISTS (SELECT 1 FROM session_privs WHERE privilege = 'EXEMPT ACCESS POLICY') ORDER BY 2, 3, 4, 5", 6)
		if err != nil {
			return "", err
		}
		rules = append(rules, policies...)
		read, err := engine.QueryNames(ctx, s, "SELECT referenced_owner, referenced_name FROM all_dependencies WHERE owner = "+owner+" AND name = "+name+
			" AND type IN ('VIEW', 'SYNONYM') AND referenced_type IN ('TABLE', 'VIEW', 'SYNONYM') ORDER BY 1, 2")
		if err != nil {
			return "", err
		}
		for _, table := range read {
			if !slices.Contains(reached, table) {
				reached = append(reached, table)
			}
		}
	}
	return engine.VisibilityUnder(rules), nil
}
