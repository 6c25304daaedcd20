package engine_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/wait"
)

func TestOnlyOutagesAndLocksAreTransient(t *testing.T) {
	for _, c := range []struct {
		err                   error
		isOutage, isTransient bool
	}{
		{engine.Unreachable(io.EOF), true, true},
		{engine.Lost(io.EOF), true, true},
		{&wait.TimeoutError{}, true, true},
		{&wait.TimeoutError{Lock: wait.OtherRun}, false, true},
		{&engine.ServerError{Message: "deadlock", Remedy: engine.RemedyLocked}, false, true},
		{engine.ErrRebuilt, false, true},
		{engine.Denied("wrong password", "check it", nil), false, false},
		{engine.Rejection("duplicate key", true, nil), false, false},
		{errors.New("anything else"), false, false},
	} {
		err := fmt.Errorf("in the source: %w", c.err)
		if engine.IsOutage(err) != c.isOutage || engine.IsTransient(err) != c.isTransient {
			t.Errorf("%v: outage %t, transient %t", err, engine.IsOutage(err), engine.IsTransient(err))
		}
	}
}
