package state

// Window is a run of records, of a feed or a change file, that one write applied.
type Window struct {
	// Version says how the records were read for their digests. The first release stored none.
	Version int `json:"version,omitempty"`
	// Table is the source's, if these records or earlier ones named it.
	Table string `json:"table,omitempty"`
	First Mark   `json:"first"`
	Last  Mark   `json:"last"`
	Count int64  `json:"count"`
	// Digest covers the records' own digests, in their order.
	Digest uint64 `json:"digest,string"`
	// Earliest and Latest are commit times in microseconds since 1970, if all the records had one.
	Earliest int64 `json:"earliest,omitempty"`
	Latest   int64 `json:"latest,omitempty"`
	// SetAside counts the records that went to --rejects.
	SetAside int64 `json:"set_aside,omitempty"`
	// Restarts is set if the positions fell back here, and Joined if this stands for several old windows.
	Restarts bool `json:"restarts,omitempty"`
	Joined   bool `json:"joined,omitempty"`
	// Tail is kept for the newest window of a feed whose partitions may lag.
	Tail Tail `json:"tail,omitzero"`
}

// Tail identifies each of a window's last records.
type Tail struct {
	// Digests has the lowest four bytes of each record's.
	Digests []byte `json:"digests"`
	// After is the position of the record before them.
	After string `json:"after,omitempty"`
}

// WindowVersion is that of a new Window.
const WindowVersion = 1

// LastTable returns the table of the last window, or "".
func LastTable(windows []Window) string {
	if len(windows) == 0 {
		return ""
	}
	return windows[len(windows)-1].Table
}

// Mark identifies a record.
type Mark struct {
	Position string `json:"position,omitempty"`
	Digest   uint64 `json:"digest,string"`
}
