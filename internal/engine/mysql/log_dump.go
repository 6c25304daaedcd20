package mysql

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-sql-driver/mysql"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/engine/mysql/binlog"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// errStopDump is returned by a visitor to end a dump without an error.
var errStopDump = errors.New("enough of the binlog was read")

// dial connects with go-mysql, because go-sql-driver cannot request the binlog.
func (l *changeLog) dial(ctx context.Context, line *wait.Line) (*client.Conn, error) {
	config, err := configure(l.session.database)
	if err != nil {
		return nil, err
	}
	// Use TLS exactly if the session does, which resolves the mode "preferred" in the same way.
	cipher, err := l.session.show(ctx, "SHOW SESSION STATUS LIKE 'Ssl_cipher'")
	if err != nil {
		return nil, err
	}
	if len(cipher) < 2 || cipher[1].String == "" {
		config.TLS = nil
	} else if config.TLS == nil {
		// Only parsing a DSN turns the driver's option tls into a TLS configuration.
		if config, err = mysql.ParseDSN(config.FormatDSN()); err != nil {
			return nil, errors.New("the address has an invalid TLS option; correct it")
		}
	}
	connecting, cancel := context.WithTimeout(ctx, config.Timeout)
	defer cancel()
	conn, err := client.ConnectWithDialer(connecting, config.Net, config.Addr, config.User, config.Passwd, "", line.DialContext,
		func(conn *client.Conn) error {
			conn.SetTLSConfig(config.TLS)
			return nil
		})
	if err != nil {
		return nil, explainConnect(cmp.Or(line.Err(), asDriverError(err)))
	}
	return conn, nil
}

func asDriverError(err error) error {
	if failed, ok := errors.AsType[*protocol.MyError](err); ok {
		return &mysql.MySQLError{Number: failed.Code, Message: failed.Message}
	}
	return err
}

// dump calls visit for each event from a position on, until it returns errStopDump. At the end of the binlog it returns io.EOF.
func (l *changeLog) dump(ctx context.Context, from binlogOffset, visit func(*binlog.Event) error) error {
	const errorPacket, endPacket = 0xff, 0xfe
	// The server sends events as fast as it reads them. So silence means a stall, and there is no need to ask whether it is busy.
	line := wait.NewLine(l.session.database.Wait)
	line.MindSilence()
	defer line.Close(func() {})
	stop := context.AfterFunc(ctx, func() { line.Cut(ctx.Err()) })
	defer stop()
	conn, err := l.dial(ctx, line)
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	var splitter binlog.Splitter
	defer splitter.Close()
	var packet bytes.Buffer
	for err = requestDump(conn, from); err == nil; packet.Reset() {
		err = conn.ReadPacketTo(&packet)
		switch {
		case err != nil:
		case packet.Len() == 0 || packet.Bytes()[0] == endPacket:
			return io.EOF
		case packet.Bytes()[0] == errorPacket:
			err = conn.HandleErrorPacket(bytes.Clone(packet.Bytes()))
		default:
			if err := splitter.Split(packet.Bytes()[1:], visit); errors.Is(err, errStopDump) {
				return nil
			} else if err != nil {
				return err
			}
		}
	}
	err = asDriverError(err)
	switch {
	case line.Err() != nil:
		return line.Err()
	case hasNumber(err, errNeedsRight), hasNumber(err, errAccessDenied):
		return errNoRights()
	case hasNumber(err, errBinlogFault):
		return &engine.Gap{Reason: "the server no longer has the binlog from " + from.short()}
	}
	return explain(err)
}

// requestDump uses the server id 0, which disconnects no replica, and makes the dump stop at the end of the binlog.
func requestDump(conn *client.Conn, from binlogOffset) error {
	const withoutWaiting = 1
	// These variables tell the server that the client understands checksums and MariaDB's own events.
	if _, err := conn.Execute("SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', @mariadb_slave_capability = 4, net_write_timeout = 86400"); err != nil {
		return err
	}
	request := binary.LittleEndian.AppendUint32([]byte{4: protocol.COM_BINLOG_DUMP}, from.offset)
	conn.ResetSequence()
	return conn.WritePacket(append(append(request, withoutWaiting, 0, 0, 0, 0, 0), from.file...))
}

// fileCreated returns the creation time of the file that a position is in.
func (l *changeLog) fileCreated(ctx context.Context, at binlogOffset) (seconds uint32, err error) {
	err = l.dump(ctx, at, func(e *binlog.Event) error {
		seconds = e.Seconds
		if e.Kind == binlog.Header {
			return errStopDump
		}
		return nil
	})
	if errors.Is(err, io.EOF) {
		err = engine.Lost(err)
	}
	return seconds, err
}

func (l *changeLog) Read(ctx context.Context, from, to engine.Position, emit func(*feed.Event) error) error {
	start, startErr := parseOffset(from.Offset)
	end, endErr := parseOffset(to.Offset)
	if err := errors.Join(startErr, endErr); err != nil || start == end {
		return err
	}
	d := l.newDecoder(ctx, start, end, emit)
	// The server reports a position before the events up to it are on disk, but sends them only once they are.
	endedEarly := func(err error) bool { return errors.Is(err, io.EOF) && !errors.Is(err, binlog.ErrMalformed) }
	err := wait.Attempts{Most: 200, Pause: 50 * time.Millisecond}.While(ctx, endedEarly, func() error {
		return l.dump(ctx, d.at, d.decode)
	})
	switch {
	case errors.Is(err, binlog.ErrMalformed):
		return d.gap("the binlog has an event that cannot be read")
	case endedEarly(err):
		return engine.Lost(errors.New("the binlog ended before " + end.short()))
	}
	return err
}
