package rebuild

import (
	"errors"
	"hash/fnv"
	"slices"

	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
)

// held keeps back the records of the keys that earlier windows set aside. A later update would
// be laid over a row that lacks the rejected one, and the rejects would then overwrite it.
//
// A key is released when the record that was set aside comes again, or any other from a file of
// rejects, where that one may have been corrected or removed.
type held struct {
	byKey map[uint64][]*heldKey
	all   []*heldKey
	more  bool
}

type heldKey struct {
	state.HeldKey
	// isReleased is set once this run has applied it, and isNew if this run has set it aside.
	isReleased, isNew bool
}

// newHeld takes what a target has stored.
func newHeld(stored state.SetAside) *held {
	h := &held{byKey: map[uint64][]*heldKey{}, more: stored.More}
	for _, key := range stored.Keys {
		h.add(&heldKey{HeldKey: key})
	}
	return h
}

func (h *held) add(key *heldKey) {
	h.all = append(h.all, key)
	h.byKey[key.Key] = append(h.byKey[key.Key], key)
}

// stored returns what the target is to remember after the run.
func (h *held) stored() state.SetAside {
	stored := state.SetAside{More: h.more}
	for _, key := range h.all {
		if !key.isReleased {
			stored.Keys = append(stored.Keys, key.HeldKey)
		}
	}
	return stored
}

var (
	errHeld = errors.New("an earlier window had a record of this key set aside; apply its file of rejects first, " +
		"or pass --force to go on without that record")
	errAllHeld = errors.New("an earlier window had more keys set aside than the target can remember; apply its file of rejects first, " +
		"or pass --force to go on without those records")
)

// begin comes before a replay. Nothing is held back after a run that may have applied the keys that did not fit.
func (h *held) begin(facts feed.Properties, force bool) error {
	if h.more && !facts.IsRejects && !force {
		return errAllHeld
	}
	h.more = false
	return nil
}

// admit fails if a record has to wait for an earlier one of its key.
func (h *held) admit(next state.HeldKey, isRejects, force bool) error {
	keys := h.byKey[next.Key]
	oldest := slices.IndexFunc(keys, func(key *heldKey) bool { return !key.isReleased })
	if oldest < 0 {
		return nil
	}
	isNext := func(key *heldKey) bool { return key.Record == next.Record }
	switch {
	case force:
		for _, key := range keys {
			key.isReleased = true
		}
	case isNext(keys[oldest]):
		keys[oldest].isReleased = true
	case !isRejects || slices.ContainsFunc(keys[oldest:], isNext):
		return errHeld
	case oldest == 0:
		keys[0].isReleased = true
	}
	return nil
}

// hold notes a record that is set aside. One that had released its key takes that place again.
func (h *held) hold(next state.HeldKey) {
	keys := h.byKey[next.Key]
	if slices.ContainsFunc(keys, func(key *heldKey) bool { return key.isNew }) {
		return
	}
	for _, key := range slices.Backward(keys) {
		if key.isReleased || key.Record == next.Record {
			*key = heldKey{HeldKey: next, isNew: true}
			return
		}
	}
	if len(h.all) >= state.MostHeldKeys {
		h.more = true
		return
	}
	h.add(&heldKey{HeldKey: next, isNew: true})
}

// heldKeysOf identifies an event for each of its keys. The hashes are stored, so they must not change.
func (r *Rebuilder) heldKeysOf(e *event) (keys []state.HeldKey) {
	if e.from == 0 {
		return nil
	}
	r.loadImages(e)
	// The cells do not depend on which columns the window has.
	record := fnv.New32a()
	_, _ = record.Write(e.Meta.Position)
	for i := range r.Plan.Shape.After.Columns {
		if len(e.Meta.Position) == 0 && e.HasAfter(i) {
			text, _ := untagged(&r.Plan.Shape.After.Columns[i], r.after, i)
			_, _ = record.Write(text)
		}
	}
	keys = append(keys, state.HeldKey{Key: r.hashKey(e.HasBefore, e.Before, e.After), Record: record.Sum32()})
	if e.to != e.from {
		keys = append(keys, state.HeldKey{Key: r.hashKey(e.HasAfter, e.After, e.Before), Record: record.Sum32()})
	}
	return keys
}

// hashKey takes the key's cells, as the base spells them, from an image or else from the other.
func (r *Rebuilder) hashKey(has func(column int) bool, image, other []byte) uint64 {
	hash := fnv.New64a()
	for _, column := range r.key {
		from := image
		if !has(column) {
			from = other
		}
		r.Converter.Load(from)
		text, _, _ := r.Converter.Cell(column) // a key that the base cannot hold has no row to guard
		if r.Plan.Shape.Before.Columns[r.Plan.Shape.Before.Cells[column]].Mixed {
			_, text = source.CutMixed(text)
		}
		_, _ = hash.Write(text)
		_, _ = hash.Write([]byte{0})
	}
	return hash.Sum64()
}

func (r *Rebuilder) admit(e *event) error {
	if r.held == nil || len(r.held.all) == 0 {
		return nil
	}
	for _, key := range r.heldKeysOf(e) {
		if err := r.held.admit(key, r.properties.IsRejects, r.Force); err != nil {
			return err
		}
	}
	return nil
}
