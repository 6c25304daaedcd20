package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/wait"
)

type session struct {
	conn     *pgconn.PgConn
	line     *wait.Line
	database address.Database
	dialect  dialect
	scope    engine.Scope
	// needsInserts is true for each target of a writer, by its name as SQL, that COPY cannot load.
	needsInserts map[string]bool
	facts        transactionFacts
	// isInLargeResult is read by the bulkSocket, which the driver may use from a goroutine of its own.
	isInLargeResult atomic.Bool
}

// settings fix how values are formatted, whatever the server's defaults. They are local to the transaction, so
// that they work through a connection pooler.
//
// The idle timeout is off because a reader is idle while the other table is read, and it blocks no write. JIT
// is off because compiling wide expressions takes longer than it saves.
const settings = `SET LOCAL client_encoding = 'UTF8'; SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'iso_8601';
SET LOCAL TimeZone = 'UTC'; SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex';
SET LOCAL standard_conforming_strings = on; SET LOCAL idle_in_transaction_session_timeout = 0;
SET LOCAL synchronize_seqscans = off; SET LOCAL jit = off;`

// cancelTimeout is how long the server has to answer a cancellation.
const cancelTimeout = 2 * time.Second

func connectReader(ctx context.Context, database address.Database) (engine.Session, error) {
	return connect(ctx, database, beginReading)
}

func connect(ctx context.Context, database address.Database, begin string) (*session, error) {
	s, err := dial(ctx, database, nil)
	if err != nil {
		return nil, err
	}
	if err := s.begin(ctx, begin); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *session) begin(ctx context.Context, statement string) error {
	return s.identify(ctx, statement+"; "+settings+lockTimeout(s.database.Wait)+";", true)
}

// dial only logs in. adjust, if set, changes the configuration first.
func dial(ctx context.Context, database address.Database, adjust func(*pgconn.Config)) (*session, error) {
	config, err := configure(database)
	if err != nil {
		return nil, err
	}
	s := &session{database: database, line: wait.NewLine(database.Wait)}
	s.scope.Server = fmt.Sprint("postgres", []string{config.User, config.Host, fmt.Sprint(config.Port), config.Database}, config.RuntimeParams)
	if adjust != nil {
		adjust(config)
	}
	s.watch(config)
	if s.conn, err = pgconn.ConnectConfig(ctx, config); err != nil {
		s.line.Close(func() {})
		if ctx.Err() == nil && (pgconn.Timeout(err) || s.line.Err() != nil) {
			return nil, engine.Unreachable(engine.NoAnswer(config.ConnectTimeout))
		}
		return nil, explainConnect(err)
	}
	s.dialect.utf8 = s.conn.ParameterStatus("server_encoding") == "UTF8"
	return s, nil
}

func (s *session) watch(config *pgconn.Config) {
	dialSocket := config.DialFunc
	buildFrontend := config.BuildFrontend
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := dialSocket(ctx, network, address)
		if err != nil {
			return nil, err
		}
		s.line.Hold(socket)
		return &bulkSocket{Conn: socket, isInLargeResult: &s.isInLargeResult}, nil
	}
	config.BuildFrontend = func(from io.Reader, to io.Writer) *pgproto3.Frontend {
		stream := s.line.Watch(from, to)
		return buildFrontend(stream, stream)
	}
}

func (s *session) Dialect() engine.Dialect { return s.dialect }
func (s *session) Scope() engine.Scope     { return s.scope }

func (s *session) Exec(ctx context.Context, statements string) error {
	_, err := s.run(ctx, statements)
	return s.explain(ctx, err)
}

// run returns the driver's own error.
func (s *session) run(ctx context.Context, statements string) ([]*pgconn.Result, error) {
	defer s.line.Use()()
	return s.conn.Exec(ctx, statements).ReadAll()
}

// Query reads by COPY, whose CSV is a record already.
func (s *session) Query(ctx context.Context, query string, columns []*engine.Column, emit func([]byte) error) error {
	defer s.line.Use()()
	defer s.isInLargeResult.Store(false)
	received := 0
	rows := newRowWriter(columns, func(row []byte) error {
		if received < largeResult {
			received += len(row) + 1
			s.isInLargeResult.Store(received >= largeResult)
		}
		return emit(row)
	})
	_, err := s.conn.CopyTo(ctx, rows, "COPY ("+query+"\n) TO STDOUT (FORMAT csv)")
	if rows.err != nil {
		return rows.err
	}
	return s.explain(ctx, err)
}

func (s *session) Try(ctx context.Context, query string) (string, error) {
	if err := s.Exec(ctx, "SAVEPOINT try"); err != nil {
		return "", err
	}
	cell, err := engine.TryOnce(ctx, s, query)
	if err == nil || errors.Is(err, engine.ErrRefused) {
		err = cmp.Or(s.Exec(ctx, "ROLLBACK TO try; RELEASE try"), err)
	}
	return cell, err
}

func (s *session) Close() { s.line.Close(s.disconnect) }

func (s *session) disconnect() {
	ctx, cancel := context.WithTimeout(context.Background(), cancelTimeout)
	defer cancel()
	_ = s.conn.Close(ctx)
	// After a failure, the driver cancels the query in the background.
	select {
	case <-s.conn.CleanupDone():
	case <-ctx.Done():
	}
}
