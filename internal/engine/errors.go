package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rowdrift/rowdrift/internal/storage"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// ServerError is a failure that an engine reported, with what to do about it if that is known.
type ServerError struct {
	Message, Remedy string
	Cause           error
	// Rejected is set when the server refused a row that was written. Duplicate is set too if the row violates
	// a unique constraint.
	Rejected, Duplicate bool
	// ViolatesForeignKey is set when a foreign key rejected it.
	ViolatesForeignKey bool
}

// Rejection reports a row that the target will not take.
func Rejection(message string, duplicate bool, cause error) error {
	return &ServerError{Message: message, Remedy: remedyRejected, Cause: cause, Rejected: true, Duplicate: duplicate}
}

// ForeignKeyViolation is the Rejection by a foreign key.
func ForeignKeyViolation(message string, cause error) error {
	return &ServerError{Message: message, Remedy: remedyRejected, Cause: cause, Rejected: true, ViolatesForeignKey: true}
}

// IsRejection reports whether the server refused a row, so that the statement might pass with other rows or at another time.
func IsRejection(err error) bool {
	failed, ok := errors.AsType[*ServerError](err)
	return ok && failed.Rejected
}

func (e *ServerError) Error() string {
	if e.Remedy == "" {
		return e.Message
	}
	return e.Message + "; " + e.Remedy
}

func (e *ServerError) Unwrap() error { return e.Cause }

const (
	// RemedyGrant is for a missing privilege.
	RemedyGrant = "have that right granted to this user"
	// RemedyNewer is for a table that was created or redefined after the snapshot began.
	RemedyNewer = "run again, for a new snapshot"
	// RemedyLocked is for a deadlock, or a lock timeout in the server.
	RemedyLocked = "run again when the other transaction has ended, or raise --timeout"
)

const (
	remedyRejected    = "correct the row, or change the target's definition"
	remedyUnavailable = "run again when the server takes requests, or raise --timeout"
	remedyLost        = "check the server and the network, and run again"
	remedyUnreachable = "check the host, the port, the TLS options and that the server is running"
)

// Unreachable reports a server that did not answer.
func Unreachable(cause error) error {
	if timeout, ok := errors.AsType[*wait.TimeoutError](cause); ok {
		cause = NoAnswer(timeout.After)
	}
	return &ServerError{Message: "cannot connect: " + cause.Error(), Remedy: remedyUnreachable, Cause: cause}
}

// NoAnswer is the cause to give Unreachable when connecting timed out.
func NoAnswer(within time.Duration) error {
	return fmt.Errorf("no answer within %s, which --timeout can raise", within)
}

// Denied reports a server that answered, and refused the connection.
func Denied(message, remedy string, cause error) error {
	return &ServerError{Message: "cannot connect: " + message, Remedy: remedy, Cause: cause}
}

// Lost reports a connection that broke.
func Lost(cause error) error {
	return &ServerError{Message: "the connection was lost: " + cause.Error(), Remedy: remedyLost, Cause: cause}
}

// Unavailable reports a server that was still overloaded or starting when the retries ran out.
func Unavailable(message string) error {
	return &ServerError{Message: message, Remedy: remedyUnavailable}
}

// IsOutage reports whether a server could not be reached, fell silent or went away, which may pass by itself.
func IsOutage(err error) bool {
	if timeout, ok := errors.AsType[*wait.TimeoutError](err); ok {
		return timeout.Lock == ""
	}
	failed, ok := errors.AsType[*ServerError](err)
	return ok && (failed.Remedy == remedyLost || failed.Remedy == remedyUnreachable || failed.Remedy == remedyUnavailable)
}

// IsTransient reports whether an error comes from an outage or from another session's lock, so that the same
// job may succeed later.
func IsTransient(err error) bool {
	failed, ok := errors.AsType[*ServerError](err)
	return ok && failed.Remedy == RemedyLocked || IsOutage(err) || wait.IsTransient(err) || errors.Is(err, ErrRebuilt) || storage.IsTransient(err)
}

// IsInaccessible reports whether a session lacks the privilege to read a table, or has a snapshot that is too
// old for it.
func IsInaccessible(err error) bool {
	failed, ok := errors.AsType[*ServerError](err)
	return ok && (failed.Remedy == RemedyGrant || failed.Remedy == RemedyNewer)
}

// ErrRefused is the answer of Session.Try to a query that the server will not run.
var ErrRefused = errors.New("the server refused the query")

// Refused is ErrRefused with the server's reason.
func Refused(reason error) error { return fmt.Errorf("%w: %w", ErrRefused, reason) }

// TryOnce implements Session.Try for an engine in which a failed query does not abort the transaction.
func TryOnce(ctx context.Context, session Session, query string) (string, error) {
	cells, err := One(ctx, session, query, 1)
	if failed, ok := errors.AsType[*ServerError](err); ok && failed.Remedy != remedyLost {
		return "", Refused(err)
	}
	if err != nil {
		return "", err
	}
	return cells[0], nil
}
