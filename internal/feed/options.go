package feed

import (
	"fmt"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// The values of --feed.
const (
	OracleCDC    = "oracle-cdc"
	SQLServerCDC = "sqlserver-cdc"
	Debezium     = "debezium"
	GoldenGate   = "goldengate"
)

// Formats are the values of --feed.
var Formats = []string{OracleCDC, SQLServerCDC, Debezium, GoldenGate}

// ReasonField says why a record is in a file of rejects. Decoders pass over it.
const ReasonField = "_rejected"

// UnknownScale is that of a known column whose type the user has named, and VaryingBits the Size of a BIT VARYING.
const (
	UnknownScale = -1
	VaryingBits  = -1
)

// Options say how to decode a feed.
type Options struct {
	// Format is one of Formats, or empty to detect it.
	Format string
	// Table, if set, picks one of the tables whose records the feed has. LastTable is that of the target's last window.
	Table, LastTable string
	// Known has the base's columns, under the feed's names. They stand in for a schema that the feed lacks.
	Known []source.Column
	// Encodings has one of EncodingNames for some of the feed's columns.
	Encodings map[string]string
	// Placeholder, if set, stands for a value that was not sent, as Debezium's default does.
	Placeholder string
	// Texts names the columns that the user has declared to be text.
	Texts []string
	// Zone, if set, is that of commit times which have none. The default is UTC.
	Zone *time.Location
	// Quotes asks for each event's Raw.
	Quotes bool
	Limits spill.Limits
	Notify func(string)
}

// KnownAs returns the base's column of a name, or nil.
func (o *Options) KnownAs(name string) (found *source.Column) {
	for i := range o.Known {
		if own := &o.Known[i]; own.Name == name || found == nil && strings.EqualFold(own.Name, name) {
			found = own
		}
	}
	return found
}

// Clock reads commit times, which mostly repeat.
type Clock struct {
	Zone      *time.Location
	Style     value.Style
	converter value.Converter
	text      []byte
	at        time.Time
}

// Read returns the zero time for empty text.
func (c *Clock) Read(text []byte) (time.Time, error) {
	if string(text) == string(c.text) {
		return c.at, nil
	}
	var at time.Time
	if len(text) > 0 {
		c.converter.Zone = c.Zone
		if c.Zone == nil {
			c.converter.Zone = time.UTC
		}
		instant, err := c.converter.Convert(table.Instant, table.Text, text, c.Style)
		if err != nil || at.UnmarshalText(instant) != nil {
			return at, fmt.Errorf("cannot read %.60q as a commit time; export it as in 2026-01-31 18:00:00, or pass --date-order", text)
		}
	}
	c.text = append(c.text[:0], text...)
	c.at = at
	return at, nil
}
