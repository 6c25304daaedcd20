package postgres

import (
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
)

func configure(database address.Database) (*pgconn.Config, error) {
	location := *database.URL
	location.Scheme = "postgres"
	config, err := pgconn.ParseConfig(location.String())
	if err != nil {
		// The driver's own message quotes the URL.
		if cause := errors.Unwrap(err); cause != nil {
			return nil, fmt.Errorf("the address or a PG variable has an invalid setting: %w; correct it", cause)
		}
		return nil, errors.New("the address or a PG variable has an invalid setting; correct it")
	}
	delete(config.RuntimeParams, engine.OwnRowsOption)
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = database.Wait.Connecting()
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "rowdrift"
	}
	config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: cancelTimeout}
	}
	return config, nil
}
