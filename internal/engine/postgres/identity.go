package postgres

import (
	"context"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/engine"
)

// withDescendants names, as "family", a table and all that inherit from it or are its partitions.
func (s *session) withDescendants(t *engine.Table) string {
	return "WITH RECURSIVE family (oid) AS (SELECT " + s.dialect.Text(t.From) + `::regclass::oid
		UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid) `
}

// TableFingerprint covers what changes a table's rows and leaves their xmin: another table
// under its name, a partition, a column added anew, a renamed label of an enum, or the
// text of a view or of one beneath it.
// A server that was restored, or lost commits in a crash, looks like any other that
// has restarted, so a restart counts too. A crash resets the statistics.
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
