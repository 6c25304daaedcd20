package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

// decompress fills dst exactly, and never makes more than that of src.
func decompress(codec format.CompressionCodec, dst, src []byte) error {
	ok := false
	switch codec {
	case format.Uncompressed:
		ok = copy(dst, src) == len(dst) && len(src) == len(dst)
	case format.Snappy:
		if size, err := s2.DecodedLen(src); err == nil && size == len(dst) {
			_, err = s2.Decode(dst, src)
			ok = err == nil
		}
	case format.Gzip:
		reader, err := gzip.NewReader(bytes.NewReader(src))
		ok = err == nil && fills(dst, reader)
	case format.Brotli:
		ok = fills(dst, brotli.NewReader(bytes.NewReader(src)))
	case format.Zstd:
		decoder, err := zstdDecoder()
		if err != nil {
			return err
		}
		made, err := decoder.DecodeAll(src, dst[:0:len(dst)])
		ok = err == nil && len(made) == len(dst)
	case format.Lz4Raw:
		ok = fillsLZ4(dst, src)
	case format.Lz4:
		ok = fillsHadoopLZ4(dst, src) || fillsLZ4(dst, src)
	default:
		return fmt.Errorf("its compression (%s) cannot be read; write the file with snappy or zstd", codec)
	}
	if !ok && len(dst) > 0 {
		return damaged("a page cannot be decompressed")
	}
	return nil
}

func fills(dst []byte, reader io.Reader) bool {
	if _, err := io.ReadFull(reader, dst); err != nil {
		return false
	}
	_, err := io.ReadFull(reader, make([]byte, 1))
	return err == io.EOF
}

func fillsLZ4(dst, src []byte) bool {
	size, err := lz4.UncompressBlock(src, dst)
	return err == nil && size == len(dst)
}

// fillsHadoopLZ4 reads blocks that each follow their two sizes.
func fillsHadoopLZ4(dst, src []byte) bool {
	for len(src) >= 8 {
		size := uint64(binary.BigEndian.Uint32(src))
		stored := uint64(binary.BigEndian.Uint32(src[4:]))
		src = src[8:]
		if size > uint64(len(dst)) || stored > uint64(len(src)) || !fillsLZ4(dst[:size], src[:stored]) {
			return false
		}
		dst = dst[size:]
		src = src[stored:]
	}
	return len(src) == 0 && len(dst) == 0
}
