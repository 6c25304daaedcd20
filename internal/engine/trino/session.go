package trino

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/trinodb/trino-go-client/trino"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/record"
)

// session uses the driver without database/sql, which closes cancelled rows in a way that leaves the query running.
type session struct {
	config *trino.Config
	scope  engine.Scope
	// busy is held while a statement runs on conn.
	busy sync.Mutex
	conn driver.Conn
	// snapshot is nil where each statement commits by itself.
	snapshot *snapshot
}

func connectReader(ctx context.Context, database address.Database) (engine.Session, error) {
	s, err := connect(ctx, database)
	if err != nil {
		return nil, err
	}
	if err := s.beginSnapshot(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func connect(ctx context.Context, database address.Database) (*session, error) {
	config, err := configure(database)
	if err != nil {
		return nil, err
	}
	s, err := open(ctx, config)
	if err != nil {
		return nil, err
	}
	given := database.URL.Query()
	given.Del("schema")
	s.scope = engine.Scope{
		Server:   fmt.Sprint("trino", []string{database.URL.User.Username(), database.URL.Host, given.Encode()}),
		Database: dialect{}.Quote(config.Catalog) + dialect{}.Quote(config.Schema),
	}
	bounded, cancel := context.WithTimeout(ctx, database.Wait.Connecting())
	defer cancel()
	if err := s.conn.(driver.Pinger).Ping(bounded); err != nil {
		s.Close()
		return nil, explainConnect(ctx, err, database.Wait.Connecting())
	}
	return s, nil
}

// open sends nothing to the server.
func open(ctx context.Context, config *trino.Config) (*session, error) {
	connector, err := trino.NewConnector(config)
	if err != nil {
		return nil, engine.Unreachable(err)
	}
	conn, err := connector.Connect(ctx)
	if err != nil {
		return nil, explainConnect(ctx, err, config.HTTPClient.Timeout)
	}
	return &session{config: config, conn: conn}, nil
}

func (s *session) Dialect() engine.Dialect { return dialect{} }
func (s *session) Scope() engine.Scope     { return s.scope }

// run passes the columns of a statement to describe, and its rows to visit. Either may be nil.
func (s *session) run(ctx context.Context, statement string, visit func([]driver.Value) error, describe func(driver.Rows)) error {
	s.busy.Lock()
	defer s.busy.Unlock()
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	prepared, err := s.conn.(driver.ConnPrepareContext).PrepareContext(running, statement)
	if err != nil {
		return s.explain(ctx, err)
	}
	defer prepared.Close() //nolint:errcheck // it only ends goroutines
	rows, err := prepared.(driver.StmtQueryContext).QueryContext(running, nil)
	if err != nil {
		return s.explain(ctx, err)
	}
	if describe != nil {
		describe(rows)
	}
	var stopped error
	cells := make([]driver.Value, len(rows.Columns()))
	// The driver cancels the query on the server when it finds the context done while it waits for rows.
	for err = rows.Next(cells); err == nil; err = rows.Next(cells) {
		if stopped == nil && visit != nil {
			stopped = visit(cells)
			if stopped != nil {
				cancel()
			}
		}
	}
	switch {
	case stopped != nil:
		return stopped
	case err != io.EOF: //nolint:errorlint // a wrapped EOF is a broken connection
		return s.explain(ctx, err)
	}
	return nil
}

func (s *session) Exec(ctx context.Context, statement string) error {
	return s.run(ctx, statement, nil, nil)
}

func (s *session) Query(ctx context.Context, query string, columns []*engine.Column, emit func([]byte) error) error {
	var row, plain, text []byte
	return s.run(ctx, query, func(cells []driver.Value) error {
		row = row[:0]
		for i, cell := range cells {
			row = append(row, ',')
			if cell != nil {
				plain = engine.AppendPlain(plain[:0], cell)
				text = appendFormatted(text[:0], columns[i], plain)
				row = record.AppendCell(row, text, false)
			}
		}
		return emit(row[1:])
	}, nil)
}

// Try runs outside the transaction, which a failure would end.
func (s *session) Try(ctx context.Context, query string) (string, error) {
	cells, err := engine.One(ctx, s.autocommit(), query, 1)
	if failed, ok := errors.AsType[*trino.ErrTrino](err); ok && failed.ErrorType == userError {
		return "", engine.Refused(err)
	} else if err != nil {
		return "", err
	}
	return cells[0], nil
}

func (s *session) Close() {
	s.endSnapshot()
	_ = s.conn.Close()
	s.config.HTTPClient.CloseIdleConnections()
}
