package postgres

import (
	"context"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/engine"
)

// withDescendants returns a WITH clause that defines "family": the table, its partitions and the tables that
// inherit from it.
func (s *session) withDescendants(t *engine.Table) string {
	return "WITH RECURSIVE family (oid) AS (SELECT " + s.dialect.Text(t.From) + `::regclass::oid
		UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid) `
}

// TableFingerprint covers what can change a table's rows without changing their xmin: another table under its
// name, its set of partitions, a column that was dropped and added again, a renamed enum label, and the
// definitions of views.
//
// It also covers the server's start time, because a restore or a crash that lost commits cannot be told from a
// plain restart. Recovery from a crash keeps the start time, but resets the statistics.
func (s *session) TableFingerprint(ctx context.Context, t *engine.Table) (string, error) {
	cells, err := engine.One(ctx, s, s.withDescendants(t)+`, types (oid) AS (
			SELECT atttypid FROM pg_attribute WHERE attrelid = `+s.dialect.Text(t.From)+`::regclass AND attnum > 0
			UNION SELECT unnest(ARRAY[typbasetype, typelem]) FROM pg_type JOIN types USING (oid)),
		beneath (oid) AS (SELECT `+s.dialect.Text(t.From)+`::regclass::oid
			UNION SELECT refobjid FROM beneath JOIN pg_rewrite r ON ev_class = beneath.oid AND ev_type = '1'
				JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid AND refclassid = 'pg_class'::regclass)
		SELECT current_database(), pg_postmaster_start_time(),
			pg_stat_get_bgwriter_stat_reset_time(), (SELECT array_agg(oid ORDER BY oid) FROM family),
			(SELECT max(attnum) FROM pg_attribute WHERE attrelid = `+s.dialect.Text(t.From)+`::regclass),
			(SELECT array_agg(enumlabel ORDER BY oid) FROM pg_enum WHERE enumtypid IN (SELECT oid FROM types)),
			(SELECT md5(string_agg(pg_get_viewdef(oid), '' ORDER BY oid)) FROM beneath)`, 7)
	return fmt.Sprintf("%q", cells), err
}
