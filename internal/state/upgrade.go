package state

import "time"

// The values of Deletes.
const (
	ApplyDeletes  = "apply"
	IgnoreDeletes = "ignore"
	FlagDeletes   = "flag"
)

// upgrade fills in what the first release did not store, each field with the reading that loses nothing.
func (s *State) upgrade(writtenAt string) {
	s.Upgraded = true
	switch {
	case s.Leaves:
		s.Deletes = IgnoreDeletes
	case s.Flags:
		s.Deletes = FlagDeletes
	default:
		s.Deletes = ApplyDeletes
	}
	s.LineEnd = true
	s.Origin.Name = s.Capture.Source
	for _, window := range s.Windows {
		s.Times.Feed = max(s.Times.Feed, window.Latest)
	}
	// Only the last reading of the clock is known, to the second. Any other time counts as stated.
	written, err := time.Parse(time.RFC3339, writtenAt)
	if err == nil && (s.SCD == 2 || s.Flags) {
		s.Times.Clock = []Span{{written.UnixMicro(), written.Add(time.Second).UnixMicro() - 1}}
	}
}
