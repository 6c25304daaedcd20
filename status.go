package rowdrift

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/wait"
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
	// a first copy that is under way or was killed. Several are parted by spaces. [Detach] drops them.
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
	if err := checkTimeout(options.Timeout); err != nil {
		return nil, err
	}
	limit := wait.Limit{Timeout: options.Timeout, Notify: serialised(options.Notify)}
	entries, err := open.States(ctx, open.Request{Address: target, Side: "target", Wait: limit})
	var all []TargetStatus
	for _, entry := range entries {
		all = append(all, statusOf(entry))
	}
	return all, err
}

func statusOf(entry state.Entry) TargetStatus {
	status := TargetStatus{
		Schema: entry.Name.Schema, Table: entry.Name.Name, SCD: entry.SCD,
		By: cmp.Or(By(entry.Capture.By), ByDiff), Source: entry.Capture.Source, Position: entry.Capture.Position,
		LastRun: entry.WrittenAt, Inserted: entry.Last.Inserted, Updated: entry.Last.Updated, Deleted: entry.Last.Deleted,
	}
	for _, slot := range entry.Slots {
		if !strings.Contains(status.Position, slot.Name) {
			status.Slot = strings.TrimSpace(status.Slot + " " + slot.Name)
		}
		if status.Source == "" {
			status.By = ByLog
			status.Source = capture.SourceOf(slot)
		}
	}
	return status
}
