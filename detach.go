package rowdrift

import (
	"context"
	"time"

	"github.com/rowdrift/rowdrift/internal/job"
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
	detached, err := job.Detach(ctx, job.Spec{
		Command:   job.CommandDetach,
		From:      job.Table{Address: options.Source},
		To:        job.Table{Address: target},
		Force:     options.Force,
		Moved:     options.Moved,
		Copied:    options.Copied,
		DryRun:    options.DryRun,
		Resources: job.Resources{Timeout: options.Timeout},
		Notify:    options.Notify,
	})
	var results []DetachResult
	for _, one := range detached {
		results = append(results, DetachResult{
			Target:       one.Target,
			Source:       one.Source,
			By:           By(one.By),
			Slots:        one.Slots,
			Publications: one.Publications,
			Left:         one.Left,
		})
	}
	return results, err
}
