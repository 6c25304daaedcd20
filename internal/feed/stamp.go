package feed

import "bytes"

// Stamp is the evidence that a record from a broker has of its order among the records of its key.
type Stamp struct {
	// Log numbers the log that Position counts in. It is 0 if there is no position that can be compared.
	Log uint32
	// Position sorts as bytes.
	Position []byte
	// Micros is the record's time, or 0.
	Micros int64
	// IsClock is set if that time is a reading of the connector's clock, and no commit time.
	IsClock    bool
	IsSnapshot bool
}

// Precedes reports whether a record surely took effect before one that comes above it in the input.
// Where that is not sure, the input's order holds, since a broker delivers one key's records in order.
//
// Within one log the positions decide, unless the times side with the input, as they do after the
// log was reset. A snapshot's position proves less, because a transaction that was open during the
// snapshot has lower ones, so there the times must agree. Between logs, as after a failover, only
// commit times can be compared. If the record above is at position 20 and time 10:00:
//
//	position 10 at 09:00      true: windows were joined in the wrong order
//	position 10, no time      true, unless the record above is of a snapshot
//	position 10 at 11:00      false: the log was reset
//	position 30 at 09:00      false: commit times step back a little within a log
//	another log at 09:00      true, unless either time is from the connector's clock
func (s *Stamp) Precedes(above *Stamp) bool {
	hasTimes := s.Micros != 0 && above.Micros != 0
	isEarlier := hasTimes && s.Micros < above.Micros
	isLater := hasTimes && s.Micros > above.Micros
	switch {
	case s.Log == 0 || s.Log != above.Log:
		return isEarlier && !s.IsClock && !above.IsClock
	case bytes.Compare(s.Position, above.Position) >= 0:
		return false
	case above.IsSnapshot:
		return isEarlier
	}
	return !isLater
}
