package sqlserver

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/rowdrift/rowdrift/internal/engine"
)

// The server's error numbers.
const (
	// errConstraint is of a foreign key or a check, which only its text tells apart.
	errConstraint  = 547
	errDeadlock    = 1205
	errLockTimeout = 1222
	errNoSnapshots = 3952
	errRedefined   = 3961
	errNoDatabase  = 4060
	errLogin       = 18456
	// errTerminated only follows the error that ended a statement.
	errTerminated = 3621
	// firstOfUsers and those above are raised by triggers.
	firstOfUsers = 50000
	// From this class on, an error ends the connection.
	fatalClass = 20
)

var (
	// denials are the errors for a missing privilege on an object, a column or the database. IDENTITY_INSERT
	// needs ALTER.
	denials    = []int32{229, 230, 262, 297, 916, 1088, 2760}
	duplicates = []int32{2601, 2627}
	// rejections are the errors for a value or a row that breaks a type or a constraint.
	rejections = []int32{220, 242, 515, errConstraint, 550, 1946, 2628, 8115, 8152}
)

// causeOf returns the first of a batch's errors, where the driver gives the last.
func causeOf(err error) (mssql.Error, bool) {
	last, ok := errors.AsType[mssql.Error](err)
	if i := slices.IndexFunc(last.All, func(e mssql.Error) bool { return e.Number != errTerminated }); i >= 0 {
		return last.All[i], ok
	}
	return last, ok
}

func explainConnect(err error) error {
	refused, ok := causeOf(err)
	if !ok {
		return explainHandshake(err)
	}
	var remedy string
	switch {
	case refused.Number == errNoDatabase || strings.Contains(refused.Message, "Cannot open database"):
		remedy = "check the database's name in the URL, and the user's rights"
	case refused.Number == errLogin:
		remedy = "check the user, and the password in the URL or SQLCMDPASSWORD"
	}
	return engine.Denied(refused.Message, remedy, err)
}

// explainHandshake matches the error's text, since neither the driver nor package x509 has a type for these.
func explainHandshake(err error) error {
	text := err.Error()
	switch {
	case strings.Contains(text, "x509: negative serial number"):
		return engine.Denied(text, "give the server another certificate, or run with GODEBUG=x509negativeserial=1", err)
	case strings.Contains(text, "server does not support encryption"):
		return engine.Denied(text, "turn on TLS in the server, or add ?encrypt=disable to the URL", err)
	}
	return engine.Unreachable(err)
}

func explain(err error) error {
	failed, ok := causeOf(err)
	if !ok || failed.Class >= fatalClass {
		return engine.Lost(err)
	}
	var remedy string
	number := failed.Number
	switch {
	case number == errConstraint && !strings.Contains(failed.Message, "CHECK"):
		return engine.ForeignKeyViolation(strings.TrimSuffix(failed.Message, "."), err)
	case slices.Contains(duplicates, number) || slices.Contains(rejections, number) || number >= firstOfUsers:
		return engine.Rejection(strings.TrimSuffix(failed.Message, "."), slices.Contains(duplicates, number), err)
	case slices.Contains(denials, number):
		remedy = engine.RemedyGrant
	case number == errDeadlock || number == errLockTimeout:
		remedy = engine.RemedyLocked
	case number == errRedefined:
		remedy = engine.RemedyNewer
	case number == errNoSnapshots:
		remedy = "set ALLOW_SNAPSHOT_ISOLATION ON in that database too, or name it in the URL"
	}
	return &engine.ServerError{Message: fmt.Sprintf("%s (error %d)", failed.Message, failed.Number), Remedy: remedy, Cause: err}
}
