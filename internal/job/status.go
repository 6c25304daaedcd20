package job

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/slot"
	"github.com/rowdrift/rowdrift/internal/state"
)

// The values of Spec.By that this package tells apart.
const (
	byDiff = "diff"
	byLog  = "log"
)

// TargetStatus is what the runs into one table have left on record. rowdrift.TargetStatus documents its fields.
type TargetStatus struct {
	Schema   string    `json:"schema"`
	Table    string    `json:"table"`
	SCD      int       `json:"scd"`
	By       string    `json:"by"`
	Source   string    `json:"source"`
	Position string    `json:"position"`
	Slot     string    `json:"slot,omitempty"`
	LastRun  time.Time `json:"last_run"`
	Inserted int64     `json:"inserted"`
	Updated  int64     `json:"updated"`
	Deleted  int64     `json:"deleted"`

	Private *PrivateColumns `json:"private,omitempty"`

	State      state.Phase `json:"state,omitempty"`
	Reason     string      `json:"reason,omitempty"`
	RangesLeft int         `json:"ranges_left,omitempty"`
	// LogStatus is nil unless the table follows a log. The tables of a stream share one.
	*LogStatus
	LastError   string    `json:"last_error,omitempty"`
	LastErrorAt time.Time `json:"last_error_at,omitzero"`
}

// PrivateColumns are those that a target remembers, by the source's names.
type PrivateColumns struct {
	Exclude []string          `json:"exclude,omitempty"`
	Mask    map[string]string `json:"mask,omitempty"`
}

// privateColumnsOf returns nil if there are none.
func privateColumnsOf(stored state.Private) *PrivateColumns {
	if len(stored.Rules) == 0 {
		return nil
	}
	columns := &PrivateColumns{Mask: map[string]string{}}
	for _, rule := range stored.Rules {
		if rule.Method == state.Exclude {
			columns.Exclude = append(columns.Exclude, rule.Column)
		} else {
			columns.Mask[rule.Column] = rule.Method
		}
	}
	return columns
}

// Status describes a target, or all targets in a database. It takes no lock, and writes nothing.
func Status(ctx context.Context, spec Spec) ([]TargetStatus, error) {
	if err := spec.Check(); err != nil {
		return nil, err
	}
	notify := synchronized(spec.Notify)
	entries, err := open.States(ctx, open.Request{Address: spec.To.Address, Side: "target", Limits: spec.Resources.limits(), Wait: spec.Resources.waitLimit(notify)})
	if err != nil {
		return nil, err
	}
	all := statusesOf(entries)
	measureLogs(ctx, logsOf(all), spec, notify)
	return all, ctx.Err()
}

// statusesOf lists a stream as the table "*" if no table would show it.
func statusesOf(entries []state.Entry) (all []TargetStatus) {
	streams := map[address.TableName]*LogStatus{}
	for _, entry := range entries {
		if entry.IsStream() {
			streams[entry.Name] = logOfStream(entry)
		}
	}
	for _, entry := range entries {
		if entry.IsStream() {
			continue
		}
		var stream *LogStatus
		if entry.Stream != nil {
			stream = streams[address.TableName{Schema: entry.Name.Schema, Name: entry.Stream.Name}]
		}
		all = append(all, statusOf(entry, stream))
	}
	shown := logsOf(all)
	for _, entry := range entries {
		if stream := streams[entry.Name]; stream != nil && !slices.Contains(shown, stream) {
			all = append(all, statusOfEmptyStream(entry.Name.Schema, stream))
		}
	}
	return all
}

func statusOfEmptyStream(schema string, stream *LogStatus) TargetStatus {
	stored := stream.Stored
	return TargetStatus{
		Schema: schema, Table: "*", By: byLog, Source: stored.Source, Position: stored.Position, LastRun: stored.WrittenAt,
		Slot: slotsOutside(stored.Position, stored.slots), State: state.Copying, Reason: "the stream has no table yet",
		LogStatus: stream, LastError: stored.Error, LastErrorAt: stored.FailedAt,
	}
}

// statusOf takes the stream that the table is in or waits for, if any.
func statusOf(entry state.Entry, stream *LogStatus) TargetStatus {
	status := TargetStatus{
		Schema:   entry.Name.Schema,
		Table:    entry.Name.Name,
		SCD:      entry.SCD,
		By:       cmp.Or(entry.Capture.By, byDiff),
		Source:   entry.Capture.Source,
		Position: entry.Capture.Position,
		LastRun:  entry.WrittenAt,
		Inserted: entry.Last.Inserted,
		Updated:  entry.Last.Updated,
		Deleted:  entry.Last.Deleted,
		Private:  privateColumnsOf(entry.Private),
	}
	if status.Source == "" && len(entry.Slots) > 0 {
		status.By = byLog
		status.Source = slot.SourceOf(entry.Slots[0])
	}
	status.Slot = slotsOutside(status.Position, entry.Slots)
	followsAlone := entry.Capture.By == byLog && entry.Capture.Stream == ""
	switch {
	case stream != nil && !followsAlone:
		status.LogStatus = stream
	case status.By == byLog:
		status.LogStatus = logOfTable(entry, status.Source)
	default:
		return status
	}
	status.State, status.Reason = phaseOf(entry)
	status.RangesLeft = entry.Ranges
	status.LastError = status.Stored.Error
	status.LastErrorAt = status.Stored.FailedAt
	if waiting := waitingOf(entry); waiting.Error != "" {
		status.LastError = waiting.Error
		status.LastErrorAt = time.Time{}
	}
	if status.LogStatus == stream {
		status.takeFromStream(entry)
	}
	return status
}

// takeFromStream fills in what a table's own state lacks, or has out of date.
func (s *TargetStatus) takeFromStream(entry state.Entry) {
	stream := s.Stored
	switch {
	case entry.Capture.Stream == "":
		s.By = byLog
		s.Source = stream.Source
		s.Position = ""
	case entry.Capture.InStep:
		s.Position = stream.Position
		s.LastRun = stream.WrittenAt
	}
	if s.State == state.Copying {
		s.Slot = slotsOutside(s.Position, slices.Concat(entry.Slots, stream.slots))
	}
}

// slotsOutside names the slots that a position is not in. Those belong to a first copy that has not committed.
func slotsOutside(position string, slots []state.Slot) string {
	var names []string
	for _, kept := range slots {
		if !strings.Contains(position, kept.Name) {
			names = append(names, kept.Name)
		}
	}
	return strings.Join(names, " ")
}

// waitingOf returns the zero value unless the table's stream has something to say about it.
func waitingOf(entry state.Entry) state.Waiting {
	if entry.Stream == nil {
		return state.Waiting{}
	}
	for _, waiting := range entry.Stream.Waiting {
		if waiting.Table == entry.Name.Name {
			return waiting
		}
	}
	return state.Waiting{}
}

// phaseOf is for a table that follows a log, or is about to. It gives a reason for each phase but Streaming.
func phaseOf(entry state.Entry) (phase state.Phase, reason string) {
	const toBeCompared = "it is to be compared"
	stored := entry.Capture
	waiting := waitingOf(entry)
	switch {
	case waiting.Phase == state.Refused:
		return state.Refused, "it cannot be followed"
	case stored.Due == state.DueSource:
		return state.Dropped, "the source no longer has it"
	case entry.Ranges > 0:
		return state.Copying, display.Counted(int64(entry.Ranges), "range") + " left to copy"
	case stored.By != byLog:
		return state.Copying, "its first copy has not committed"
	case stored.Due != "" || stored.Shape == "":
		return state.Copying, cmp.Or(stored.Reason, toBeCompared)
	case stored.Stream == "" && entry.Stream != nil:
		return state.Copying, "it is joining a stream"
	case stored.Stream == "":
		return state.Streaming, ""
	case entry.Stream == nil || entry.Stream.Position == "" || waiting.Phase == state.Copying && waiting.Error != "":
		return state.Copying, toBeCompared
	case !stored.InStep:
		return state.Copying, "it has yet to catch up with the stream"
	}
	return state.Streaming, ""
}
