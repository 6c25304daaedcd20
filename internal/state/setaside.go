package state

// SetAside is what a target remembers of the records that went to --rejects, and have not been applied since.
type SetAside struct {
	// Keys has an entry for each key and each run that set some of its records aside, the oldest first.
	Keys []RejectedKey `json:"keys,omitempty"`
	// More is set if there were too many to keep.
	More bool `json:"more,omitempty"`
}

// MaxRejectedKeys keeps the state within the smallest column that an engine has for it.
const MaxRejectedKeys = 500

// RejectedKey has the hashes of a key, and of the first of its records that a run set aside.
type RejectedKey struct {
	Key    uint64 `json:"k,string"`
	Record uint32 `json:"r"`
}
