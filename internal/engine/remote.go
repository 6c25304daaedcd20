package engine

import (
	"context"
	"errors"

	"github.com/rowdrift/rowdrift/internal/wait"
)

// Remote implements wait.Remote. When a session falls silent, it opens a second connection to find out what the
// first is doing, or to end it.
type Remote struct {
	// Address names the server.
	Address string
	// Connect opens that second connection, which must not have a Remote of its own.
	Connect func(context.Context) (Session, error)
	// Inspect finds the silent session's activity, and Kill ends it. Servers reuse session ids, so both must
	// make sure that they have the right session.
	Inspect func(context.Context, Session) (wait.Activity, error)
	Kill    func(context.Context, Session) error
}

// Server returns Address.
func (r Remote) Server() string { return r.Address }

// Activity asks what the session is doing. A server that refuses the question is alive, so the state is then
// Unknown.
func (r Remote) Activity(ctx context.Context) wait.Activity {
	var activity wait.Activity
	err := r.ask(ctx, func(ctx context.Context, session Session) (err error) {
		activity, err = r.Inspect(ctx, session)
		return err
	})
	if err == nil {
		return activity
	}
	if refusal, ok := errors.AsType[*ServerError](err); ok && !IsOutage(err) {
		return wait.Activity{State: wait.Unknown, Detail: refusal.Message}
	}
	return wait.Activity{State: wait.Absent}
}

// End kills the session, and reports whether the server answered.
func (r Remote) End(ctx context.Context) bool {
	err := r.ask(ctx, r.Kill)
	return err == nil || !IsOutage(err) && ctx.Err() == nil
}

func (r Remote) ask(ctx context.Context, question func(context.Context, Session) error) error {
	session, err := r.Connect(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	return question(ctx, session)
}
