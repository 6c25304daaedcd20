package changetable

import (
	"bytes"
	"encoding/hex"
	"slices"

	"github.com/rowdrift/rowdrift/internal/feed"
)

// SQL Server's old image of a text, an ntext or an image is always NULL. So NULL in both images may
// be an update to NULL, which only __$update_mask shows.

// applyMask takes a cell that is NULL in both halves for one that was set to NULL, if the mask has
// its bit. Without a mask that fits, such cells stay unsent, and are marked as possibly NULL.
func (r *reader) applyMask(e *feed.Event, older, newer *tableRow) {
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
			r.legacy = *e
			r.legacyMeta = *e.Meta
			r.legacyMeta.UnsentAfter = slices.Clone(e.Meta.UnsentAfter)
			r.legacy.Meta = &r.legacyMeta
			e.Legacy = &r.legacy
		}
		e.Meta.UnsentAfter[i] = false
	}
}

func (r *reader) readMask(row *tableRow) bool {
	if r.maskAt == none {
		return false
	}
	text, _ := r.text(row.Record, r.maskAt)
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
func (r *reader) maskFits(older, newer *tableRow) bool {
	for column := len(r.data); column < 8*len(r.maskBytes); column++ {
		if r.isMasked(column) {
			return false
		}
	}
	showsChange := false
	for column, index := range r.data {
		// A large value is NULL in the old image, whether it stays or not.
		isHidden := r.isNull(older, index)
		differs := !bytes.Equal(older.Fields(index, index+1), newer.Fields(index, index+1))
		if r.isMasked(column) {
			showsChange = showsChange || isHidden || differs
		} else if differs && !isHidden {
			return false
		}
	}
	return showsChange
}
