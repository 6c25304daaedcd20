package postgres

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/feed"
)

func connectReplication(ctx context.Context, database address.Database) (*session, error) {
	var user string
	s, err := dial(ctx, database, func(config *pgconn.Config) {
		user = config.User
		// The stream is not read while the target is written, so the server must not time it out.
		// TCP keepalives free the slot instead, if this machine goes away.
		maps.Copy(config.RuntimeParams, map[string]string{"replication": "database", "wal_sender_timeout": "0", "tcp_keepalives_idle": "30", "tcp_keepalives_interval": "10"})
		config.BuildFrontend = func(from io.Reader, to io.Writer) *pgproto3.Frontend {
			return pgproto3.NewFrontend(bufio.NewReaderSize(&pacedReader{from: from}, 1<<20), to)
		}
	})
	if isPoolerError(err) {
		return nil, engine.Denied("a pooler such as PgBouncer does not pass replication on", "give --by log a direct connection to the server", err)
	}
	if err != nil {
		err = withRemedy(err, codeNoRight, "run ALTER ROLE "+dialect{}.Quote(user)+" REPLICATION")
		return nil, withRemedy(err, codeTooManyConnections, "raise max_wal_senders and restart the server")
	}
	setup := strings.ReplaceAll(settings, "SET LOCAL", "SET") + " SET default_transaction_read_only = off; SET statement_timeout = 0;"
	if err := s.identify(ctx, setup, false); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (l *changeLog) Read(ctx context.Context, from, to engine.Position, emit func(*feed.Event) error) error {
	start, startErr := parseLSN(from.Offset)
	end, endErr := parseLSN(to.Offset)
	if err := errors.Join(startErr, endErr); err != nil || start >= end {
		return err
	}
	d, err := l.newDecoder(ctx, end, emit)
	if err == nil {
		err = l.startStream(ctx, from.Slot, start)
	}
	if hasCode(err, codeNotReady) {
		return &engine.Gap{Reason: "the server has invalidated replication slot " + from.Slot}
	} else if err != nil {
		return err
	}
	defer l.interruptBy(ctx)()
	// When it runs out of log, the server sends a keepalive with its position. It sends the next only after a reply.
	for !d.done {
		received, err := l.receive(ctx)
		if err != nil {
			return err
		}
		data, ok := received.(*pgproto3.CopyData)
		if !ok {
			return engine.Lost(errors.New("the server ended the stream"))
		}
		const headerSize = 24
		switch m := (&message{data: data.Data}); m.byte() {
		case 'w':
			m.take(headerSize)
			err = d.decode(ctx, m)
		case 'k':
			seen := lsn(m.uint64())
			d.done = seen >= end && !d.open
			if !d.done {
				err = l.report(ctx, seen, 0)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// pacedReader pauses between small reads, so that data collects in the socket. The server sends each
// change separately, and waking the reader for each costs both sides more than the change itself.
// The first small reads are not delayed, since they are replies to commands.
type pacedReader struct {
	from       io.Reader
	smallReads int
}

func (r *pacedReader) Read(into []byte) (int, error) {
	const small, conversation, pause = 256 << 10, 64, 4 * time.Millisecond
	if r.smallReads > conversation {
		time.Sleep(pause)
	}
	size, err := r.from.Read(into)
	if size >= small {
		r.smallReads = min(r.smallReads, conversation)
	} else {
		r.smallReads++
	}
	return size, err
}

// interruptBy makes reads and writes fail once ctx is done. The driver would watch the context anew for each message, which costs too much.
func (l *changeLog) interruptBy(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() { _ = l.replication.conn.Conn().SetDeadline(time.Now()) })
}

func (l *changeLog) send(ctx context.Context, m pgproto3.FrontendMessage) error {
	l.replication.conn.Frontend().Send(m)
	return l.replication.explain(ctx, l.replication.conn.Frontend().Flush())
}

func (l *changeLog) receive(ctx context.Context) (pgproto3.BackendMessage, error) {
	for {
		received, err := l.replication.conn.Frontend().Receive()
		switch received := received.(type) {
		case *pgproto3.NoticeResponse, *pgproto3.ParameterStatus:
			continue
		case *pgproto3.ErrorResponse:
			err = pgconn.ErrorResponseToPgError(received)
		}
		return received, l.replication.explain(ctx, err)
	}
}

// await discards messages until one of the given type arrives.
func await[Kind pgproto3.BackendMessage](ctx context.Context, l *changeLog) error {
	for {
		received, err := l.receive(ctx)
		if _, found := received.(Kind); found || err != nil {
			return err
		}
	}
}

func (l *changeLog) startStream(ctx context.Context, name string, start lsn) error {
	defer l.interruptBy(ctx)()
	return retryWhileSlotInUse(ctx, func() error {
		err := l.send(ctx, &pgproto3.Query{String: fmt.Sprintf("START_REPLICATION SLOT %s LOGICAL %s (proto_version '1', publication_names '%[1]s')", name, start)})
		if err == nil {
			err = await[*pgproto3.CopyBothResponse](ctx, l)
		}
		l.streaming = err == nil
		if hasCode(err, codeInUse) {
			return errors.Join(err, await[*pgproto3.ReadyForQuery](ctx, l))
		}
		return err
	})
}

// report sends a standby status update. seen is how far the log was received, and safe how far it is
// committed in the target. Only safe moves the slot, and 0 leaves it where it is.
func (l *changeLog) report(ctx context.Context, seen, safe lsn) error {
	status := []byte{'r'}
	for _, field := range []uint64{uint64(seen), uint64(safe), uint64(safe), uint64(time.Now().UnixMicro() - epoch)} {
		status = binary.BigEndian.AppendUint64(status, field)
	}
	return l.send(ctx, &pgproto3.CopyData{Data: append(status, 0)})
}

// endStream acknowledges a position, and returns once the server has processed that and ended the stream.
func (l *changeLog) endStream(ctx context.Context, safe lsn) error {
	defer l.interruptBy(ctx)()
	l.streaming = false
	err := l.report(ctx, safe, safe)
	if err == nil {
		err = l.send(ctx, &pgproto3.CopyDone{})
	}
	if err != nil {
		return err
	}
	return await[*pgproto3.ReadyForQuery](ctx, l)
}
