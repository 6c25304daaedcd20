package rebuild

import (
	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// event is a feed's change, with what the replay needs to know beside it.
type event struct {
	change.Change
	// from is the row's key before the event, and to its key after it. Both are 0 for an event without a key.
	from, to Key
	// number counts the events from 1, as they were read.
	number int64
	// fault is why the event cannot be used, if so, and raw its record for the file of rejects.
	fault, raw []byte
}

func (e *event) append(dst []byte) []byte {
	dst = le.AppendUint64(dst, uint64(e.from))
	dst = le.AppendUint64(dst, uint64(e.to))
	dst = le.AppendUint64(dst, uint64(e.number))
	dst = spill.AppendField(dst, e.fault)
	dst = spill.AppendField(dst, e.raw)
	return e.Append(dst)
}

// putKeys writes the event's keys into its encoded form, which spares encoding it again.
func (e *event) putKeys(encoded []byte) {
	le.PutUint64(encoded, uint64(e.from))
	le.PutUint64(encoded[8:], uint64(e.to))
}

// peekKey returns the from key of an encoded event.
func peekKey(encoded []byte) Key { return Key(le.Uint64(encoded)) }

// decode borrows the data and the decoder's memory.
func (e *event) decode(decoder *change.Decoder, data []byte) {
	e.from = peekKey(data)
	e.to = Key(le.Uint64(data[8:]))
	e.number = int64(le.Uint64(data[16:]))
	e.fault, data = spill.Field(data[24:])
	e.raw, data = spill.Field(data)
	e.Change = *decoder.Decode(data)
}
