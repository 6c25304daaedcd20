package engine

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
)

// SQLSession is the part of a Session that runs statements, for a driver that
// stops them on the server by itself when their context ends.
type SQLSession struct {
	Conn   *SQLConn
	Format Formatter
	// Explain turns an error of the driver into a ServerError.
	Explain func(error) error
}

// Failure turns the result of a call to the driver into the error to report, or nil.
func (s *SQLSession) Failure(ctx context.Context, err error) error {
	// A driver may end a cancelled call as if it were complete.
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if _, explained := errors.AsType[*ServerError](err); err == nil || explained {
		return err
	}
	return cmp.Or(s.Conn.Line.Err(), s.Explain(err))
}

// Exec implements Session.Exec.
func (s *SQLSession) Exec(ctx context.Context, statement string) error {
	_, err := s.Conn.ExecContext(ctx, statement)
	return s.Failure(ctx, err)
}

// Query implements Session.Query.
func (s *SQLSession) Query(ctx context.Context, query string, columns []*Column, emit func([]byte) error) (stopped error) {
	err := s.Conn.Records(ctx, query, columns, s.Format, func(row []byte) error {
		stopped = emit(row)
		return stopped
	})
	if stopped != nil {
		return stopped
	}
	return s.Failure(ctx, err)
}

// Begin starts a transaction in the driver, bypassing database/sql, so that statements can still be run on
// Conn.
func (s *SQLSession) Begin(ctx context.Context, options driver.TxOptions) (tx driver.Tx, err error) {
	err = s.Conn.Raw(func(conn any) (err error) {
		// A driver keeps this context for the commit.
		tx, err = conn.(driver.ConnBeginTx).BeginTx(context.WithoutCancel(ctx), options)
		return err
	})
	return tx, s.Failure(ctx, err)
}
