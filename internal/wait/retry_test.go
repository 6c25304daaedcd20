package wait

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"
)

func TestPausesDoubleWithinTheirBounds(t *testing.T) {
	const first, longest = 250 * time.Millisecond, 30 * time.Second
	pauses := Doubling(first, longest)
	for doubled := first; doubled < 100*longest; doubled *= 2 {
		bound := min(doubled, longest)
		pause := pauses.NextBackOff()
		if pause > bound || pause < bound*3/4 {
			t.Errorf("got %s; want a little under %s", pause, bound)
		}
	}
}

func isEOF(err error) bool { return errors.Is(err, io.EOF) }

func TestAttemptsReturnTheLastError(t *testing.T) {
	fatal := errors.New("fatal")
	for name, outcomes := range map[string][]error{
		"success":                 {io.EOF, nil},
		"a fatal error":           {fatal},
		"a fatal error last":      {io.EOF, io.EOF, fatal},
		"transient to the finish": {io.EOF, io.EOF, io.EOF},
	} {
		calls := 0
		err := Attempts{Most: 3}.While(t.Context(), isEOF, func() error {
			calls++
			return outcomes[calls-1]
		})
		if calls != len(outcomes) || !errors.Is(err, outcomes[calls-1]) {
			t.Errorf("%s: got %v after %d calls", name, err, calls)
		}
	}
}

func TestAttemptsEndWithTheErrorOfTheContext(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	err := Attempts{Most: 3, Pause: time.Hour}.While(ctx, isEOF, func() error {
		cancel(errors.New("a signal"))
		return io.EOF
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
