package address

import (
	"errors"
	"strconv"
	"time"

	"github.com/rowdrift/rowdrift/internal/value"
)

// Delta is the format of a Delta table.
const Delta = "delta"

// Iceberg is the format of an Iceberg table, and the scheme of a catalog of those.
const Iceberg = "iceberg"

// Snapshot chooses a version of a Delta or an Iceberg table. With no field set it is the latest.
type Snapshot struct {
	Version *int64
	// Name is the id of an Iceberg snapshot, or a branch or a tag.
	Name      string
	Timestamp *time.Time
}

// NamesDelta reports whether the address has an option that only a Delta table takes.
func (f File) NamesDelta() bool {
	return f.Snapshot != Snapshot{} || f.HasFormat && f.Format == Delta || f.PartitionBy != nil
}

// NamesIceberg reports whether the address has an option that only an Iceberg table takes.
func (f File) NamesIceberg() bool {
	return f.Snapshot.Name != "" || f.HasFormat && f.Format == Iceberg
}

// Set takes the option version, snapshot or timestamp.
func (s *Snapshot) Set(name, text string) error {
	switch name {
	case "snapshot":
		if text == "" {
			return errors.New("snapshot in an address takes an id, a branch or a tag; write it as in ?snapshot=audit")
		}
		s.Name = text
	case "version":
		version, err := strconv.ParseInt(text, 10, 64)
		if err != nil || version < 0 {
			return errors.New("version in an address takes a number from 0 up; write it as in orders?version=12")
		}
		s.Version = &version
	default:
		timestamp, err := value.ParseTime([]byte(text))
		if err != nil {
			return errors.New("timestamp in an address takes a time; write it as in orders?timestamp=2026-01-31 or ?timestamp=2026-01-31T18:00:00+01:00")
		}
		s.Timestamp = &timestamp
	}
	if s.Version != nil && s.Timestamp != nil {
		return errors.New("the address gives both version and timestamp; leave one out")
	}
	if s.Name != "" && (s.Version != nil || s.Timestamp != nil) {
		return errors.New("the address gives snapshot, and also version or timestamp; leave one out")
	}
	return nil
}
