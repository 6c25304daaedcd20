package envelope

import (
	"bytes"
	"context"
	"slices"

	"github.com/rowdrift/rowdrift/table"
)

// Debezium sends a change of key as a delete and an insert at one position. If the insert has a
// placeholder, it needs the old row, so the two are joined into an update.

func needsOldRow(c *entry) bool {
	return c.op == table.Insert && c.hasUnavailable && len(c.position) > 0
}

// takeDelete turns an insert into an update, whose old row is the delete's.
func (c *entry) takeDelete(deleted *entry) {
	c.op = table.Update
	c.filler = deleted.filler
	c.before = bytes.Clone(deleted.before)
	if len(c.raw) > 0 {
		c.raw = slices.Concat(deleted.raw, []byte("\n"), c.raw)
	}
}

// joinKeyChange joins halves that are neighbours, and notes an insert whose delete is elsewhere.
func (d *decoder) joinKeyChange() {
	c := d.current
	previous := d.previous
	if !needsOldRow(c) {
		return
	}
	if previous.op == table.Delete && bytes.Equal(c.position, previous.position) {
		c.takeDelete(previous)
		previous.op = 0
		return
	}
	d.apart[string(c.position)] = &halves{}
}

// halves are the deletes and the inserts at one position, which two keys may have sent to different partitions.
type halves struct {
	deletes, inserts int
	// deleted is the last of those deletes, encoded.
	deleted []byte
}

// findHalves keeps the positions that have exactly one delete and one insert. With more, nothing shows which belong together.
func (f *Feed) findHalves(ctx context.Context) error {
	if len(f.apart) == 0 {
		return nil
	}
	err := f.eachEntry(ctx, func(c *entry) error {
		found := f.apart[string(c.position)]
		switch {
		case found == nil:
		case c.op == table.Insert:
			found.inserts++
		case c.op == table.Delete:
			found.deletes++
			found.deleted = c.append(found.deleted[:0])
		}
		return nil
	})
	for position, found := range f.apart {
		if found.deletes != 1 || found.inserts != 1 {
			delete(f.apart, position)
		}
	}
	return err
}

// joinHalves gives an insert its delete. It reports whether the change is that delete, which is then left out.
func (f *Feed) joinHalves(c *entry) (isTaken bool) {
	found := f.apart[string(c.position)]
	if found == nil {
		return false
	}
	if c.op == table.Insert {
		var deleted entry
		deleted.cut(found.deleted)
		c.takeDelete(&deleted)
	}
	return c.op == table.Delete
}
