// Package pipeline works on jobs in parallel and delivers them in order, so
// that results never depend on the number of workers.
package pipeline

import (
	"context"
	"errors"
	"io"
	"runtime"
	"runtime/debug"
	"sync"
)

// JobsPerWorker is how many jobs exist for each worker. They are reused.
const JobsPerWorker = 2

// Stages are the three steps that each job passes.
type Stages[Job any] struct {
	// Read fills the next job, or returns io.EOF. Calls never overlap.
	Read func(context.Context, *Job) error
	// NewWorker returns the function that one worker applies to its jobs.
	NewWorker func() func(*Job) error
	// Deliver takes the jobs in the order of Read, on the goroutine that called Run.
	Deliver func(*Job) error
}

type slot[Job any] struct {
	job  Job
	done chan error
}

// Run returns the error of the earliest job that failed. No stage is running when it returns.
func Run[Job any](ctx context.Context, workers int, stages Stages[Job]) error {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()

	r := &run[Job]{
		stages:  stages,
		free:    make(chan *slot[Job], workers*JobsPerWorker),
		ordered: make(chan *slot[Job], workers*JobsPerWorker),
	}
	for range cap(r.free) {
		r.free <- &slot[Job]{done: make(chan error, 1)}
	}
	for range workers {
		running.Go(func() { r.work(ctx) })
	}
	return Guard(func() error { return r.deliver(ctx) })
}

type run[Job any] struct {
	stages        Stages[Job]
	free, ordered chan *slot[Job]
	reading       sync.Mutex
	ended         bool
}

func (r *run[Job]) work(ctx context.Context) {
	process := r.stages.NewWorker()
	for {
		var s *slot[Job]
		select {
		case s = <-r.free:
		case <-ctx.Done():
			return
		}
		if !r.read(ctx, s) {
			return
		}
		s.done <- Guard(func() error { return process(&s.job) })
		// Let the delivering goroutine run. With every core busy, it would otherwise wait until the workers had used
		// up all jobs.
		runtime.Gosched()
	}
}

func (r *run[Job]) read(ctx context.Context, s *slot[Job]) bool {
	r.reading.Lock()
	defer r.reading.Unlock()
	if r.ended {
		return false
	}
	err := Guard(func() error { return r.stages.Read(ctx, &s.job) })
	if err != nil {
		r.ended = true
		// Only a bare io.EOF is the end: a failed read may wrap one.
		if err == io.EOF { //nolint:errorlint // see above
			close(r.ordered)
			return false
		}
		s.done <- err
	}
	r.ordered <- s
	return err == nil
}

func (r *run[Job]) deliver(ctx context.Context) error {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case s, more := <-r.ordered:
			if !more {
				return nil
			}
			if err := <-s.done; err != nil {
				return err
			}
			if err := r.stages.Deliver(&s.job); err != nil {
				return err
			}
			r.free <- s
		}
	}
	return ctx.Err()
}

// ErrFault is what reading a mapped file gives after the file has shrunk.
var ErrFault = errors.New("a file shrank or became unreadable while it was being read; run again once nothing writes to it")

// Guard calls f and turns a memory fault into ErrFault. Other panics pass.
func Guard(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = ErrFault
		default:
			panic(cause)
		}
	}()
	return f()
}
