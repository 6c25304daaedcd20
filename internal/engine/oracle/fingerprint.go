package oracle

import (
	"context"
	"errors"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/engine"
)

// TableFingerprint covers the time of the last DDL, because a new default or an exchanged partition changes
// rows without changing their SCN. It covers a restore only if the user may read V$DATABASE or, for a pluggable
// database, V$PDB_INCARNATION.
func (s *session) TableFingerprint(ctx context.Context, t *engine.Table) (string, error) {
	incarnation, err := s.Try(ctx, "SELECT resetlogs_change# FROM v$database")
	if err != nil && !errors.Is(err, engine.ErrRefused) {
		return "", err
	}
	pluggable, err := s.Try(ctx, "SELECT MAX(begin_resetlogs_scn) FROM v$pdb_incarnation WHERE status = 'CURRENT'")
	if err != nil && !errors.Is(err, engine.ErrRefused) {
		return "", err
	}
	objects, err := engine.All(ctx, s, "SELECT SYS_CONTEXT('USERENV', 'DB_NAME'), object_id, TO_CHAR(last_ddl_time, 'YYYYMMDDHH24MISS') FROM all_objects"+
		" WHERE owner = "+s.dialect.Text(t.Name.Schema)+" AND object_name = "+s.dialect.Text(t.Name.Name)+" AND object_type IN ('TABLE', 'VIEW')", 3)
	return fmt.Sprintf("%s %s %q", incarnation, pluggable, objects), err
}
