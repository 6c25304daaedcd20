package cli

import (
	"context"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/job"
)

// rejectsFile appears when the run calls Sync, which it does only if it has set a record aside.
type rejectsFile struct {
	*destination
	dryRun bool
}

func (r rejectsFile) Sync() error {
	if r.dryRun {
		return nil
	}
	return r.commit()
}

// openRejects gives a Spec the file of --rejects, if it names one. Call discard when the run has ended.
func openRejects(ctx context.Context, spec *job.Spec) (discard func(), err error) {
	if spec.Feed.RejectsPath == "" {
		return func() {}, nil
	}
	out, err := createOutput(ctx, spec.Feed.RejectsPath, "--rejects", addressesOf(*spec), spec.Resources.Timeout)
	if err != nil {
		return nil, err
	}
	spec.Feed.Rejects = rejectsFile{destination: out, dryRun: spec.DryRun}
	return out.discard, nil
}

// reportRejects returns errDifferent if a run has set any record aside.
func reportRejects(messages *console, spec job.Spec, rejected int64) error {
	if rejected == 0 {
		return nil
	}
	if !spec.DryRun {
		messages.note(fmt.Sprintf("set %s aside in %s", display.Counted(rejected, "record"), spec.Feed.RejectsPath))
	}
	return errDifferent
}
