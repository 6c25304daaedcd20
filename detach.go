package rowdrift

import (
	"context"
	"errors"
	"time"

	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// DetachOptions are the flags of "rowdrift detach".
type DetachOptions struct {
	// Source is the URL of the source's database, for a password or a new address. It needs no table.
	Source string
	// Force forgets a replication slot that cannot be dropped, as when its server is gone for good.
	Force bool
	// Moved and Copied are for a target that is not where its slot was made, which is otherwise refused.
	// One that was moved drops the slot. A copy leaves it to the original.
	Moved, Copied bool
	// DryRun changes nothing, and reports what would be done.
	DryRun bool
	// Timeout is as in Resources, and Notify as in DiffOptions.
	Timeout time.Duration
	Notify  func(note string)
}

// DetachResult is what [Detach] did for one table.
type DetachResult struct {
	// Target and Source have no password.
	Target, Source string
	// By is how the table followed its source.
	By By
	// Slots and Publications name what was dropped on the source.
	Slots, Publications []string
	// Left has a sentence for each slot that stays on the source, with the statements that drop it.
	Left []string
}

// Detach makes a target stop following its source. It drops the replication slot, and the publication
// if rowdrift made it, and forgets the position. It never reads or writes a row of the table.
//
// The target is one table or, as in "warehouse.db#*", all those of a schema. There is a result
// for each that followed a source. One table's failure does not stop the others.
func Detach(ctx context.Context, target string, options DetachOptions) ([]DetachResult, error) {
	if options.Source != "" && !(open.Request{Address: options.Source}).InDatabase() {
		return nil, errors.New("--source must be the source's database, as in postgres://user:password@host/db")
	}
	if err := checkTimeout(options.Timeout); err != nil {
		return nil, err
	}
	limit := wait.Limit{Timeout: options.Timeout, Notify: serialised(options.Notify)}
	detacher := options.detacher(limit)
	request := open.Request{Address: target, Side: "target", Wait: limit}
	entries, err := open.Followers(ctx, request)
	if err != nil {
		return nil, err
	}
	var results []DetachResult
	var failures []error
	for _, entry := range entries {
		var done capture.Detached
		name, err := open.UpdateState(ctx, request, entry.Name, options.DryRun, func(writer engine.Writer) (err error) {
			done, err = detacher.Detach(ctx, writer, entry.Name)
			return err
		})
		if err != nil {
			failures = append(failures, err)
		} else if done.By != "" {
			results = append(results, DetachResult{
				Target: name, Source: done.Source, By: By(done.By), Slots: done.Slots, Publications: done.Publications, Left: done.Left,
			})
		}
	}
	return results, errors.Join(failures...)
}

func (o DetachOptions) detacher(limit wait.Limit) capture.Detacher {
	connect := func(ctx context.Context, source string) (engine.Session, error) {
		return open.Session(ctx, open.Request{Address: source, Side: "source", Wait: limit})
	}
	return capture.Detacher{Connect: connect, Source: o.Source, Force: o.Force, Moved: o.Moved, Copied: o.Copied, DryRun: o.DryRun}
}
