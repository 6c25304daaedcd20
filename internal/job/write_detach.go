package job

import (
	"context"
	"errors"

	"github.com/rowdrift/rowdrift/internal/capture/dblog"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// detach is [Detach] without the check.
func detach(ctx context.Context, spec Spec) ([]DetachResult, error) {
	limit := spec.Resources.waitLimit(synchronized(spec.Notify))
	detacher := newDetacher(spec, limit)
	request := open.Request{Address: spec.To.Address, Side: "target", Wait: limit}
	entries, err := open.Followers(ctx, request)
	if err != nil {
		return nil, err
	}
	var results []DetachResult
	var failures []error
	for _, entry := range entries {
		var done dblog.Detached
		name, err := open.UpdateState(ctx, request, entry.Name, spec.DryRun, func(writer engine.Writer) (err error) {
			done, err = detacher.Detach(ctx, writer, entry.Name)
			return err
		})
		if err != nil {
			failures = append(failures, err)
		} else if done.By != "" {
			results = append(results, DetachResult{
				Target: name, Source: done.Source, By: done.By, Slots: done.Slots, Publications: done.Publications, Left: done.Left,
			})
		}
	}
	return results, errors.Join(failures...)
}

func newDetacher(spec Spec, limit wait.Limit) dblog.Detacher {
	return dblog.Detacher{Wait: limit, Source: spec.From.Address, Force: spec.Force, Moved: spec.Moved, Copied: spec.Copied, DryRun: spec.DryRun}
}

// sourceOfSlot names the table that a slot follows, without a password.
func sourceOfSlot(slot state.Slot) string { return dblog.SourceOf(slot) }
