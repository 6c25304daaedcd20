package history

import (
	"bytes"
	"context"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/spill"
)

// visitor borrows each version in the order of keys and times. isFirst is set for the first of a key.
type visitor func(v *version, isFirst bool) error

// walk reads the whole table before it visits any version.
func (h *History) walk(ctx context.Context, visit visitor) error {
	sorter := spill.NewSorter(h.options.Limits)
	defer sorter.Close()
	var order, entry []byte
	err := h.read(ctx, func(v *version) error {
		order = v.appendOrder(order[:0])
		entry = v.append(entry[:0])
		return sorter.Add(order, entry)
	})
	if err != nil {
		return err
	}
	if err := h.detectEnds(ctx, sorter); err != nil {
		return err
	}
	return eachVersion(ctx, sorter, visit)
}

func eachVersion(ctx context.Context, sorter *spill.Sorter, visit visitor) error {
	const versionsPerLook = 4096
	sorted, err := sorter.Sorted(ctx)
	if err != nil {
		return err
	}
	var v version
	var key []byte
	for count := 0; sorted.Next(); count++ {
		if count%versionsPerLook == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		v.decode(sorted.Value())
		isFirst := !bytes.Equal(v.key, key)
		key = append(key[:0], v.key...)
		if err := visit(&v, isFirst); err != nil {
			return err
		}
	}
	return sorted.Err()
}

// detectEnds takes the ends to be inclusive if more versions end one tick before the next starts than end just then.
func (h *History) detectEnds(ctx context.Context, sorter *spill.Sorter) error {
	if !h.layout.mayHaveInclusiveEnds() {
		return nil
	}
	var touching, apart int64
	end := never
	err := eachVersion(ctx, sorter, func(v *version, isFirst bool) error {
		switch {
		case isFirst:
		case end.Equal(v.from):
			touching++
		case isOneTickBefore(end, v.from):
			apart++
			h.longestTick = max(h.longestTick, v.from.Sub(end))
		}
		end = v.to
		return nil
	})
	isStated := h.layout.inclusiveEnds != nil
	h.inclusiveEnds = isStated || apart > touching
	if h.inclusiveEnds && !isStated && err == nil {
		h.options.Notify(fmt.Sprintf("%s: most versions end just before the next starts, so an end is taken as part of its version; "+
			"if it is not, pass --inclusive-ends=false, or add &inclusive-ends=false after ?as-of", h.Name()))
	}
	return err
}
