package parquet

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"math"
	"math/bits"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/rowdrift/rowdrift/internal/spill"
)

type pageHeader struct {
	Type       format.PageType    `thrift:"1,required"`
	Size       int32              `thrift:"2,required"`
	StoredSize int32              `thrift:"3,required"`
	Checksum   thrift.Null[int32] `thrift:"4,optional"`
	V1         struct {
		Count      int32           `thrift:"1,required"`
		Encoding   format.Encoding `thrift:"2,required"`
		Definition format.Encoding `thrift:"3,required"`
		Repetition format.Encoding `thrift:"4,required"`
	} `thrift:"5,optional"`
	Dictionary struct {
		Count int32 `thrift:"1,required"`
	} `thrift:"7,optional"`
	V2 struct {
		Count          int32             `thrift:"1,required"`
		Encoding       format.Encoding   `thrift:"4,required"`
		DefinitionSize int32             `thrift:"5,required"`
		RepetitionSize int32             `thrift:"6,required"`
		Compressed     thrift.Null[bool] `thrift:"7,optional"`
	} `thrift:"8,optional"`
}

const (
	largestPage = 1 << 30
	maxSlots    = 1 << 26
	// slack follows the bytes of values, so that a short one can be copied as a whole word.
	slack = 16
	// absent is the index of a slot without a value.
	absent = math.MaxUint32
)

var (
	errPage      = damaged("a page cannot be decoded")
	errLargePage = fmt.Errorf("a page expands to more than the limit of %d GB or %d values; write the file with smaller pages or row groups",
		largestPage>>30, maxSlots)
)

// page is a run of a leaf's slots, each a value or a NULL at some level. The first
// block that needs it decodes it, and the last one gives its memory back.
type page struct {
	leaf       *leaf
	header     pageHeader
	codec      format.CompressionCodec
	encoding   format.Encoding
	stored     []byte
	slots      int
	dictionary *page
	// releaseStored is set while stored is fetched memory, which is needed only until the page is decoded.
	releaseStored func()

	users   atomic.Int32
	loading sync.Mutex
	loaded  bool
	err     error
	pool    *spill.Pool
	buffers [][]byte

	// definitions and repetitions are the slots' levels, or nil where all are the highest.
	definitions, repetitions []byte
	// index gives each slot's index in values. It is nil where they are the same.
	index  []uint32
	values values
	// codeMap is for the dictionary that this one was last compared with.
	codeMap atomic.Pointer[codeMap]
}

func (p *page) hold() *page {
	p.users.Add(1)
	return p
}

func (p *page) release() {
	if p == nil || p.users.Add(-1) > 0 {
		return
	}
	for _, buffer := range p.buffers {
		p.pool.Put(buffer)
	}
	p.dropStored()
	p.dictionary.release()
}

func (p *page) dropStored() {
	if p.releaseStored != nil {
		p.releaseStored()
		p.releaseStored = nil
	}
	p.stored = nil
}

// borrow returns count items of any content, which last as long as the page.
func borrow[T byte | uint32 | uint64 | span](p *page, count int) ([]T, error) {
	var item T
	buffer, err := p.pool.Get(count * int(unsafe.Sizeof(item)))
	if err != nil {
		return nil, err
	}
	p.buffers = append(p.buffers, buffer)
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(buffer))), count), nil
}

// borrowBytes returns size bytes with slack in their capacity.
func (p *page) borrowBytes(size int) ([]byte, error) {
	if size > largestPage {
		return nil, errLargePage
	}
	buffer, err := borrow[byte](p, size+slack)
	if err != nil {
		return nil, err
	}
	return buffer[:size], nil
}

// load decodes the page unless that is done. If another goroutine is decoding it and wait is false, it returns nil
// at once.
func (p *page) load(wait bool) error {
	if wait {
		p.loading.Lock()
	} else if !p.loading.TryLock() {
		return nil
	}
	defer p.loading.Unlock()
	if !p.loaded {
		// If a memory fault in the mapped file panics out of decode, other users of the page must still see an
		// error.
		p.loaded = true
		p.err = errPage
		p.err = p.decode()
		p.dropStored()
	}
	return p.err
}

func (p *page) decode() error {
	if sum := p.header.Checksum; sum.Valid && crc32.ChecksumIEEE(p.stored) != uint32(sum.V) {
		return damaged("a page fails its checksum")
	}
	body, err := p.expand()
	if err != nil {
		return err
	}
	in := &input{data: body}
	count := p.slots
	if p.header.Type != format.DictionaryPage {
		v1 := p.header.V1
		v2 := p.header.V2
		if p.repetitions, err = p.readLevels(in, p.leaf.depth, v1.Repetition, v2.RepetitionSize); err != nil {
			return err
		}
		if p.definitions, err = p.readLevels(in, p.leaf.defined, v1.Definition, v2.DefinitionSize); err != nil {
			return err
		}
		if p.definitions != nil {
			count = bytes.Count(p.definitions, []byte{p.leaf.defined})
		}
	}
	if count > 0 {
		if err := p.readValues(in, count); err != nil {
			return err
		}
	}
	if in.failed {
		return errPage
	}
	return p.spreadIndex(count)
}

// expand returns the page without compression. Version 2 has none on its levels.
func (p *page) expand() ([]byte, error) {
	codec := p.codec
	levels := 0
	if p.header.Type == format.DataPageV2 {
		v2 := p.header.V2
		levels = int(v2.RepetitionSize) + int(v2.DefinitionSize)
		if v2.Compressed.Valid && !v2.Compressed.V {
			codec = format.Uncompressed
		}
	}
	if levels < 0 || levels > min(len(p.stored), int(p.header.Size)) {
		return nil, errPage
	}
	body, err := p.borrowBytes(int(p.header.Size))
	if err != nil {
		return nil, err
	}
	copy(body, p.stored[:levels])
	return body, decompress(codec, body[levels:], p.stored[levels:])
}

func (p *page) readLevels(in *input, highest byte, encoding format.Encoding, size int32) (levels []byte, err error) {
	width := uint64(bits.Len8(highest))
	runs := input{}
	if p.header.Type == format.DataPageV2 {
		runs.data = in.take(uint64(size))
		encoding = format.RLE
	} else if highest > 0 && encoding == format.RLE {
		runs.data = in.take(in.little(4))
	}
	if highest == 0 {
		return nil, nil
	}
	// Most pages have no NULL, and say so in one run.
	if first := runs; p.leaf.depth == 0 && first.uvarint() == uint64(p.slots)<<1 && first.little(1) == uint64(highest) {
		return nil, nil
	}
	if levels, err = borrow[byte](p, p.slots); err != nil {
		return nil, err
	}
	if encoding == format.RLE {
		readRuns(&runs, levels, width, uint64(highest)+1)
	} else {
		runs.failed = encoding != format.BitPacked || !readOldLevels(in, levels, int(width), highest)
	}
	if runs.failed || in.failed {
		return nil, errPage
	}
	return levels, nil
}

// readOldLevels reads levels that are packed from the most significant bit.
func readOldLevels(in *input, levels []byte, width int, highest byte) bool {
	packed := in.take(uint64(len(levels)*width+7) / 8)
	for i := 0; i < len(levels) && !in.failed; i++ {
		levels[i] = 0
		for bit := i * width; bit < (i+1)*width; bit++ {
			levels[i] = levels[i]<<1 | packed[bit/8]>>(7-bit%8)&1
		}
		if levels[i] > highest {
			return false
		}
	}
	return true
}

// spreadIndex makes room in the index for the slots that have no value.
func (p *page) spreadIndex(count int) (err error) {
	if count == p.slots {
		return nil
	}
	inOrder := p.index == nil
	if inOrder {
		if p.index, err = borrow[uint32](p, p.slots); err != nil {
			return err
		}
	}
	for slot := p.slots - 1; slot >= 0; slot-- {
		if p.definitions[slot] != p.leaf.defined {
			p.index[slot] = absent
			continue
		}
		count--
		if inOrder {
			p.index[slot] = uint32(count)
		} else {
			p.index[slot] = p.index[count]
		}
	}
	return nil
}

// at returns the stored value of a slot, and whether it has one.
func (p *page) at(slot int) ([]byte, bool) {
	if p.index == nil {
		return p.values.at(slot), true
	}
	if i := p.index[slot]; i != absent {
		return p.values.at(int(i)), true
	}
	return nil, false
}
