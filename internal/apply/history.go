package apply

import (
	"bytes"
	"cmp"
	"context"

	"github.com/rowdrift/rowdrift/internal/apply/decide"
	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/table"
)

// newRowsFrom puts a file's new rows after all that it had.
const newRowsFrom = 1 << 60

// history is the changes of one key, however many.
type history struct {
	count int
	// first and last are such changes. lastKept is the last that is no delete, or else the first.
	first, last, lastKept []byte
	// earlier, if set, has the changes that come before those in held.
	earlier *spill.Buffer
	held    []byte
	decoder change.Decoder
}

func (h *history) reset() {
	if h.earlier != nil {
		h.earlier.Close()
	}
	h.count = 0
	h.earlier = nil
	h.held = h.held[:0]
}

func (h *history) add(spelled []byte, op table.Op, limits spill.Limits) (err error) {
	h.count++
	if h.count == 1 {
		h.first = append(h.first[:0], spelled...)
	}
	h.last = append(h.last[:0], spelled...)
	if h.count == 1 || op != table.Delete {
		h.lastKept = append(h.lastKept[:0], spelled...)
	}
	if len(h.held) > decide.HeldForKey {
		if h.earlier == nil {
			h.earlier = limits.NewBuffer()
		}
		err = h.earlier.Add(h.held)
		h.held = h.held[:0]
	}
	h.held = spill.AppendField(h.held, spelled)
	return err
}

func (h *history) each(ctx context.Context, visit func(*change.Change) error) error {
	visitAll := func(chunk []byte) error {
		return spill.EachField(chunk, func(spelled []byte) error {
			c, _ := cutEntry(&h.decoder, spelled)
			return visit(c)
		})
	}
	if h.earlier != nil {
		if err := h.earlier.Each(ctx, visitAll); err != nil {
			return err
		}
	}
	return visitAll(h.held)
}

// eachKey has the policy begin on each sorted key, calls settle with its changes, and collects the actions.
func (f *fold) eachKey(ctx context.Context, settle func(*history) error) error {
	sorted, err := f.sorter.Sorted(ctx)
	if err != nil {
		return err
	}
	r := f.job
	p := f.policy
	var changes history
	var stored []byte
	defer changes.reset()
	for more := sorted.Next(); more; changes.reset() {
		first, key := cutEntry(&f.decoders[0], sorted.Value())
		f.key = append(f.key[:0], key...)
		stored = append(stored[:0], first.Row()...)
		f.order = newRowsFrom + first.Meta.Line
		p.Begin(stored, first.Op == table.Unchanged)
		if p.IsStored {
			f.order = first.Meta.Line
			more = sorted.Next()
		}
		for ; more; more = sorted.Next() {
			next, key := cutEntry(&f.decoders[1], sorted.Value())
			if !bytes.Equal(key, f.key) {
				break
			}
			if next.Op == table.Unchanged {
				return r.Plan.DuplicateKey(equality.Old, f.key, first.Meta.Line, next.Meta.Line)
			}
			if err := changes.add(sorted.Value(), next.Op, r.Limits); err != nil {
				return err
			}
		}
		if err := cmp.Or(sorted.Err(), settle(&changes)); err != nil {
			return err
		}
		if err := cmp.Or(p.Finish(f.order), ctx.Err()); err != nil {
			return err
		}
	}
	return sorted.Err()
}
