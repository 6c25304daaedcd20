// Package envelope decodes the feeds that have a JSON object for each change: Debezium's and GoldenGate's.
//
// Any record may name a new column, so all are decoded into a spool before the first is given out.
package envelope

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/jsontext"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/table"
)

// Feed is a feed.Feed, a feed.Quoter and a feed.Vetter.
type Feed struct {
	info  source.Info
	spool *spill.Buffer
	// doubtful is set for the columns that neither a schema nor the base gives a type.
	doubtful []bool
	isEmpty  bool
}

// Records passes each record of a feed to visit, with its line.
type Records func(ctx context.Context, visit func(record []byte, line int64) error) error

// Open reads all the records. The Feed must be closed.
func Open(ctx context.Context, info source.Info, records Records, options feed.Options) (*Feed, error) {
	d := newDecoder(&info, options)
	err := records(ctx, d.take)
	if err == nil {
		err = d.flush()
	}
	if err != nil {
		d.spool.Close()
		return nil, err
	}
	info.Columns, info.Key, info.Sample = d.describe(), d.key, nil
	info.Layout = source.TypedLayout(len(info.Columns))
	return &Feed{info: info, spool: d.spool, doubtful: d.findDoubtful(len(info.Columns)), isEmpty: d.previous.op == 0}, nil
}

// Info describes the table that the records are about.
func (f *Feed) Info() *source.Info { return &f.info }

// IsEmpty reports whether no record is a change.
func (f *Feed) IsEmpty() bool { return f.isEmpty }

var _ feed.Partitioned = (*Feed)(nil)

// KeysArriveInOrder is true, since connectors partition their topics by key.
func (*Feed) KeysArriveInOrder() bool { return true }

// Close releases the disk space.
func (f *Feed) Close() error {
	f.spool.Close()
	return nil
}

// Head is empty.
func (*Feed) Head() []byte { return nil }

// AppendQuoted gives the record a first field for the reason.
func (*Feed) AppendQuoted(dst, raw []byte, reason string) []byte {
	if rest, isObject := bytes.CutPrefix(raw, []byte("{")); isObject && !bytes.HasPrefix(rest, []byte(`"`+feed.ReasonField+`"`)) {
		dst = append(jsontext.AppendString(append(dst, `{"`+feed.ReasonField+`":`...), []byte(reason)), ',')
		raw = rest
	}
	return append(append(dst, raw...), '\n')
}

// change is an event as it is spooled. An image is a run of cells, in any order.
type change struct {
	op                   feed.Op
	filler               feed.Filler
	line                 int64
	at                   time.Time
	position, fault, raw []byte
	before, after        []byte
	// hasUnavailable is set if after has a placeholder.
	hasUnavailable bool
}

// A cell is its column, a table.Kind or one of these, and its text.
const (
	nullCell   table.Kind = 254
	unsentCell table.Kind = 255
)

func appendCell(dst []byte, column int, kind table.Kind, text []byte) []byte {
	return spill.AppendField(append(binary.AppendUvarint(dst, uint64(column)), byte(kind)), text)
}

func (c *change) append(dst []byte) []byte {
	for _, number := range [...]int64{int64(c.op), int64(c.filler), c.line, c.at.Unix(), int64(c.at.Nanosecond())} {
		dst = binary.AppendVarint(dst, number)
	}
	for _, field := range c.fields() {
		dst = spill.AppendField(dst, *field)
	}
	return dst
}

func (c *change) fields() [5]*[]byte {
	return [...]*[]byte{&c.position, &c.fault, &c.raw, &c.before, &c.after}
}

func (c *change) cut(data []byte) []byte {
	var numbers [5]int64
	for i := range numbers {
		number, size := binary.Varint(data)
		numbers[i], data = number, data[size:]
	}
	c.op, c.filler, c.line, c.at = feed.Op(numbers[0]), feed.Filler(numbers[1]), numbers[2], time.Unix(numbers[3], numbers[4]).UTC()
	for _, field := range c.fields() {
		*field, data = spill.Field(data)
	}
	return data
}

type faultText string

func (f faultText) Error() string { return string(f) }

// Read gives the events as the records stand.
func (f *Feed) Read(ctx context.Context, emit func(*feed.Event) error) error {
	before, after := newImager(f.info.Columns), newImager(f.info.Columns)
	var c change
	var e feed.Event
	return f.spool.Each(ctx, func(chunk []byte) (err error) {
		for len(chunk) > 0 && err == nil {
			chunk = c.cut(chunk)
			e = feed.Event{Op: c.op, At: c.at, Position: string(c.position), Order: feed.AppendOrder(e.Order[:0], c.position), Line: c.line, Raw: c.raw}
			if len(c.fault) > 0 {
				e.Fault = faultText(c.fault)
			}
			// An insert has every column that its table had at the time.
			e.Before, e.After = before.image(c.before, false), after.image(c.after, e.Fault == nil && (c.op == feed.Insert || c.op == feed.Snapshot))
			e.Before.Filler = c.filler
			err = emit(&e)
		}
		return err
	})
}

// imager makes records of spooled cells.
type imager struct {
	columns        []source.Column
	kinds          []table.Kind
	texts          [][]byte
	unsent         []bool
	record, tagged []byte
}

func newImager(columns []source.Column) *imager {
	return &imager{columns: columns, kinds: make([]table.Kind, len(columns)), texts: make([][]byte, len(columns)), unsent: make([]bool, len(columns))}
}

func (m *imager) image(cells []byte, isWhole bool) feed.Image {
	if len(cells) == 0 {
		return feed.Image{}
	}
	for i := range m.kinds {
		if m.kinds[i] = unsentCell; isWhole {
			m.kinds[i] = nullCell
		}
	}
	for len(cells) > 0 {
		column, size := binary.Uvarint(cells)
		m.kinds[column] = table.Kind(cells[size])
		m.texts[column], cells = spill.Field(cells[size+1:])
	}
	m.record = slices.Grow(m.record[:0], 1)
	for i, kind := range m.kinds {
		text := m.texts[i]
		if m.unsent[i] = kind == unsentCell; kind < nullCell && m.columns[i].Mixed {
			m.tagged = source.AppendMixed(m.tagged[:0], kind, text)
			text = m.tagged
		}
		m.record = append(record.AppendCell(m.record, text, kind >= nullCell), ',')
	}
	return feed.Image{Record: m.record[:len(m.record)-1], Unsent: m.unsent}
}
