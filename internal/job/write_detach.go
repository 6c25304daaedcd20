package job

import (
	"context"
	"errors"
	"slices"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/slot"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// detach is [Detach] without the check.
func detach(ctx context.Context, spec Spec) ([]DetachResult, error) {
	limit := spec.Resources.waitLimit(synchronized(spec.Notify))
	detacher := newDetacher(spec, limit)
	request := open.Request{Address: spec.To.Address, Side: "target", Wait: limit}
	if request.IsLake() {
		request.Limits = spec.Resources.limits()
		return detachLake(ctx, request, detacher)
	}
	entries, err := open.Followers(ctx, request)
	if err != nil {
		return nil, err
	}
	var results []DetachResult
	var failures []error
	for _, entry := range entries {
		var found []DetachResult
		switch {
		case entry.IsStream():
			found, err = detachStream(ctx, request, detacher, entry, entries)
		case entry.Stream != nil && entry.Capture.Stream != "":
			continue
		default:
			found, err = detachTable(ctx, request, detacher, entry.Name)
		}
		results = append(results, found...)
		failures = append(failures, err)
	}
	return results, errors.Join(failures...)
}

func detachTable(ctx context.Context, request open.Request, detacher slot.Detacher, table address.TableName) ([]DetachResult, error) {
	var done slot.Detached
	err := open.UpdateState(ctx, request, table, detacher.DryRun, func(writer engine.Writer) (err error) {
		done, err = detacher.Detach(ctx, writer, table)
		return err
	})
	if err != nil || done.By == "" {
		return nil, err
	}
	return []DetachResult{detachResult(request.NameOfTable(table), done)}, nil
}

func detachLake(ctx context.Context, request open.Request, detacher slot.Detacher) ([]DetachResult, error) {
	opened, err := open.Target(ctx, request, detacher.DryRun)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	t := opened.Tables()[0]
	done, err := detacher.Release(ctx, t.Ledger, t.Stored().Capture)
	if err == nil && !detacher.DryRun {
		err = t.Ledger.Commit(context.WithoutCancel(ctx))
	}
	if err != nil {
		return nil, t.Info.ErrorAt(0, err)
	}
	if done.By == "" {
		return nil, nil
	}
	return []DetachResult{detachResult(t.Info.Name, done)}, nil
}

// detachStream detaches a stream's tables among some entries, under the stream's lock. If no other is left, it drops the stream's slot.
func detachStream(ctx context.Context, request open.Request, detacher slot.Detacher, stream state.Entry, entries []state.Entry) (results []DetachResult, err error) {
	isMember := func(entry state.Entry) bool { return entry.Capture.Stream == stream.Name.Name }
	err = open.UpdateState(ctx, request, stream.Name, detacher.DryRun, func(writer engine.Writer) error {
		all, err := state.List(ctx, writer, stream.Name.Schema)
		if err != nil {
			return err
		}
		var remaining int
		for _, entry := range all {
			switch {
			case !isMember(entry):
			case slices.ContainsFunc(entries, func(named state.Entry) bool { return named.Name == entry.Name }):
				done, err := detacher.Detach(ctx, writer, entry.Name)
				if err != nil {
					return err
				}
				result := detachResult(request.NameOfTable(entry.Name), done)
				result.Stream = stream.Stream
				results = append(results, result)
			default:
				remaining++
			}
		}
		if remaining > 0 {
			return leaveStream(ctx, writer, stream.Name, detacher.DryRun)
		}
		done, err := detacher.DetachStream(ctx, writer, stream.Name)
		if len(results) == 0 {
			results = append(results, detachResult(open.NameOf(request.Address), slot.Detached{By: done.By, Source: done.Source}))
		}
		last := &results[len(results)-1]
		last.Slots = append(last.Slots, done.Slots...)
		last.Publications = append(last.Publications, done.Publications...)
		last.Left = append(last.Left, done.Left...)
		return err
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// leaveStream writes the stream's row, from which a sync that is running learns that it has lost a table.
func leaveStream(ctx context.Context, writer engine.Writer, name address.TableName, dryRun bool) error {
	if dryRun {
		return nil
	}
	return state.UpdateStream(ctx, writer, name, func(*state.Stream) {})
}

func detachResult(target string, done slot.Detached) DetachResult {
	return DetachResult{Target: target, Source: done.Source, By: done.By, Slots: done.Slots, Publications: done.Publications, Left: done.Left}
}

func newDetacher(spec Spec, limit wait.Limit) slot.Detacher {
	return slot.Detacher{Wait: limit, Source: spec.From.Address, Force: spec.Force, Moved: spec.Moved, Copied: spec.Copied, DryRun: spec.DryRun}
}
