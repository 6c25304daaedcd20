package open

import (
	"context"
	"errors"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// InDatabase reports whether the request is for a table or a query in a database.
func (r Request) InDatabase() bool {
	_, found, _ := address.ParseDatabase(r.Address)
	return found && r.Reader == nil && r.Memory == nil && !r.inCatalog()
}

// locateTable is locate for an address that must name one table.
func (r Request) locateTable() (engine.Engine, address.Database, source.Info, error) {
	registered, database, info, err := r.locate()
	if _, every := database.EveryTable(); every && err == nil {
		err = info.ErrorAt(0, errors.New("* stands for every table, which needs a diff or a sync with * on both sides; do that, or name one table"))
	}
	return registered, database, info, err
}

// locate parses the address of a database, and finds its engine.
func (r Request) locate() (engine.Engine, address.Database, source.Info, error) {
	database, _, err := address.ParseDatabase(r.Address)
	info := source.Info{Name: database.String(), Side: r.Side, Location: database.Location(), Choice: r.choice()}
	database.Memory = r.Limits.Memory
	database.Wait = r.Wait
	database.Wait.Place = placeOf(info)
	var registered engine.Engine
	if err == nil && address.HasAsOf(r.Address) {
		err = errAsOf
	}
	if err == nil {
		registered, err = engineOf(database.Scheme)
	}
	if err != nil {
		return registered, database, info, info.ErrorAt(0, err)
	}
	if r.Side != "target" {
		registered.Connect = withConnectLimit(registered.Connect)
	}
	return registered, database, info, nil
}

type connector = func(context.Context, address.Database) (engine.Session, error)

// withConnectLimit makes a run release its target while its source is slow to connect. See wait.Connect.
func withConnectLimit(connect connector) connector {
	return func(ctx context.Context, database address.Database) (engine.Session, error) {
		return wait.Connect(ctx, database.Wait, func(ctx context.Context) (engine.Session, error) { return connect(ctx, database) })
	}
}

// placeOf names a table in a hint as errors do.
func placeOf(info source.Info) string { return info.Name + " (" + info.Side + ")" }

func databaseTable(ctx context.Context, request Request) (source.Table, error) {
	registered, database, info, err := request.locateTable()
	if err != nil {
		return nil, err
	}
	if request.Session != nil {
		t, err := engine.Describe(ctx, request.Session, database, request.Where, info)
		if err == nil {
			t.SharesSession = true
		}
		return opened(t, err)
	}
	var t *engine.Table
	wasRebuilt := func(err error) bool { return errors.Is(err, engine.ErrRebuilt) }
	err = wait.Attempts{Most: 3}.While(ctx, wasRebuilt, func() (err error) {
		t, err = engine.Open(ctx, registered.Connect, database, request.Where, info)
		return err
	})
	return opened(t, err)
}

// Session connects to the database of a request. The session must be closed.
func Session(ctx context.Context, request Request) (engine.Session, error) {
	registered, database, info, err := request.locate()
	if err != nil {
		return nil, err
	}
	session, err := registered.Connect(ctx, database)
	if err != nil {
		return nil, info.ErrorAt(0, err)
	}
	return session, nil
}

// peek calls read with a session that does not wait for other runs.
func peek(ctx context.Context, request Request, read func(engine.Session, address.Database) error) error {
	registered, database, info, err := request.locate()
	if err != nil {
		return err
	}
	if err := peekWith(ctx, registered, database, func(session engine.Session) error { return read(session, database) }); err != nil {
		return info.ErrorAt(0, err)
	}
	return nil
}

func peekWith(ctx context.Context, registered engine.Engine, database address.Database, read func(engine.Session) error) error {
	if registered.Peek != nil {
		return registered.Peek(ctx, database, read)
	}
	session, err := registered.Connect(ctx, database)
	if err != nil {
		return err
	}
	defer session.Close()
	return read(session)
}

// CheckOracleSubscription fails unless the request names a view of an engine that has subscriptions.
func CheckOracleSubscription(request Request) error {
	registered, _, _, err := request.locateTable()
	if !request.InDatabase() || err == nil && registered.Subscribe == nil {
		return errors.New("--oracle-subscription is for changes in a subscriber view, named as in oracle://user@host/service#view; name one, or leave it out")
	}
	return err
}

// OracleSubscription opens the subscription whose view the request names. It must be closed.
func OracleSubscription(ctx context.Context, request Request, name string) (engine.Subscription, error) {
	if err := CheckOracleSubscription(request); err != nil {
		return nil, err
	}
	registered, database, info, _ := request.locateTable() // it has been checked
	subscription, err := wait.Connect(ctx, database.Wait, func(ctx context.Context) (engine.Subscription, error) {
		return registered.Subscribe(ctx, database, name)
	})
	if err != nil {
		return nil, info.ErrorAt(0, err)
	}
	return subscription, nil
}

// Named returns what messages call the table that the request is for. It has no columns.
func (r Request) Named() *source.Info {
	if !r.InDatabase() {
		_, info, _ := r.describeFile()
		return &info
	}
	_, _, info, _ := r.locate() // opening it reports a bad address
	return &info
}

// ErrorAt names that table in an error.
func (r Request) ErrorAt(err error) error { return r.Named().ErrorAt(0, err) }
