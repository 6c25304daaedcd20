package cli

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/job"
	"github.com/rowdrift/rowdrift/internal/state"
)

// statusText has a section for the tables that are in no stream, and then one for each stream.
func statusText(all []job.TargetStatus) string {
	var alone []job.TargetStatus
	var streams []*job.LogStatus
	members := map[*job.LogStatus][]job.TargetStatus{}
	for _, s := range all {
		if s.LogStatus == nil || s.Stream == "" {
			alone = append(alone, s)
			continue
		}
		if members[s.LogStatus] == nil {
			streams = append(streams, s.LogStatus)
		}
		members[s.LogStatus] = append(members[s.LogStatus], s)
	}
	var sections []string
	if len(alone) > 0 {
		sections = append(sections, aloneText(alone))
	}
	if private := privateText(all); private != "" {
		sections = append(sections, private)
	}
	for _, stream := range streams {
		sections = append(sections, membersText(members[stream]), streamText(stream, members[stream]))
	}
	return strings.Join(sections, "\n")
}

func aloneText(all []job.TargetStatus) string {
	rows := [][]string{{"table", "scd", "by", "position", "last run", "inserted", "updated", "deleted", "source"}}
	if slices.ContainsFunc(all, func(s job.TargetStatus) bool { return s.LogStatus != nil }) {
		rows[0] = append(rows[0], "state", "lag", "retained")
	}
	var notes string
	for _, s := range all {
		row := []string{
			nameCell(s), scdCell(s), s.By, positionCell(s.Position, s.Slot), s.LastRun.Format(time.RFC3339),
			display.Count(s.Inserted), display.Count(s.Updated), display.Count(s.Deleted), cmp.Or(s.Source, "-"),
		}
		if s.LogStatus != nil {
			row = append(row, string(s.State), lagCell(s.LogStatus), retainedCell(s.LogStatus))
		}
		rows = append(rows, row)
		if s.Reason != "" {
			notes += display.Escape(nameCell(s)+": "+s.Reason) + "\n"
		}
		if s.LastError != "" {
			notes += display.Escape(nameCell(s)+": last error: "+errorCell(s.LastError, s.LastErrorAt)) + "\n"
		}
	}
	if notes != "" {
		notes = "\n" + notes
	}
	return aligned(rows) + notes
}

// privateText is empty unless a table has private columns.
func privateText(all []job.TargetStatus) string {
	rows := [][]string{{"table", "excluded", "masked"}}
	for _, s := range all {
		if s.Private == nil {
			continue
		}
		var masks []string
		for _, name := range slices.Sorted(maps.Keys(s.Private.Mask)) {
			masks = append(masks, name+"="+s.Private.Mask[name])
		}
		rows = append(rows, []string{nameCell(s), cmp.Or(strings.Join(s.Private.Exclude, ", "), "-"), cmp.Or(strings.Join(masks, ", "), "-")})
	}
	if len(rows) == 1 {
		return ""
	}
	return aligned(rows)
}

// membersText puts the tables that need attention last, where a long list leaves them on the screen.
func membersText(members []job.TargetStatus) string {
	rows := [][]string{{"table", "scd", "state", "inserted", "updated", "deleted"}}
	for _, phase := range state.Phases {
		for _, s := range members {
			if s.State != phase {
				continue
			}
			note := s.Reason
			if s.LastError != s.Stored.Error {
				note = strings.TrimPrefix(note+": "+s.LastError, ": ")
			}
			rows = append(rows, []string{nameCell(s), scdCell(s), string(phase), display.Count(s.Inserted), display.Count(s.Updated), display.Count(s.Deleted), note})
		}
	}
	return aligned(rows, 3, 4, 5)
}

// streamText has what the tables of a stream share.
func streamText(stream *job.LogStatus, members []job.TargetStatus) string {
	stored := stream.Stored
	counts := map[state.Phase]int64{}
	var slot string
	for _, s := range members {
		counts[s.State]++
		if s.Slot != "" && !strings.Contains(stored.Position, s.Slot) {
			slot = s.Slot
		}
	}
	var phases []string
	for _, phase := range state.Phases {
		if counts[phase] > 0 {
			phases = append(phases, display.Count(counts[phase])+" "+string(phase))
		}
	}
	rows := [][]string{
		{"source", stored.Source + ", by log"},
		{"tables", strings.Join(phases, ", ")},
		{"position", positionCell(stored.Position, slot)},
		{"last run", stored.WrittenAt.Format(time.RFC3339)},
		{"lag", lagCell(stream)},
		{"retained", retainedCell(stream)},
	}
	if stored.Error != "" {
		rows = append(rows, []string{"last error", errorCell(stored.Error, stored.FailedAt)})
	}
	return aligned(rows)
}

func nameCell(s job.TargetStatus) string {
	if s.Schema == "" {
		return s.Table
	}
	return s.Schema + "." + s.Table
}

func scdCell(s job.TargetStatus) string {
	if s.SCD == 0 {
		return "-"
	}
	return strconv.Itoa(s.SCD)
}

func positionCell(position, slot string) string {
	if slot == "" {
		return cmp.Or(position, "-")
	}
	return strings.TrimSpace(position + " (unfinished copy, slot " + slot + ")")
}

func lagCell(log *job.LogStatus) string {
	lag := time.Duration(log.LagSeconds * float64(time.Second)).Round(100 * time.Millisecond)
	return lag.String() + ", " + sizeCell(log.LagBytes, log)
}

func retainedCell(log *job.LogStatus) string {
	if log.LogLost {
		return "lost"
	}
	return sizeCell(log.RetainedBytes, log)
}

func sizeCell(bytes int64, log *job.LogStatus) string {
	const kilobyte, megabyte = 1 << 10, 1 << 20
	var size string
	switch {
	case bytes >= 10*megabyte:
		size = display.Count(bytes/megabyte) + " MB"
	case bytes >= 10*kilobyte:
		size = display.Count(bytes/kilobyte) + " kB"
	default:
		size = display.Counted(bytes, "byte")
	}
	if !log.Live {
		size += " as of the last run"
	}
	return size
}

func errorCell(message string, at time.Time) string {
	if at.IsZero() {
		return message
	}
	return at.Format(time.RFC3339) + " " + message
}
