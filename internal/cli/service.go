package cli

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rowdrift/rowdrift"
	jobs "github.com/rowdrift/rowdrift/internal/job"
	"github.com/rowdrift/rowdrift/internal/metrics"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// service is the flags of a sync that keeps running.
type service struct {
	every              time.Duration
	logFormat, metrics string
}

func (s *service) register(flags *pflag.FlagSet) {
	flags.Func("every", "keep running, with a pass at this `interval`, such as 10s", func(text string) (err error) {
		if s.every, err = time.ParseDuration(text); err != nil || s.every <= 0 {
			return errors.New("give a duration such as 10s or 5m")
		}
		return nil
	})
	flags.StringVar(&s.logFormat, "log-format", "text", "the `format` of the line that --every logs for each pass: text or json")
	flags.StringVar(&s.metrics, "metrics", "", "serve Prometheus metrics of --every on this `address`, such as localhost:9187")
}

func (s *service) check() error {
	switch {
	case s.logFormat != "text" && s.logFormat != "json":
		return fmt.Errorf("unknown --log-format %q; give text or json", s.logFormat)
	case s.every == 0 && (s.metrics != "" || s.logFormat != "text"):
		return errors.New("--metrics and --log-format are for a sync that keeps running; add --every, as in --every 10s")
	}
	if _, _, err := net.SplitHostPort(s.metrics); err != nil && s.metrics != "" {
		return errors.New("--metrics takes a host and a port; give an address such as localhost:9187")
	}
	return nil
}

func (s *service) follow(cmd *cobra.Command, messages *console, args []string, options rowdrift.SyncOptions) error {
	limitRuntime(options.Diff.Resources)
	return s.run(cmd.Context(), messages, options.Target.DryRun, func(notify func(string)) iter.Seq2[rowdrift.Result, error] {
		options.Diff.Notify = notify
		if namesMany(args) {
			return followMany(cmd.Context(), args, s.every, options)
		}
		return rowdrift.Follow(cmd.Context(), rowdrift.Address(args[0]), args[1], s.every, options)
	})
}

// passes starts the passes of a service, whose hints go to notify.
type passes func(notify func(string)) iter.Seq2[rowdrift.Result, error]

// run logs each pass until they end. SIGTERM is how a service is meant to end, and so no error.
func (s *service) run(ctx context.Context, messages *console, dryRun bool, start passes) error {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	log := s.newLogger(messages)
	if messages.job != "" {
		log = log.With("job", messages.job)
	}
	if dryRun {
		log = log.With("dry_run", true)
	}
	var figures *metrics.Server
	if s.metrics != "" {
		var err error
		if figures, err = listeners.join(ctx, s.metrics); err != nil {
			return err
		}
		defer listeners.leave(s.metrics)
		log.Info("serving metrics", "url", "http://"+figures.Address+"/metrics")
	}
	notify := func(note string) {
		if !messages.quiet {
			log.Warn("hint", "hint", note)
		}
	}
	// Passes end by themselves only while none has succeeded.
	backoff := jobs.NewBackoff()
	for {
		for result, err := range start(notify) {
			if figures != nil {
				figures.Record(result.Target, result.Stats, result.Lag, err != nil)
			}
			logPass(log, result, err)
		}
		if ctx.Err() != nil || !services.sitOut(ctx, backoff.NextBackOff()) {
			break
		}
	}
	log.Info("stopped")
	// Once this has returned, a signal that ended the passes has been delivered here too.
	signal.Stop(interrupts)
	switch {
	case ctx.Err() == nil || errors.Is(context.Cause(ctx), errReported):
		return errReported
	case len(interrupts) > 0:
		return ctx.Err()
	}
	return nil
}

func (s *service) newLogger(messages *console) *slog.Logger {
	if s.logFormat == "json" {
		return slog.New(slog.NewJSONHandler(messages.file, nil))
	}
	return slog.New(slog.NewTextHandler(messages.file, nil))
}

func logPass(log *slog.Logger, result rowdrift.Result, err error) {
	if err != nil {
		log.Error("pass failed", "target", result.Target, "error", err.Error())
		return
	}
	stats := result.Stats
	if len(stats.Cascaded) > 0 {
		log = log.With("cascaded", stats.Cascaded)
	}
	log.Info("pass", "target", result.Target, "inserted", stats.Inserted, "updated", stats.Updated, "deleted", stats.Deleted,
		"unchanged", stats.Unchanged, "strategy", stats.Strategy, "lag_seconds", float64(result.Lag.Milliseconds())/1000)
}

// services are the jobs of "rowdrift run" that keep running together.
var services serviceGroup

type serviceGroup struct {
	// working counts those that are not sitting out a failure.
	working atomic.Int64
}

// sitOut pauses a job that has never worked, and reports whether it is to try again. It is
// while any other job works: the process lives on then, and must not have a dead job in it.
func (g *serviceGroup) sitOut(ctx context.Context, pause time.Duration) bool {
	if g.working.Add(-1) <= 0 {
		return false
	}
	defer g.working.Add(1)
	return wait.Pause(ctx, pause) == nil
}
