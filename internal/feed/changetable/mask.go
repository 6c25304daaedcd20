package changetable

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/rowdrift/rowdrift/internal/feed"
)

// SQL Server's old image of a text, an ntext or an image is always NULL. So NULL in both images may
// be an update to NULL, which only __$update_mask shows.

const remedyMask = "export the mask in hex, and all the change table's columns in their order"

// followMask takes a cell that is NULL in both halves for one that was sent, if the mask has its bit.
func (r *reader) followMask(e *feed.Event, older, newer *row) {
	if !slices.Contains(e.After.Unsent, true) {
		return
	}
	text, _ := r.text(newer.Record, r.maskAt)
	if !r.readMask(bytes.TrimSpace(text)) || !r.maskFits(older, newer) {
		e.Fault = fmt.Errorf("%s is %.60q, which does not fit this update, so a NULL could mean either no change or a new NULL; %s", r.mask, text, remedyMask)
		return
	}
	for i := range r.data {
		if !e.After.Unsent[i] || !r.isMasked(i) {
			continue
		}
		if e.Former == nil {
			r.former = *e
			r.former.After.Unsent = slices.Clone(e.After.Unsent)
			e.Former = &r.former
		}
		e.After.Unsent[i] = false
	}
}

func (r *reader) readMask(text []byte) bool {
	var err error
	r.maskBytes, err = hex.AppendDecode(r.maskBytes[:0], withoutHexPrefix(text))
	return err == nil && len(r.maskBytes) > 0
}

// isMasked takes a data column. The first is the lowest bit of the last byte.
func (r *reader) isMasked(column int) bool {
	at := len(r.maskBytes) - 1 - column/8
	return at >= 0 && r.maskBytes[at]>>(column%8)&1 != 0
}

// maskFits is false if the export has left columns out or moved them, so that the bits are those of others.
func (r *reader) maskFits(older, newer *row) bool {
	for column := range max(8*len(r.maskBytes), len(r.data)) {
		if column >= len(r.data) {
			if r.isMasked(column) {
				return false
			}
			continue
		}
		// A large value that stays is NULL in the old image.
		place := r.data[column]
		if !r.isMasked(column) && !r.isNull(older, place) && !bytes.Equal(older.Fields(place, place+1), newer.Fields(place, place+1)) {
			return false
		}
	}
	return true
}
