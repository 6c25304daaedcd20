package envelope

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"time"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

var goldenGateOps = map[string]table.Op{"I": table.Insert, "U": table.Update, "D": table.Delete, "T": change.Truncate}

// goldenGate decodes a record of the JSON formatter, which leaves out the columns that the trail lacks.
func (d *decoder) goldenGate(c *entry) (fault error) {
	if position := d.scalar(d.top.get("pos")); len(position) > 0 {
		c.position = append(c.position[:0], position...)
		c.ordered = len(c.position)
		c.log = d.logNamed(nil)
		d.hasPositions = true
	}
	if err := d.checkTable(d.scalar(d.top.get("table"))); err != nil {
		return err
	}
	if d.key == nil {
		_ = json.Unmarshal(d.top.get("primary_keys"), &d.key) // the key can come from elsewhere
	}
	d.text = append(d.text[:0], d.scalar(d.top.get("op_ts"))...)
	if at := len(time.DateOnly); len(d.text) > at && d.text[at] == ':' {
		d.text[at] = ' '
	}
	c.at, fault = d.timeParser.Parse(d.text)
	code := d.scalar(d.top.get("op_type"))
	c.op = goldenGateOps[string(code)]
	if c.op == 0 {
		fault = fmt.Errorf("the op_type is %.60q, not I, U, D or T; correct it, or leave the record out", code)
	}
	return cmp.Or(fault, d.readImages(c, d.top, d.goldenGateCell))
}

// goldenGateCell decodes a time, which has a colon after its date, and bytes, which are in base64.
func (d *decoder) goldenGateCell(col *column, raw []byte) (table.Kind, []byte, error) {
	const date = len(time.DateOnly)
	kind, text, err := d.plainCell(col, raw)
	base := col.base
	switch {
	case err != nil || kind != table.Text || col.isText, base != nil && base.Kind == table.Text && !base.Untyped:
	case base != nil && base.Kind == table.Binary:
		if data, err := base64.StdEncoding.AppendDecode(nil, text); err == nil {
			d.text = value.AppendBinary(d.text[:0], data)
			return table.Binary, d.text, nil
		}
	case len(text) >= len(time.DateTime) && text[date] == ':':
		const layout = "2006-01-02:15:04:05"
		if at, err := time.Parse(layout+" -07:00", string(text)); err == nil {
			d.text = value.AppendInstant(d.text[:0], at.UTC())
			return table.Instant, d.text, nil
		}
		if at, err := time.Parse(layout, string(text)); err == nil {
			d.text = value.AppendTimestamp(d.text[:0], at)
			return table.Timestamp, d.text, nil
		}
	}
	return kind, text, err
}

func (d *decoder) plainCell(_ *column, raw []byte) (table.Kind, []byte, error) {
	kind, text, _, err := d.walker.Cell(raw)
	if err != nil {
		err = fmt.Errorf("is malformed: %w", err)
	}
	return kind, text, err
}
