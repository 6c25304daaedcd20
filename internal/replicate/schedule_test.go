package replicate

import (
	"errors"
	"io"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift/internal/engine"
)

func TestScheduleBacksOffAndRecovers(t *testing.T) {
	s, _ := NewSchedule(time.Hour)
	mistake := errors.New("no such column")
	if _, goesOn := s.pause(false, mistake); goesOn {
		t.Error("a job that never worked is retried")
	}
	for want := 2 * firstRetry; want < 10*lastRetry; want *= 2 {
		if pause, goesOn := s.pause(false, engine.Unreachable(io.EOF)); !goesOn || pause > min(want, lastRetry) || pause < min(want, lastRetry)/2 {
			t.Errorf("got %s, %t; want about %s", pause, goesOn, min(want, lastRetry))
		}
	}
	if pause, _ := s.pause(true, nil); pause != 0 {
		t.Errorf("a backlog waits %s", pause)
	}
	if pause, _ := s.pause(false, nil); pause < time.Hour/2 {
		t.Errorf("the next pass is in %s", pause)
	}
	if pause, goesOn := s.pause(false, mistake); !goesOn || pause > firstRetry {
		t.Errorf("after a success, got %s, %t", pause, goesOn)
	}
}
