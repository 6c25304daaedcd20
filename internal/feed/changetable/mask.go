package changetable

import (
	"bytes"
	"encoding/hex"
	"slices"

	"github.com/rowdrift/rowdrift/internal/feed"
)

// SQL Server's old image of a text, an ntext or an image is always NULL. So NULL in both images may
// be an update to NULL, which only __$update_mask shows.

// followMask takes a cell that is NULL in both halves for one that was sent, if the mask has its bit.
// Without a mask that fits, such cells are in doubt.
func (r *reader) followMask(e *feed.Event, older, newer *row) {
	if !slices.Contains(e.Meta.UnsentAfter, true) {
		return
	}
	if !r.readMask(newer) || !r.maskFits(older, newer) {
		e.Meta.UnsentMayBeNull = true
		return
	}
	for i := range r.data {
		if !e.Meta.UnsentAfter[i] || !r.isMasked(i) {
			continue
		}
		if e.Legacy == nil {
			r.former = *e
			meta := *e.Meta
			meta.UnsentAfter = slices.Clone(meta.UnsentAfter)
			r.former.Meta = &meta
			e.Legacy = &r.former
		}
		e.Meta.UnsentAfter[i] = false
	}
}

func (r *reader) readMask(w *row) bool {
	if r.maskAt == none {
		return false
	}
	text, _ := r.text(w.Record, r.maskAt)
	var err error
	r.maskBytes, err = hex.AppendDecode(r.maskBytes[:0], withoutHexPrefix(bytes.TrimSpace(text)))
	return err == nil && len(r.maskBytes) > 0
}

// isMasked takes a data column. The first is the lowest bit of the last byte.
func (r *reader) isMasked(column int) bool {
	at := len(r.maskBytes) - 1 - column/8
	return at >= 0 && r.maskBytes[at]>>(column%8)&1 != 0
}

// maskFits is false if the export seems to have left columns out or moved them, so that the bits are those of others.
func (r *reader) maskFits(older, newer *row) bool {
	for column := len(r.data); column < 8*len(r.maskBytes); column++ {
		if r.isMasked(column) {
			return false
		}
	}
	showsChange := false
	for column, place := range r.data {
		// A large value is NULL in the old image, whether it stays or not.
		isHidden := r.isNull(older, place)
		differs := !bytes.Equal(older.Fields(place, place+1), newer.Fields(place, place+1))
		if r.isMasked(column) {
			showsChange = showsChange || isHidden || differs
		} else if differs && !isHidden {
			return false
		}
	}
	return showsChange
}
