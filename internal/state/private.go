package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/rowdrift/rowdrift/internal/storage"
)

// The values of PrivateRule.Method.
const (
	Exclude  = "exclude"
	MaskHash = "hash"
	MaskNull = "null"
)

// PrivateVersion is that of Private, and of the text that a value is hashed as.
const PrivateVersion = 1

// Private is what a target remembers of --exclude and --mask. Package private makes and reads it.
type Private struct {
	Version int           `json:"version"`
	Rules   []PrivateRule `json:"rules"`
	// KeyCheck is set if a column is hashed. It tells one key from another, and reveals neither.
	KeyCheck string `json:"key_check,omitempty"`
}

// PrivateRule keeps one column's values out of a target.
type PrivateRule struct {
	// Column is the source's name for it. RenamedTo is the target's, if that is another.
	Column    string `json:"column"`
	RenamedTo string `json:"renamed_to,omitempty"`
	Method    string `json:"method"`
	// Type is the --type as which values are read before they are hashed, if any.
	Type string `json:"type,omitempty"`
}

// TargetName returns the column's name in the target.
func (r PrivateRule) TargetName() string {
	if r.RenamedTo != "" {
		return r.RenamedTo
	}
	return r.Column
}

// Equal reports whether two targets have the same rules and the same key.
func (p Private) Equal(other Private) bool {
	return slices.Equal(p.Rules, other.Rules) && p.KeyCheck == other.KeyCheck
}

// ForRules returns the state that a run with some private columns goes on from. If those are not the stored ones, it
// has no digest of a record and no watermark, either of which may be of values that are now private. The
// windows keep their positions, so records that were applied before are refused rather than skipped.
func (s State) ForRules(rules Private) State {
	if s.Private.Equal(rules) {
		return s
	}
	s.Applied = ""
	if s.Capture.By != ByLog {
		s.Capture = Capture{}
	}
	s.Windows = slices.Clone(s.Windows)
	for i := range s.Windows {
		w := &s.Windows[i]
		// Version 0 stands for records that may have been read differently.
		w.Version = 0
		w.Digest = 0
		w.First.Digest = 0
		w.Last.Digest = 0
		w.Tail = Tail{}
	}
	return s
}

// privateSuffix ends the name of the file in which a CSV target, which has no other state, keeps its Private.
const privateSuffix = ".rowdrift"

// LoadBeside returns what a file remembers, which is mostly nothing, and the condition that nobody has saved since.
func LoadBeside(ctx context.Context, store storage.Store, name string) (stored Private, unchanged storage.Condition, err error) {
	const largest = 16 << 20
	name += privateSuffix
	object, err := store.Stat(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return stored, storage.Condition{IsAbsent: true}, nil
	}
	var text []byte
	if err == nil && object.Size <= largest {
		text, err = storage.ReadAll(ctx, store, object)
	}
	if storage.HasRemedy(err) {
		return stored, unchanged, err
	}
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	if err != nil {
		err = fmt.Errorf("cannot read its private columns in %s: %w; repair that file, or delete both and name the columns again", store.URL(name), err)
	}
	return stored, storage.Condition{Version: object.Version}, err
}

// NameBeside returns the name of the file that LoadBeside reads.
func NameBeside(name string) string { return name + privateSuffix }

// SaveBeside makes a file remember the rules. Without any it leaves no file, unless there is a condition, which a
// removal cannot have.
func (p Private) SaveBeside(ctx context.Context, store storage.Store, name string, condition storage.Condition) error {
	name += privateSuffix
	if len(p.Rules) == 0 && condition == (storage.Condition{}) {
		return store.Remove(ctx, name)
	}
	text, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return storage.Write(ctx, store, name, condition, append(text, '\n'))
}
