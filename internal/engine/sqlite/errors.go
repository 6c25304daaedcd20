package sqlite

import (
	"context"
	"errors"
	"strings"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/wait"
)

func explain(ctx context.Context, err error) error {
	failed, ok := errors.AsType[*sqlite.Error](err)
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case !ok:
		return err
	}
	var remedy string
	switch failed.Code() & 0xff {
	case codes.SQLITE_CONSTRAINT, codes.SQLITE_MISMATCH:
		duplicate := failed.Code() == codes.SQLITE_CONSTRAINT_UNIQUE || failed.Code() == codes.SQLITE_CONSTRAINT_PRIMARYKEY
		return engine.Rejection(strings.TrimPrefix(failed.Error(), "constraint failed: "), duplicate, failed)
	case codes.SQLITE_BUSY:
		return &wait.BusyError{Lock: "another run or program that has a transaction open on the file"}
	case codes.SQLITE_LOCKED:
		remedy = "run again"
	case codes.SQLITE_NOTADB, codes.SQLITE_CORRUPT:
		remedy = "check that the file is a whole SQLite database"
	case codes.SQLITE_CANTOPEN, codes.SQLITE_READONLY, codes.SQLITE_PERM:
		remedy = "check the permissions of the file and its directory"
	case codes.SQLITE_FULL, codes.SQLITE_IOERR:
		remedy = "check the free space there and in SQLITE_TMPDIR"
	case codes.SQLITE_NOMEM:
		remedy = "allow the process more memory, or lower --memory"
	case codes.SQLITE_ERROR:
		if strings.Contains(failed.Error(), "too many columns") {
			remedy = "SQLite allows 2,000, with those that rowdrift adds, so split the table"
		}
	}
	return &engine.ServerError{Message: strings.TrimPrefix(failed.Error(), "SQL logic error: "), Remedy: remedy, Cause: failed}
}
