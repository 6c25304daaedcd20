package trino

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/trinodb/trino-go-client/trino"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/wait"
)

const (
	userError = "USER_ERROR"
	// These start the two parts of a message from dialect.Fail.
	failurePrefix   = "rowdrift: "
	remedySeparator = "; remedy: "
)

func explainConnect(ctx context.Context, err error, waited time.Duration) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return engine.Unreachable(engine.NoAnswer(waited))
	}
	if refused := explainStatus(err); refused != nil {
		return refused
	}
	return engine.Unreachable(networkCause(err))
}

// explainStatus returns nil unless the server refused a request as a whole.
func explainStatus(err error) error {
	failed, ok := errors.AsType[*trino.ErrQueryFailed](err)
	if !ok || failed.StatusCode <= http.StatusOK {
		return nil
	}
	message := fmt.Sprintf("the server answered %d %s", failed.StatusCode, http.StatusText(failed.StatusCode))
	remedy := "check that the address is that of a Trino coordinator, and that it is running"
	switch failed.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		remedy = "check the user, and the password in the URL or TRINO_PASSWORD, which needs ssl=true"
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return engine.Unavailable(message)
	}
	return &engine.ServerError{Message: message, Remedy: remedy}
}

// networkCause leaves out the request's URL and the driver's account of its retries.
func networkCause(err error) error {
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	return err
}

func (s *session) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if failed, ok := errors.AsType[*trino.ErrTrino](err); ok {
		return explainFailure(failed)
	}
	if refused := explainStatus(err); refused != nil {
		return refused
	}
	switch {
	case errors.Is(err, trino.ErrQueryCancelled):
		return &engine.ServerError{Message: "the query was cancelled on the server", Remedy: "run again", Cause: err}
	case strings.Contains(err.Error(), "Client.Timeout"):
		// Only its text tells the limit on a request from that on the query.
		return &wait.TimeoutError{After: s.config.HTTPClient.Timeout}
	case errors.Is(err, context.DeadlineExceeded):
		return &engine.ServerError{Message: "the query took too long", Remedy: "raise query_timeout in the address"}
	}
	return engine.Lost(networkCause(err))
}

func explainFailure(failed *trino.ErrTrino) error {
	if own, found := strings.CutPrefix(failed.Message, failurePrefix); found {
		message, remedy, _ := strings.Cut(own, remedySeparator)
		return &engine.ServerError{Message: message, Remedy: remedy, Cause: failed}
	}
	message := fmt.Sprintf("%s (%s)", strings.Join(strings.Fields(failed.Message), " "), failed.ErrorName)
	remedy := "check the cluster's log, and run again"
	switch failed.ErrorName {
	case "PERMISSION_DENIED":
		remedy = engine.RemedyGrant
	case "CATALOG_NOT_FOUND":
		remedy = "check the catalog's name in the URL"
	case "REMOTE_TASK_ERROR", "REMOTE_TASK_MISMATCH", "REMOTE_HOST_GONE", "TOO_MANY_REQUESTS_FAILED",
		"PAGE_TRANSPORT_ERROR", "PAGE_TRANSPORT_TIMEOUT", "NO_NODES_AVAILABLE", "SERVER_SHUTTING_DOWN":
		message = "a node of the cluster was lost: " + message
		remedy = "check the cluster, and run again"
	case "ICEBERG_COMMIT_ERROR", "TRANSACTION_CONFLICT", "TABLE_ALREADY_EXISTS", "ALREADY_EXISTS":
		remedy = engine.RemedyConflict
	case "COMPILER_ERROR", "QUERY_EXCEEDED_COMPILER_LIMIT", "QUERY_TEXT_TOO_LARGE":
		remedy = "name fewer --columns, or give diff another --strategy"
	case "EXCEEDED_GLOBAL_MEMORY_LIMIT", "EXCEEDED_LOCAL_MEMORY_LIMIT", "CLUSTER_OUT_OF_MEMORY":
		remedy = "let the cluster spill to disk, or take the table in parts with --where"
	default:
		if failed.ErrorType == userError {
			remedy = ""
		}
	}
	return &engine.ServerError{Message: message, Remedy: remedy, Cause: failed}
}
