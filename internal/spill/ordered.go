package spill

import (
	"bytes"
	"cmp"
	"context"
)

// Ordered is a stable sort for input that is usually sorted already, in which case it only buffers it. Unlike a
// Sorter, it can be read more than once.
type Ordered struct {
	limits      Limits
	entries     *Buffer
	last, entry []byte
	disordered  bool
	// Preview, if set, is called with values a little before they are visited, so that the caller can prefetch
	// memory for them.
	Preview func(value []byte)
}

// NewOrdered returns an Ordered that must be closed.
func NewOrdered(limits Limits) *Ordered { return &Ordered{limits: limits, entries: limits.NewBuffer()} }

// Close releases the disk space.
func (o *Ordered) Close() { o.entries.Close() }

// Add copies a key and its value.
func (o *Ordered) Add(key, value []byte) error {
	o.disordered = o.disordered || bytes.Compare(key, o.last) < 0
	o.last = append(o.last[:0], key...)
	o.entry = AppendField(AppendField(o.entry[:0], key), value)
	return o.entries.Add(o.entry)
}

// Each visits the entries in order. They are valid until visit returns.
func (o *Ordered) Each(ctx context.Context, visit func(key, value []byte) error) error {
	if o.disordered {
		if err := o.sort(ctx); err != nil {
			return err
		}
	}
	return o.each(ctx, visit)
}

func (o *Ordered) each(ctx context.Context, visit func(key, value []byte) error) error {
	return o.entries.Each(ctx, func(chunk []byte) (err error) {
		const lead = 2 << 10
		for ahead := chunk; len(chunk) > 0 && err == nil; {
			var key, value []byte
			for o.Preview != nil && len(ahead) > 0 && len(chunk)-len(ahead) < lead {
				_, ahead = Field(ahead)
				value, ahead = Field(ahead)
				o.Preview(value)
			}
			key, chunk = Field(chunk)
			value, chunk = Field(chunk)
			err = visit(key, value)
		}
		return err
	})
}

func (o *Ordered) sort(ctx context.Context) error {
	sorter := NewSorter(o.limits)
	defer sorter.Close()
	if err := o.each(ctx, sorter.Add); err != nil {
		return err
	}
	sorted, err := sorter.Sorted(ctx)
	if err != nil {
		return err
	}
	o.entries.Close()
	o.entries = o.limits.NewBuffer()
	o.last = nil
	o.disordered = false
	for err == nil && sorted.Next() {
		err = o.Add(sorted.cursors[0].key, sorted.Value())
	}
	return cmp.Or(err, sorted.Err())
}
