package rebuild

import (
	"errors"
	"hash/fnv"
	"slices"

	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
)

// blockedKeys are the keys of which an earlier run rejected a record. Their later records are
// refused too: an update would be merged into a row that lacks the rejected change, and applying
// the file of rejects would then overwrite the update.
//
// A key is released when the rejected record comes again, or when any other record of that key
// comes from a file of rejects, where the user may have corrected or removed the first.
type blockedKeys struct {
	byKey      map[uint64][]*blockedKey
	all        []*blockedKey
	overflowed bool
}

type blockedKey struct {
	state.RejectedKey
	// isReleased is set once this run has applied it, and isNew if this run has set it aside.
	isReleased, isNew bool
}

// newBlockedKeys takes what a target has stored.
func newBlockedKeys(stored state.SetAside) *blockedKeys {
	b := &blockedKeys{byKey: map[uint64][]*blockedKey{}, overflowed: stored.More}
	for _, key := range stored.Keys {
		b.add(&blockedKey{RejectedKey: key})
	}
	return b
}

func (b *blockedKeys) add(key *blockedKey) {
	b.all = append(b.all, key)
	b.byKey[key.Key] = append(b.byKey[key.Key], key)
}

// stored returns what the target is to remember after the run.
func (b *blockedKeys) stored() state.SetAside {
	stored := state.SetAside{More: b.overflowed}
	for _, key := range b.all {
		if !key.isReleased {
			stored.Keys = append(stored.Keys, key.RejectedKey)
		}
	}
	return stored
}

var (
	errBlocked = errors.New("an earlier window had a record of this key set aside; apply its file of rejects first, " +
		"or pass --force to go on without that record")
	errAllBlocked = errors.New("an earlier window had more keys set aside than the target can remember; apply its file of rejects first, " +
		"or pass --force to go on without those records")
)

// begin starts a replay. If more keys were blocked than the target could store, any key may be
// one of them, so only a file of rejects or a forced run may go on.
func (b *blockedKeys) begin(properties feed.Properties, force bool) error {
	if b.overflowed && !properties.IsRejects && !force {
		return errAllBlocked
	}
	b.overflowed = false
	return nil
}

// admit fails if a record has to wait for an earlier one of its key.
func (b *blockedKeys) admit(next state.RejectedKey, isRejects, force bool) error {
	keys := b.byKey[next.Key]
	oldest := slices.IndexFunc(keys, func(key *blockedKey) bool { return !key.isReleased })
	if oldest < 0 {
		return nil
	}
	isNext := func(key *blockedKey) bool { return key.Record == next.Record }
	switch {
	case force:
		for _, key := range keys {
			key.isReleased = true
		}
	case isNext(keys[oldest]):
		keys[oldest].isReleased = true
	case !isRejects || slices.ContainsFunc(keys[oldest:], isNext):
		return errBlocked
	case oldest == 0:
		keys[0].isReleased = true
	}
	return nil
}

// block records that a record was rejected. Only the first of a key in each run counts. It takes
// the entry that this run released, if there is one, so that the entries stay in order.
func (b *blockedKeys) block(next state.RejectedKey) {
	keys := b.byKey[next.Key]
	if slices.ContainsFunc(keys, func(key *blockedKey) bool { return key.isNew }) {
		return
	}
	for _, key := range slices.Backward(keys) {
		if key.isReleased || key.Record == next.Record {
			*key = blockedKey{RejectedKey: next, isNew: true}
			return
		}
	}
	if len(b.all) >= state.MaxRejectedKeys {
		b.overflowed = true
		return
	}
	b.add(&blockedKey{RejectedKey: next, isNew: true})
}

// storedKeysOf identifies an event for each of its keys. The hashes are stored, so they must not change.
func (r *Rebuilder) storedKeysOf(e *event) (keys []state.RejectedKey) {
	if e.from == 0 {
		return nil
	}
	r.loadImages(e)
	// A record is known by its position or else by its new values, neither of which depends
	// on the columns that the window's other records have.
	record := fnv.New32a()
	_, _ = record.Write(e.Meta.Position)
	for i := range r.feedSide.Columns {
		if len(e.Meta.Position) == 0 && e.HasAfter(i) {
			text, _ := cellText(&r.feedSide.Columns[i], r.after, i)
			_, _ = record.Write(text)
		}
	}
	keys = append(keys, state.RejectedKey{Key: r.hashKey(e.HasBefore, e.Before, e.After), Record: record.Sum32()})
	if e.to != e.from {
		keys = append(keys, state.RejectedKey{Key: r.hashKey(e.HasAfter, e.After, e.Before), Record: record.Sum32()})
	}
	return keys
}

// hashKey hashes the key's cells as the base stores them. A cell that image lacks is taken from other.
func (r *Rebuilder) hashKey(has func(column int) bool, image, other []byte) uint64 {
	hash := fnv.New64a()
	for _, column := range r.key {
		from := image
		if !has(column) {
			from = other
		}
		r.options.Converter.Load(from)
		text, _, _ := r.options.Converter.Cell(column) // a key that the base cannot hold has no row to guard
		if r.baseSide.Columns[r.baseSide.Cells[column]].Mixed {
			_, text = source.CutMixed(text)
		}
		_, _ = hash.Write(text)
		_, _ = hash.Write([]byte{0})
	}
	return hash.Sum64()
}

// admit fails if one of an event's keys is blocked.
func (p *replayer) admit(e *event) error {
	if p.blocked == nil || len(p.blocked.all) == 0 {
		return nil
	}
	for _, key := range p.storedKeysOf(e) {
		if err := p.blocked.admit(key, p.properties.IsRejects, p.force); err != nil {
			return err
		}
	}
	return nil
}
