package engine_test

import (
	"testing"

	"github.com/rowdrift/rowdrift/internal/engine"
)

func TestDefaultsThatAreExpressions(t *testing.T) {
	for _, sql := range []string{
		"", "NULL", "0", "-1.5e3", "true", "'it''s (so)'", `'a\'b'`, `'C:\'`, "b'1'", "('gold')", "((0))", "(N'x')", `"gold"`, "DATE '2026-01-01' ",
		"'gold'::character varying", "'-1'::integer", "(0)::numeric(10,2)", "'{}'::text[]", "ARRAY[]::text[]", "'2026-01-01'::timestamp(3) with time zone",
	} {
		if engine.IsExpression(sql) {
			t.Errorf("%q is a constant", sql)
		}
	}
	for _, sql := range []string{
		"now()", "CURRENT_TIMESTAMP", "current_timestamp(6)", "(getdate())", "SYSDATE", "nextval('s'::regclass)", "datetime('now')", "'a' || random() || 'b'", "(1 + a)",
	} {
		if !engine.IsExpression(sql) {
			t.Errorf("%q is an expression", sql)
		}
	}
}
