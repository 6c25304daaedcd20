package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/format"

	"github.com/rowdrift/rowdrift/internal/record"
)

// span is a part of some bytes.
type span struct{ start, size uint32 }

// values holds values as the plain encoding stores them, but booleans as a byte each.
type values struct {
	// data has slack in its capacity.
	data []byte
	// Either spans is set, or all values have one width.
	spans []span
	width int
	// bare is set for text that is valid, is never empty and needs no quotes, and
	// so can be a record's cells as it is.
	bare bool
	// isUTF8 is set for text that is known to be valid.
	isUTF8 bool
}

func (v *values) at(i int) []byte {
	if v.spans == nil {
		return v.data[i*v.width:][:v.width]
	}
	return v.data[v.spans[i].start:][:v.spans[i].size]
}

// isIndexed reports whether the page holds indexes into a dictionary.
func (p *page) isIndexed() bool {
	return p.encoding == format.RLEDictionary || p.encoding == format.PlainDictionary //nolint:staticcheck // files still have it
}

// readValues decodes count values. A malformed page may show only in in.failed, which the caller must check.
func (p *page) readValues(in *input, count int) (err error) {
	physical := p.leaf.physical
	width := p.leaf.width
	p.values.width = width
	e := p.encoding
	switch {
	case p.isIndexed():
		if p.dictionary == nil {
			return errPage
		}
		if p.index, err = borrow[uint32](p, p.slots); err == nil {
			p.values = p.dictionary.values
			readRuns(in, p.index[:count], in.little(1), uint64(p.dictionary.slots))
		}
		return err
	case physical == format.Boolean && (e == format.Plain || e == format.RLE):
		return p.readBooleans(in, count)
	case physical == format.ByteArray && e == format.Plain:
		return p.readPlainBytes(in, count)
	case physical == format.ByteArray && e == format.DeltaLengthByteArray:
		return p.readDeltaBytes(in, count, false)
	case (physical == format.ByteArray || physical == format.FixedLenByteArray) && e == format.DeltaByteArray:
		return p.readDeltaBytes(in, count, true)
	case e == format.Plain:
		p.values.data = in.take(uint64(count * width))
		return nil
	case physical == format.Int32 && e == format.DeltaBinaryPacked:
		return readDeltaIntegers[uint32](p, in, count)
	case physical == format.Int64 && e == format.DeltaBinaryPacked:
		return readDeltaIntegers[uint64](p, in, count)
	case width > 1 && e == format.ByteStreamSplit:
		return p.readStreams(in, count)
	}
	return fmt.Errorf("its encoding (%s of %s) cannot be read; write the file with another", p.encoding, physical)
}

func (p *page) readBooleans(in *input, count int) (err error) {
	if p.values.data, err = p.borrowBytes(count); err != nil {
		return err
	}
	if p.encoding == format.RLE {
		in.take(4)
		readRuns(in, p.values.data, 1, 2)
		return nil
	}
	packed := in.take(uint64(count+7) / 8)
	if !in.failed {
		for i := range count {
			p.values.data[i] = packed[i/8] >> (i % 8) & 1
		}
	}
	return nil
}

func readDeltaIntegers[T uint32 | uint64](p *page, in *input, count int) error {
	integers, err := borrow[T](p, count)
	if err != nil {
		return err
	}
	readDeltas(in, integers)
	if p.values.data, err = p.borrowBytes(count * p.leaf.width); err == nil {
		_, err = binary.Encode(p.values.data, binary.LittleEndian, integers)
	}
	return err
}

// readStreams joins values whose first bytes come first, then their second, and so on.
func (p *page) readStreams(in *input, count int) (err error) {
	width := p.leaf.width
	if len(in.data) != count*width {
		return errPage
	}
	if p.values.data, err = p.borrowBytes(count * width); err != nil {
		return err
	}
	for part := range width {
		for i, b := range in.take(uint64(count)) {
			p.values.data[i*width+part] = b
		}
	}
	return nil
}

// readPlainBytes reads values that each follow their length. It overwrites the
// lengths with letters, so that many values can be checked as one text.
func (p *page) readPlainBytes(in *input, count int) error {
	const (
		letters   = 0x61616161
		groupSize = 1024
	)
	data := in.data
	if count > len(data)/4 {
		return errPage
	}
	spans, err := borrow[span](p, count)
	if err != nil {
		return err
	}
	p.values = values{data: data, spans: spans, bare: p.leaf.isText(), isUTF8: p.leaf.isText()}
	// Check the values in groups, while they are still in the processor's nearest cache.
	for at := 0; len(spans) > 0; spans = spans[min(groupSize, len(spans)):] {
		from := at
		shortest := uint32(1)
		for i := range spans[:min(groupSize, len(spans))] {
			if at+4 > len(data) {
				return errPage
			}
			length := data[at : at+4 : at+4]
			size := binary.LittleEndian.Uint32(length)
			binary.LittleEndian.PutUint32(length, letters)
			spans[i] = span{uint32(at + 4), size}
			shortest = min(shortest, size)
			at += 4 + int(size)
		}
		if at > len(data) {
			return errPage
		}
		p.values.bare = p.values.bare && shortest > 0
		p.values.classify(data[from:at])
	}
	return nil
}

// classify clears bare and isUTF8 unless they hold for some values, which letters keep apart.
func (v *values) classify(text []byte) {
	if !v.isUTF8 {
		return
	}
	quotes, nonASCII := record.Classify(text)
	v.isUTF8 = !nonASCII || utf8.Valid(text)
	v.bare = v.bare && v.isUTF8 && !quotes && bytes.IndexByte(text, ',') < 0 && bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') < 0
}

// readDeltaBytes reads values that follow all their lengths. With prefixed, each
// also takes its start from the one before.
func (p *page) readDeltaBytes(in *input, count int, prefixed bool) error {
	lengths, err := borrow[uint32](p, 2*count)
	if err != nil {
		return err
	}
	prefixes := lengths[:count]
	suffixes := lengths[count:]
	clear(prefixes)
	if prefixed {
		readDeltas(in, prefixes)
	}
	readDeltas(in, suffixes)
	if in.failed {
		return errPage
	}
	total := 0
	size := 0
	for i, prefix := range prefixes {
		if int(prefix) > size || int(suffixes[i]) > len(in.data) {
			return errPage
		}
		size = int(prefix) + int(suffixes[i])
		if p.leaf.width > 0 && size != p.leaf.width {
			return errPage
		}
		total += size + 1
	}
	data, err := p.borrowBytes(total)
	if err != nil {
		return err
	}
	spans, err := borrow[span](p, count)
	if err != nil {
		return err
	}
	data = data[:0]
	last := span{}
	bare := p.leaf.isText()
	for i, prefix := range prefixes {
		spans[i] = span{uint32(len(data)), prefix + suffixes[i]}
		// The letter after each value keeps two halves of a character, in adjacent values, from passing as valid
		// UTF-8.
		data = append(append(append(data, data[last.start:][:prefix]...), in.take(uint64(suffixes[i]))...), 'a')
		last = spans[i]
		bare = bare && spans[i].size > 0
	}
	p.values = values{data: data, spans: spans, bare: bare, isUTF8: p.leaf.isText()}
	p.values.classify(data)
	return nil
}
