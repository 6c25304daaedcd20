package apply

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/diff/local"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/stream"
)

// compareDigests reads only keys and digests at first, and then the rows whose digests differ.
func (r *run) compareDigests(ctx context.Context) error {
	rows, done := r.Plan.Read(equality.New, r.source, r.Limits)
	defer done()
	digestColumn := source.Column{Name: r.Columns[r.Hash].Name}
	digested := source.Extend(rows, []source.Column{digestColumn}, r.NewDigestAppender)
	rules := r.Equality
	rules.Columns = []string{digestColumn.Name}
	rules.Ignore = nil
	rules.Tolerance = ""
	rules.Tolerances = nil
	plan, err := equality.NewPlan(&r.Info, digested.Info(), rules)
	if err != nil {
		return err
	}
	plan.Follow(r.Plan, equality.New)
	current, err := r.target.Read(ctx, r.Layout, write.Selection{DigestsOnly: true})
	if err != nil {
		return err
	}
	defer current.Close() //nolint:errcheck // it was only read
	suspects := r.newFold(r.Limits.Memory / 3)
	defer suspects.close()
	err = local.Diff(current, digested, plan, r.diffOptions(r.Limits.Memory/3*2, false)).Run(ctx, stream.Sink{Consume: func(batch *stream.Batch) error {
		r.Omitted += batch.Omitted
		for i := range batch.Changes {
			if err := suspects.addFound(&batch.Changes[i]); err != nil {
				return err
			}
		}
		return nil
	}})
	if err != nil {
		return err
	}
	return suspects.run(ctx)
}
