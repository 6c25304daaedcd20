package postgres

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/engine"
)

// secondSessionTimeout bounds the wait for a pool whose connections may all be this run's own.
const secondSessionTimeout = 5 * time.Second

// Visibility covers each table under the source that row security filters, the policies that
// apply to it, and what those are known to depend on: the user, functions, settings and roles.
func (s *session) Visibility(ctx context.Context, t *engine.Table) (string, error) {
	if t.Name.Name != "" {
		// Most sources are plain tables, for which this is far quicker to plan than the search under views.
		suspects, err := engine.All(ctx, s, "SELECT 1 FROM pg_class WHERE oid = "+s.dialect.Text(t.From)+"::regclass AND (relkind = 'v' OR row_security_active(oid))", 1)
		if err != nil || len(suspects) == 0 {
			return engine.AllRows, err
		}
	}
	filtered, err := s.filteredTables(ctx, t)
	if err != nil || len(filtered) == 0 {
		return engine.AllRows, err
	}
	if err := s.checkPoliciesAreCurrent(ctx, filtered); err != nil {
		return "", err
	}
	var rules [][]string
	for _, table := range filtered {
		policies, err := s.policies(ctx, table[0], table[1])
		if err != nil {
			return "", err
		}
		rules = append(rules, table[2:])
		rules = append(rules, policies...)
	}
	inputs, err := s.policyInputs(ctx, strings.Join(slices.Concat(rules...), "\n"))
	return engine.VisibilityUnder(append(rules, inputs)), err
}

// filteredTables returns the oid of each table that row security filters, that of the role
// whose policies apply, and the table's name. Under a view that role is the view's owner,
// unless the view has security_invoker.
func (s *session) filteredTables(ctx context.Context, t *engine.Table) ([][]string, error) {
	named := "SELECT " + s.dialect.Text(t.From) + "::regclass::oid"
	if t.Name.Name == "" {
		// Planning the query has locked all that it reads. The policies of a partition do not apply through its parent.
		named = `WITH locked AS (SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation')
			SELECT relation FROM locked WHERE has_any_column_privilege(relation, 'SELECT')
				AND relation NOT IN (SELECT inhrelid FROM pg_inherits JOIN locked ON relation = inhparent)`
	}
	// row_security_active, unlike the catalog's rows, also shows what was committed after the snapshot began.
	return engine.All(ctx, s, `WITH RECURSIVE me AS (SELECT oid FROM pg_roles WHERE rolname = current_user),
		reached (relation, reader) AS (
			SELECT relation, me.oid FROM (`+named+`) named (relation), me
			UNION SELECT d.refobjid, CASE WHEN EXISTS (SELECT FROM pg_options_to_table(v.reloptions)
					WHERE CASE WHEN option_name = 'security_invoker' THEN option_value::boolean END) THEN me.oid ELSE v.relowner END
			FROM me, reached JOIN pg_class v ON v.oid = relation AND v.relkind = 'v'
			JOIN pg_rewrite w ON w.ev_class = v.oid AND w.ev_type = '1'
			JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid AND d.refclassid = 'pg_class'::regclass)
		SELECT c.oid, r.oid, c.relname FROM me, reached JOIN pg_class c ON c.oid = relation JOIN pg_roles r ON r.oid = reader
		WHERE CASE WHEN reader = me.oid THEN row_security_active(c.oid) ELSE c.relrowsecurity AND NOT r.rolsuper AND NOT r.rolbypassrls
			AND (c.relforcerowsecurity OR NOT pg_has_role(reader, c.relowner, 'USAGE')) END
		ORDER BY c.relname, c.relnamespace::regnamespace::text, r.rolname`, 3)
}

// checkPoliciesAreCurrent fails if a policy changed between the start of the snapshot and the lock on its
// table, as when the run waited for a migration. The server then filters by the new policies, while this
// session's catalog shows the old ones. Only a second session can detect that, so the check is skipped if none
// can be opened.
func (s *session) checkPoliciesAreCurrent(ctx context.Context, filtered [][]string) error {
	var oids []string
	for _, table := range filtered {
		oids = append(oids, table[0])
	}
	query := "SELECT ARRAY(SELECT (oid, xmin)::text FROM pg_policy WHERE polrelid IN (" + strings.Join(oids, ", ") + ") ORDER BY oid)"
	inSnapshot, err := engine.One(ctx, s, query, 1)
	if err != nil {
		return err
	}
	bounded, cancel := context.WithTimeout(ctx, secondSessionTimeout)
	defer cancel()
	other, err := connect(bounded, s.database, "BEGIN READ ONLY")
	if err != nil {
		return ctx.Err()
	}
	defer other.Close()
	now, err := engine.One(ctx, other, query, 1)
	if err == nil && now[0] != inSnapshot[0] {
		return errors.New("its row security changed as the run began; run again")
	}
	return err
}

// policies describes those for SELECT that apply to a role, each with the functions that it calls.
// Their names and oids are left out, so that a policy which is made again counts as the same.
func (s *session) policies(ctx context.Context, table, role string) ([][]string, error) {
	return engine.All(ctx, s, `SELECT polpermissive::int, pg_get_expr(polqual, polrelid),
			(SELECT string_agg(DISTINCT pg_get_functiondef(f.oid), '') FROM pg_depend d JOIN pg_proc f ON f.oid = d.refobjid AND f.prokind = 'f'
				WHERE d.classid = 'pg_policy'::regclass AND d.objid = p.oid AND d.refclassid = 'pg_proc'::regclass)
		FROM pg_policy p WHERE polrelid = `+table+` AND polcmd IN ('r', '*') AND polqual IS NOT NULL
			AND EXISTS (SELECT FROM unnest(polroles) role WHERE CASE WHEN role = 0 THEN true ELSE pg_has_role(`+role+`::oid, role, 'USAGE') END)
		ORDER BY 1, 2`, 3)
}

var settingRead = regexp.MustCompile(`(?i)current_setting\s*\(\s*'([^']+)'`)

// policyInputs returns the user, and the values of the settings and memberships that the text of some policies reads.
func (s *session) policyInputs(ctx context.Context, text string) ([]string, error) {
	list := []string{"current_user"}
	for _, match := range settingRead.FindAllStringSubmatch(text, -1) {
		list = append(list, "current_setting("+s.dialect.Text(match[1])+", true)")
	}
	if strings.Contains(strings.ToLower(text), "pg_has_role") {
		list = append(list, "ARRAY(SELECT rolname FROM pg_roles WHERE pg_has_role(oid, 'MEMBER') ORDER BY 1)")
	}
	return engine.One(ctx, s, "SELECT "+strings.Join(list, ", "), len(list))
}
