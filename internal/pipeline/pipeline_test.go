package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rowdrift/rowdrift/internal/pipeline"
)

const workers = 4

// numbers reads the jobs 0 to count-1 and then returns end. It appends those that are delivered to *delivered.
func numbers(count int, end error, work func(job int) error, delivered *[]int) pipeline.Stages[int] {
	next := 0
	return pipeline.Stages[int]{
		Read: func(_ context.Context, job *int) error {
			if next == count {
				return end
			}
			*job = next
			next++
			return nil
		},
		NewWorker: func() func(*int) error { return func(job *int) error { return work(*job) } },
		Deliver: func(job *int) error {
			*delivered = append(*delivered, *job)
			return nil
		},
	}
}

// laterIsFaster makes jobs finish in the reverse of their order. The clock is that of synctest.
func laterIsFaster(job int) error {
	time.Sleep(time.Duration(100-job) * time.Second)
	return nil
}

func TestDeliversInTheOrderOfReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var delivered []int
		err := pipeline.Run(t.Context(), workers, numbers(50, io.EOF, laterIsFaster, &delivered))
		if err != nil || len(delivered) != 50 || !slices.IsSorted(delivered) {
			t.Errorf("got %v, %v", delivered, err)
		}
	})
}

func TestEarliestJobsErrorWins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var delivered []int
		var running atomic.Int32
		work := func(job int) error {
			running.Add(1)
			defer running.Add(-1)
			_ = laterIsFaster(job)
			if job >= 2 {
				return fmt.Errorf("job %d", job)
			}
			return nil
		}
		err := pipeline.Run(t.Context(), workers, numbers(50, io.EOF, work, &delivered))
		if err == nil || err.Error() != "job 2" || !slices.Equal(delivered, []int{0, 1}) || running.Load() > 0 {
			t.Errorf("got %v after %v, with %d still running", err, delivered, running.Load())
		}
	})
}

func TestWrappedEOFIsAFailure(t *testing.T) {
	var delivered []int
	cut := fmt.Errorf("the connection ended: %w", io.EOF)
	err := pipeline.Run(t.Context(), workers, numbers(3, cut, func(int) error { return nil }, &delivered))
	if !errors.Is(err, cut) || len(delivered) != 3 {
		t.Errorf("got %v after %v", err, delivered)
	}
}

func TestSlowDeliveryBoundsTheJobsInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var worked atomic.Int32
		stages := numbers(1000, io.EOF, func(int) error {
			worked.Add(1)
			return nil
		}, nil)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		stages.Deliver = func(*int) error {
			synctest.Wait()
			if worked.Load() != workers*pipeline.JobsPerWorker {
				t.Errorf("%d jobs are in flight", worked.Load())
			}
			cancel()
			return nil
		}
		if err := pipeline.Run(ctx, workers, stages); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v after cancelling", err)
		}
	})
}

func TestGuardPassesOtherPanics(t *testing.T) {
	defer func() {
		if cause := recover(); cause != "a bug" {
			t.Errorf("recovered %v", cause)
		}
	}()
	_ = pipeline.Guard(func() error { panic("a bug") })
}
