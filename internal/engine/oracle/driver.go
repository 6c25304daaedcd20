package oracle

import (
	"context"
	"database/sql/driver"
	"fmt"
	"time"

	goora "github.com/sijms/go-ora/v2"
	"github.com/sijms/go-ora/v2/configurations"

	"github.com/rowdrift/rowdrift/internal/wait"
)

// breakTimeout is how long a server has to answer a break or a rollback.
const breakTimeout = 3 * time.Second

// NewConnector reaches a server through a dialer. Tests put a stand-in in its place.
var NewConnector = func(location string, dialer configurations.DialerContext) driver.Connector {
	connector := goora.NewConnector(location).(*goora.OracleConnector)
	connector.Dialer(dialer)
	return connector
}

// line is a connector for one connection, whose socket it can close.
type line struct {
	driver.Connector
	*wait.Line
}

func newLine(at server, text charsets) *line {
	l := &line{Line: wait.NewLine(at.wait)}
	l.Connector = NewConnector(at.location.String(), l.Line)
	if connector, ok := l.Connector.(*goora.OracleConnector); ok {
		goora.SetStringConverter(connector, text.database, text.national)
	}
	return l
}

// drop drops the connection, and so has the server roll back.
func (l *line) drop() { l.Cut(nil) }

// watch drops the connection if a call outlasts its context, which the driver ignores while it fetches rows.
func (l *line) watch(ctx context.Context) (done func()) {
	finished := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-finished:
		case <-time.After(breakTimeout):
			l.drop()
		}
	})
	return func() {
		stop()
		close(finished)
	}
}

func (l *line) Connect(ctx context.Context) (_ driver.Conn, err error) {
	defer l.watch(ctx)()
	// The driver trusts what it is sent, and another kind of server can make it panic.
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("the answer is not that of an Oracle server (%v)", failure)
		}
		if err != nil {
			l.drop()
		}
	}()
	conn, err := l.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return connection{conn.(driverConn), l}, nil
}

type driverConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ExecerContext
	driver.QueryerContext
	driver.NamedValueChecker
}

type connection struct {
	driverConn
	line *line
}

// Close never logs off with work pending, because Oracle commits it then.
func (c connection) Close() error {
	defer time.AfterFunc(breakTimeout, c.line.drop).Stop()
	if _, err := c.ExecContext(context.Background(), "ROLLBACK", nil); err != nil {
		c.line.drop()
	}
	return c.driverConn.Close()
}
