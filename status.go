package rowdrift

import (
	"context"
	"time"

	"github.com/rowdrift/rowdrift/internal/job"
)

// TargetStatus is what the runs into one table have left on record.
type TargetStatus struct {
	Schema string `json:"schema"`
	Table  string `json:"table"`
	SCD    int    `json:"scd"`
	// By is ByDiff for a table that follows no source by a position. Source has no password.
	By       By     `json:"by"`
	Source   string `json:"source"`
	Position string `json:"position"`
	// Slot names a replication slot that the source keeps though Position is not in it, as for
	// a first copy that is under way or was killed. Several are separated by spaces. [Detach] drops them.
	Slot string `json:"slot,omitempty"`
	// LastRun is when the last run that succeeded began, and the counts are its own.
	// Without a position, a run that changes nothing leaves no record.
	LastRun  time.Time `json:"last_run"`
	Inserted int64     `json:"inserted"`
	Updated  int64     `json:"updated"`
	Deleted  int64     `json:"deleted"`
}

// Status describes a table that [Sync] or [Apply] has written or, given the address
// of a database, all such tables in it. It waits for no run, and writes nothing.
func Status(ctx context.Context, target string) ([]TargetStatus, error) {
	return StatusWith(ctx, target, StatusOptions{})
}

// StatusOptions are the flags of "rowdrift status".
type StatusOptions struct {
	// Timeout is as in Resources, and Notify as in DiffOptions.
	Timeout time.Duration
	Notify  func(note string)
}

// StatusWith is [Status] with options.
func StatusWith(ctx context.Context, target string, options StatusOptions) ([]TargetStatus, error) {
	statuses, err := job.Status(ctx, job.Spec{
		Command:   job.CommandStatus,
		To:        job.Table{Address: target},
		Resources: job.Resources{Timeout: options.Timeout},
		Notify:    options.Notify,
	})
	var all []TargetStatus
	for _, one := range statuses {
		all = append(all, TargetStatus{
			Schema:   one.Schema,
			Table:    one.Table,
			SCD:      one.SCD,
			By:       By(one.By),
			Source:   one.Source,
			Position: one.Position,
			Slot:     one.Slot,
			LastRun:  one.LastRun,
			Inserted: one.Inserted,
			Updated:  one.Updated,
			Deleted:  one.Deleted,
		})
	}
	return all, err
}
