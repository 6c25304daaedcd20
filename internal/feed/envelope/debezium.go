package envelope

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/format/json"
	"github.com/rowdrift/rowdrift/table"
)

var debeziumOps = map[string]table.Op{"c": table.Insert, "u": table.Update, "d": table.Delete, "r": change.Snapshot, "t": change.Truncate}

var (
	errNoOp = errors.New("the record has no op, and no __op or __deleted; export the values of a table's topic, " +
		"and give ExtractNewRecordState add.fields=op and delete.tombstone.handling.mode=rewrite")
	errDDL = errors.New("the record is a change of the schema; make that change in the target, and leave the record out")
)

// debezium decodes the value of a change event, with or without its schema, as an envelope or in the flat form.
func (d *decoder) debezium(c *entry) error {
	fields := d.top
	var schema []byte
	if isWrapped(fields) {
		payload := fields.get("payload")
		if isTombstone(payload) {
			return errTombstone
		}
		schema = fields.get("schema")
		d.payload, _ = d.walker.InnerMembers(d.payload[:0], payload) // the record's own walk has reported any fault
		fields = d.payload
	}
	switch {
	case isFlat(fields):
		return d.flat(c, fields, schema)
	case isHousekeeping(fields):
		return errNoChange
	}
	code := string(d.scalar(fields.get("op")))
	if code == "m" {
		return errNoChange
	}
	d.origin, _ = d.walker.InnerMembers(d.origin[:0], fields.get("source"))
	if err := d.readSource(); err != nil {
		return err
	}
	var opFault error
	switch {
	case fields.get("op") != nil:
		c.op, opFault = debeziumOp(code)
	case fields.get("ddl") != nil:
		opFault = errDDL
	default:
		opFault = errNoOp
	}
	d.hasOp = true
	d.readOrigin(c, fields)
	c.filler = d.fillerOf(c.op)
	schemaFault := d.readSchema(schema, false)
	return cmp.Or(opFault, schemaFault, d.readImages(c, fields, d.debeziumCell))
}

func debeziumOp(code string) (table.Op, error) {
	op, known := debeziumOps[code]
	if !known {
		return 0, fmt.Errorf("the op is %.60q, not c, u, d, r or t; correct it, or leave the record out", code)
	}
	return op, nil
}

// readSource takes the connector's name, and checks the table's.
func (d *decoder) readSource() error {
	if connector := d.scalar(d.origin.get("connector")); string(connector) != d.connector {
		d.connector = string(connector)
	}
	d.name = d.name[:0]
	for _, part := range []string{"db", "schema", "table"} {
		if text := d.scalar(d.origin.get(part)); len(text) > 0 {
			d.name = append(append(d.name, text...), '.')
		}
	}
	if isTombstone(d.origin.get("table")) {
		d.name = d.name[:0]
	}
	return d.checkTable(bytes.TrimSuffix(d.name, []byte(".")))
}

// fillerOf says what an old image has for the values that the source did not log. Without REPLICA
// IDENTITY FULL, a delete from PostgreSQL has NULL beside the key, or a zero, or the column's default.
func (d *decoder) fillerOf(op table.Op) change.Filler {
	if op == table.Delete && d.connector == postgres {
		return change.AnyFiller
	}
	return change.NullFiller
}

// isWrapped tells a schema and its payload from a row that has a column named payload.
func isWrapped(members object) bool {
	payload := members.get("payload")
	isOther := func(member json.Member) bool {
		return string(member.Name) != "schema" && string(member.Name) != "payload"
	}
	if isTombstone(payload) {
		return payload != nil && !slices.ContainsFunc(members, isOther)
	}
	return !isFlat(members)
}

var transactionFields = []string{"status", "id", "ts_ms", "ts_us", "ts_ns", "event_count", "data_collections", "total_order", "data_collection_order"}

// isHousekeeping recognises a heartbeat, which has only a time, and the BEGIN and END of a transaction.
func isHousekeeping(fields object) bool {
	if len(fields) == 1 && fields.get("ts_ms") != nil {
		return true
	}
	status := string(fields.get("status"))
	if status != `"BEGIN"` && status != `"END"` {
		return false
	}
	for _, member := range fields {
		if !slices.Contains(transactionFields, string(member.Name)) {
			return false
		}
	}
	return true
}
