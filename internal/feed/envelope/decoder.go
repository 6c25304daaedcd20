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
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/table"
)

// decoder spools the records, and finds their columns.
type decoder struct {
	feed.Options
	info   *source.Info
	spool  *spill.Buffer
	walker json.Walker
	clock  feed.Clock

	columns []*column
	byName  map[string]int
	key     []string
	facts   feed.Properties
	tables
	placeholders map[string]bool
	// connector is that of the current record, and hasOp is set unless that is a flat one without an op.
	connector string
	hasOp     bool
	// logs numbers those that the positions count in.
	logs         map[string]uint32
	hasPositions bool
	// firstServer is the first server_id of MySQL.
	firstServer int64
	apart       map[string]*halves
	// lacksDeleted is set by a flat record without __deleted. loneTombstone is the line of the first that follows no delete.
	lacksDeleted  bool
	loneTombstone int64
	// hasWholeRow is set once an insert or a schema has shown all the columns.
	hasWholeRow bool
	// snapshot is the LSN of the last row that a snapshot of PostgreSQL read.
	snapshot int64
	// previous is not spooled yet, if its op is set.
	current, previous *entry

	top, payload, origin, cells, parts object
	text, name, spelled                []byte
}

type column struct {
	source.Column
	// kinds has a bit for each that its cells have had.
	kinds uint32
	// base is the base's column, if it has one of that name.
	base *source.Column
	encoding
	inference
	// isText is set if the user has said so.
	isText bool
	// seenIn stamps the last image that had it.
	seenIn int64
}

func (c *column) baseIs(kind table.Kind) bool { return c.base != nil && c.base.Kind == kind }

// hasTypedBase is false for a column that is new, or that a CSV file or SQLite holds as any text.
func (c *column) hasTypedBase() bool {
	return c.base != nil && (c.base.Kind != table.Text || !c.base.Untyped)
}

const mostColumns = 1 << 16

func newDecoder(info *source.Info, options feed.Options) *decoder {
	return &decoder{
		Options: options, info: info, spool: options.Limits.NewBuffer(), clock: feed.Clock{Zone: options.Zone},
		byName: map[string]int{}, current: &entry{}, previous: &entry{},
		placeholders: placeholderForms(defaultPlaceholder, options.Placeholder),
		facts:        feed.Properties{KeysArriveInOrder: true}, logs: map[string]uint32{}, apart: map[string]*halves{},
	}
}

// errNoChange and errTombstone are for records that are well formed and change nothing.
var (
	errNoChange  = errors.New("no change")
	errTombstone = errors.New("a tombstone")
)

func (d *decoder) take(record []byte, line int64) error {
	if len(record) == 0 {
		return nil
	}
	if isTombstone(record) {
		d.takeTombstone(line)
		return nil
	}
	if record[0] == '[' && d.previous.line == 0 {
		return d.info.ErrorAt(line, errors.New("the records are in an array; write one a line, as jq -c '.[]' does"))
	}
	c := d.current
	c.reset(line)
	// A record without a position of its own is remembered at that of the one above it.
	c.position = append(c.position, d.previous.position...)
	var malformed error
	d.top, malformed = d.walker.Members(d.top[:0], record)
	d.Format = cmp.Or(d.Format, formatOf(d.top))
	if d.Format == "" {
		return d.info.ErrorAt(line, errors.New("this is no record of Debezium or GoldenGate; name the feed's format with --feed"))
	}
	decode := d.debezium
	if d.Format == feed.GoldenGate {
		decode = d.goldenGate
	}
	// Even a malformed record is decoded as far as it goes, for its key.
	fault := cmp.Or(malformed, decode(c))
	switch {
	case errors.Is(fault, errNoChange):
		return nil
	case errors.Is(fault, errTombstone):
		d.takeTombstone(line)
		return nil
	case fault != nil:
		c.op = table.Update
		c.fault = append(c.fault, fault.Error()...)
	case c.op == table.Insert || c.op == change.Snapshot:
		d.hasWholeRow = true
	}
	if d.Quotes {
		c.raw = append(c.raw, record...)
	}
	d.facts.UpdatesAreWhole = d.Format == feed.Debezium
	d.facts.IsRejects = d.facts.IsRejects || d.top.get(feed.ReasonField) != nil
	d.facts.SpansLogs = d.facts.SpansLogs || c.log != 1
	d.joinKeyChange()
	err := d.flush()
	d.current = d.previous
	d.previous = c
	return err
}

func (d *decoder) takeTombstone(line int64) {
	if d.loneTombstone == 0 && d.previous.op != table.Delete {
		d.loneTombstone = line
	}
}

// finish follows the last record.
func (d *decoder) finish() error {
	if err := d.flush(); err != nil {
		return err
	}
	if err := d.checkTombstones(); err != nil {
		return err
	}
	for _, own := range d.columns {
		if err := d.chooseEncoding(own); err != nil {
			return err
		}
	}
	d.reportUntyped()
	return d.reportOtherTables()
}

func (d *decoder) flush() error {
	if d.previous.op == 0 {
		return nil
	}
	d.spelled = d.previous.append(d.spelled[:0])
	return d.spool.Add(d.spelled)
}

// scalar returns a value's text, valid until the next use of the walker. It is empty for null.
func (d *decoder) scalar(value []byte) []byte {
	_, text, _, _ := d.walker.Cell(value)
	return text
}

func (d *decoder) columnOf(name []byte) (int, error) {
	i, known := d.byName[string(name)]
	if known {
		return i, nil
	}
	i = len(d.columns)
	if i == mostColumns {
		return 0, fmt.Errorf("the records have more than the limit of %d columns; check that it is the right file", mostColumns)
	}
	own := &column{Column: source.Column{Name: string(name)}}
	own.base = d.KnownAs(own.Name)
	own.given = d.EncodingOf(own.Name)
	own.isText = slices.ContainsFunc(d.Texts, func(name string) bool { return strings.EqualFold(name, own.Name) })
	d.columns = append(d.columns, own)
	d.byName[own.Name] = i
	return i, nil
}

// cellReader turns a column's JSON value, which is not null, into a cell.
type cellReader func(own *column, value []byte) (table.Kind, []byte, error)

// appendImage appends the cells of an image. It goes on after a fault, so as to have the key.
func (d *decoder) appendImage(dst, image []byte, stamp int64, read cellReader) (_ []byte, fault error) {
	if isTombstone(image) {
		return dst, nil
	}
	d.cells, fault = d.walker.Members(d.cells[:0], image)
	if fault != nil && len(d.cells) > 0 {
		d.cells = d.cells[:len(d.cells)-1]
	}
	dst, cellFault := d.appendCells(dst, stamp, read)
	return dst, cmp.Or(fault, cellFault)
}

// appendCells is appendImage for the members in d.cells.
func (d *decoder) appendCells(dst []byte, stamp int64, read cellReader) (_ []byte, fault error) {
	var missing []int
	for _, member := range d.cells {
		name, isMark := bytes.CutSuffix(member.Name, []byte("_isMissing"))
		isMark = isMark && d.Format == feed.GoldenGate
		if !isMark {
			name = member.Name
		}
		i, err := d.columnOf(name)
		if err != nil {
			return dst, err
		}
		own := d.columns[i]
		kind := nullCell
		text := []byte(nil)
		switch {
		case isMark && string(member.Value) == "true":
			missing = append(missing, i)
			continue
		case isMark:
			continue
		case own.seenIn == stamp:
			err = errors.New("appears twice in one image; remove one of the two")
		case d.current.filler == change.AnyFiller && string(member.Value) == `""` && own.Kind != table.Text && own.Kind != table.Binary && own.Kind != table.JSON:
			// This filler is no value of the column's type.
			kind = unsentCell
		case string(member.Value) != "null":
			kind, text, err = read(own, member.Value)
		}
		own.seenIn = stamp
		if err != nil {
			kind = unsentCell
			fault = cmp.Or(fault, fmt.Errorf("column %q %w", own.Name, err))
		} else if kind < encodedCell {
			own.kinds |= 1 << kind
		}
		dst = appendCell(dst, i, kind, text)
	}
	for _, i := range missing {
		dst = appendCell(dst, i, unsentCell, nil)
	}
	return dst, fault
}

func (d *decoder) readImages(c *entry, from object, read cellReader) error {
	var beforeFault, afterFault error
	c.before, beforeFault = d.appendImage(c.before, from.get("before"), 2*c.line, read)
	c.hasUnavailable = false
	c.after, afterFault = d.appendImage(c.after, from.get("after"), 2*c.line+1, read)
	return cmp.Or(beforeFault, afterFault)
}

// describe returns the columns. Where no record shows them all, the base's others are never sent.
func (d *decoder) describe() (columns []source.Column) {
	for _, own := range d.columns {
		described := source.Column{Name: own.Name, Untyped: true}
		switch only := own.kinds &^ (1 << own.Kind); {
		case own.stated && only == 0 && own.Kind != table.Text:
			described = own.Column
		case own.kinds > 1<<table.Text:
			described.Mixed = true
			for kind := table.Boolean; own.kinds&(1<<table.Text) == 0 && kind <= table.Binary; kind++ {
				if own.kinds&(1<<kind) != 0 {
					described.Kind = kind
				}
			}
		}
		columns = append(columns, described)
	}
	for _, known := range d.Known {
		if !d.hasWholeRow && !slices.ContainsFunc(d.columns, func(own *column) bool { return strings.EqualFold(own.Name, known.Name) }) {
			columns = append(columns, source.Column{Name: known.Name, Untyped: true})
		}
	}
	return columns
}
