package engine

import (
	"context"
	"errors"

	"github.com/rowdrift/rowdrift/internal/wait"
)

// Remote is a wait.Remote that asks in SQL, over a new connection each time.
type Remote struct {
	// Address is what wait.Remote calls the server.
	Address string
	// Connect opens a session that is not identified itself.
	Connect func(context.Context) (Session, error)
	// Inspect finds the session's activity, and Kill ends the session. Neither may take another for it.
	Inspect func(context.Context, Session) (wait.Activity, error)
	Kill    func(context.Context, Session) error
}

// Server is wait.Remote's.
func (r Remote) Server() string { return r.Address }

// Activity is wait.Remote's. A server that refuses to be asked is alive.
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

// End is wait.Remote's.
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
