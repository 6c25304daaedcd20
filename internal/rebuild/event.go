package rebuild

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// event is a feed.Event as it is spooled.
type event struct {
	op feed.Op
	// from is the row's key before the event, and to after it. They are 0 where it has none.
	from, to      Key
	before, after feed.Image
	// number counts the events as they were read.
	number               int64
	commit               commit
	position, fault, raw []byte
}

// commit is when and where an event stands.
type commit struct{ seconds, nanoseconds, line int64 }

func (c commit) time() time.Time { return time.Unix(c.seconds, c.nanoseconds).UTC() }

const commitSize = 20

func (c commit) append(dst []byte) []byte {
	return le.AppendUint64(le.AppendUint32(le.AppendUint64(dst, uint64(c.seconds)), uint32(c.nanoseconds)), uint64(c.line))
}

func cutCommit(data []byte) (commit, []byte) {
	return commit{int64(le.Uint64(data)), int64(le.Uint32(data[8:])), int64(le.Uint64(data[12:]))}, data[commitSize:]
}

func appendImage(dst []byte, image *feed.Image) []byte {
	if image.Record == nil {
		return append(dst, 0)
	}
	dst = binary.AppendUvarint(spill.AppendField(append(dst, 1+byte(image.Filler)), image.Record), uint64(len(image.Unsent)))
	start := len(dst)
	dst = append(dst, make([]byte, (len(image.Unsent)+7)/8)...)
	for i, unsent := range image.Unsent {
		if unsent {
			dst[start+i>>3] |= 1 << (i & 7)
		}
	}
	return dst
}

func cutImage(data []byte, image *feed.Image) []byte {
	image.Record = nil
	if data[0] == 0 {
		return data[1:]
	}
	image.Filler = feed.Filler(data[0] - 1)
	image.Record, data = spill.Field(data[1:])
	count, size := binary.Uvarint(data)
	data = data[size:]
	image.Unsent = slices.Grow(image.Unsent[:0], int(count))[:count]
	for i := range image.Unsent {
		image.Unsent[i] = data[i>>3]>>(i&7)&1 != 0
	}
	return data[(count+7)/8:]
}

func (e *event) append(dst []byte) []byte {
	dst = le.AppendUint64(le.AppendUint64(le.AppendUint64(append(dst, byte(e.op)), uint64(e.from)), uint64(e.to)), uint64(e.number))
	dst = appendImage(appendImage(e.commit.append(dst), &e.before), &e.after)
	return append(spill.AppendField(spill.AppendField(dst, e.position), e.fault), e.raw...)
}

// setKeys writes the keys into the event as append has spelled it.
func (e *event) setKeys(spelled []byte) {
	le.PutUint64(spelled[1:], uint64(e.from))
	le.PutUint64(spelled[9:], uint64(e.to))
}

func (e *event) decode(data []byte) {
	e.op = feed.Op(data[0])
	e.from = Key(le.Uint64(data[1:]))
	e.to = Key(le.Uint64(data[9:]))
	e.number = int64(le.Uint64(data[17:]))
	e.commit, data = cutCommit(data[25:])
	e.position, data = spill.Field(cutImage(cutImage(data, &e.before), &e.after))
	e.fault, e.raw = spill.Field(data)
}
