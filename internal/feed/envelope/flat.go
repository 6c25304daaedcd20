package envelope

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/format/json"
	"github.com/rowdrift/rowdrift/table"
)

// The flat form is what Debezium's ExtractNewRecordState makes of an envelope: the row itself,
// with the envelope's op as __op, and source.lsn as __lsn or __source_lsn.

const controlPrefix = "__"

var flatMarks = []string{"__op", "__deleted", "__table", "__source_table", "__lsn", "__source_lsn", "__source_ts_ms", "__ts_ms"}

func isFlat(members object) bool {
	for _, member := range members {
		if bytes.HasPrefix(member.Name, []byte(controlPrefix)) && slices.Contains(flatMarks, string(member.Name)) {
			return true
		}
	}
	return false
}

// isControl reports whether a flat record's field is metadata rather than a column. A name that the base has is a column.
func (d *decoder) isControl(name string) bool {
	return name == feed.ReasonField || strings.HasPrefix(name, controlPrefix) && d.BaseColumn(name) == nil
}

func (d *decoder) flat(c *entry, fields object, schema []byte) error {
	var envelope object
	d.origin = d.origin[:0]
	d.cells = d.cells[:0]
	for _, member := range fields {
		if !d.isControl(string(member.Name)) {
			d.cells = append(d.cells, member)
		}
		name, isAdded := bytes.CutPrefix(member.Name, []byte(controlPrefix))
		switch {
		case !isAdded:
		case bytes.HasPrefix(name, []byte("ts_")):
			envelope = append(envelope, json.Member{Name: name, Value: member.Value})
		default:
			d.origin = append(d.origin, json.Member{Name: bytes.TrimPrefix(name, []byte("source_")), Value: member.Value})
		}
	}
	if err := d.readSource(); err != nil {
		return err
	}
	opFault := d.readFlatOp(c, fields)
	d.readOrigin(c, envelope)
	schemaFault := d.readSchema(schema, true)
	var rowFault error
	if c.op == table.Delete {
		c.filler = change.AnyFiller
		c.before, rowFault = d.appendCells(c.before, 2*c.line, d.debeziumCell)
	} else {
		c.after, rowFault = d.appendCells(c.after, 2*c.line+1, d.debeziumCell)
	}
	return cmp.Or(opFault, schemaFault, rowFault)
}

// readFlatOp takes a row without an op for an upsert.
func (d *decoder) readFlatOp(c *entry, fields object) (err error) {
	c.op = change.Snapshot
	d.hasOp = !isTombstone(fields.get("__op"))
	if d.hasOp {
		c.op, err = debeziumOp(string(d.scalar(fields.get("__op"))))
	}
	switch deleted := string(d.scalar(fields.get("__deleted"))); deleted {
	case "true":
		c.op = table.Delete
	case "false":
	case "":
		d.lacksDeleted = true
	default:
		return fmt.Errorf("__deleted is %.60q, not true or false; correct it, or leave the record out", deleted)
	}
	return err
}

var errKeylessDelete = errors.New("this tombstone stands for a delete, but has no key, and the flat records have no __deleted; " +
	"give ExtractNewRecordState delete.tombstone.handling.mode=rewrite, or export the envelopes")

// checkTombstones fails if tombstones, which have no key, are all that is left of some deletes.
func (d *decoder) checkTombstones() error {
	if d.lacksDeleted && d.loneTombstone != 0 {
		return d.info.ErrorAt(d.loneTombstone, errKeylessDelete)
	}
	return nil
}
