package engine

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// SQLConn is the part of a Session that the drivers of database/sql share.
type SQLConn struct {
	*sql.Conn
	db *sql.DB
	// Line is nil for an engine that runs in this process.
	Line *wait.Line
}

// OpenSQL takes one connection from db, which it then owns.
func OpenSQL(ctx context.Context, db *sql.DB) (*SQLConn, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		_ = db.Close()
		return nil, err
	}
	return &SQLConn{Conn: conn, db: db}, nil
}

// DialSQL is OpenSQL for a server. The connector dials through the line, which the result then owns.
func DialSQL(ctx context.Context, connector driver.Connector, line *wait.Line, timeout time.Duration) (*SQLConn, error) {
	conn, err := openWithin(ctx, connector, timeout)
	if err != nil {
		line.Close(func() {})
		return nil, cmp.Or(line.Err(), err)
	}
	conn.Line = line
	return conn, nil
}

// openWithin enforces the timeout itself, because some drivers wait for the server's greeting beyond both their
// own timeout and their context.
func openWithin(ctx context.Context, connector driver.Connector, timeout time.Duration) (*SQLConn, error) {
	greeting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	type outcome struct {
		conn *SQLConn
		err  error
	}
	opened := make(chan outcome)
	go func() {
		conn, err := OpenSQL(greeting, sql.OpenDB(connector))
		select {
		case opened <- outcome{conn, err}:
		case <-greeting.Done():
			if err == nil {
				conn.Close()
			}
		}
	}()
	select {
	case got := <-opened:
		if got.err == nil || greeting.Err() == nil {
			return got.conn, got.err
		}
	case <-greeting.Done():
	}
	return nil, cmp.Or(ctx.Err(), NoAnswer(timeout))
}

// Close drops the connection, which rolls back its transaction.
func (c *SQLConn) Close() {
	if c.Line == nil {
		c.disconnect()
	} else {
		c.Line.Close(c.disconnect)
	}
}

func (c *SQLConn) disconnect() {
	_ = c.Conn.Close()
	_ = c.db.Close()
}

// Affected runs a statement, and returns the number of rows that it matched.
func (c *SQLConn) Affected(ctx context.Context, statement string) (int64, error) {
	result, err := c.ExecContext(ctx, statement)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// ColumnTypes returns the columns of a query that has no rows.
func (c *SQLConn) ColumnTypes(ctx context.Context, query string) ([]*sql.ColumnType, error) {
	rows, err := c.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close() //nolint:errcheck // Err reports it
	types, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	return types, rows.Err()
}

// Formatter appends a value from the driver, which is never NULL, in the format of the column's kind.
type Formatter func(dst []byte, column *Column, src driver.Value) []byte

// Records runs a query as Session.Query does.
func (c *SQLConn) Records(ctx context.Context, query string, columns []*Column, format Formatter, emit func([]byte) error) error {
	// Closing the rows would otherwise read them to their end.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows, err := c.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close() //nolint:errcheck // Err reports it
	row := &rowBuilder{format: format}
	cells := make([]any, len(columns))
	for i, column := range columns {
		cells[i] = &cellScanner{row, column}
	}
	for err == nil && rows.Next() {
		row.record = row.record[:0]
		err = rows.Scan(cells...)
		if err == nil {
			err = row.err
		}
		if err == nil {
			err = emit(row.record[1:])
		}
	}
	if err != nil {
		cancel()
		return err
	}
	return rows.Err()
}

type rowBuilder struct {
	format       Formatter
	record, text []byte
	err          error
}

// cellScanner is a sql.Scanner, which unlike other destinations gets the driver's bytes without a copy.
type cellScanner struct {
	row    *rowBuilder
	column *Column
}

func (s *cellScanner) Scan(src any) error {
	row := s.row
	row.record = append(row.record, ',')
	switch {
	case src == nil:
		return nil
	case s.column == nil:
		row.text = AppendPlain(row.text[:0], src)
	default:
		row.text = row.format(row.text[:0], s.column, src)
		if !utf8.Valid(row.text) {
			row.err = &ServerError{
				Message: fmt.Sprintf("column %q holds text that is not valid in its character set", s.column.Name),
				Remedy:  "repair it, or select it as binary in a query",
			}
		}
	}
	row.record = record.AppendCell(row.record, row.text, false)
	return nil
}
