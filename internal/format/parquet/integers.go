package parquet

import "encoding/binary"

// unpack returns number i of those that are packed into width bits each, the least significant first.
func unpack(packed []byte, i, width uint64) uint64 {
	at := i * width / 8
	shift := i * width % 8
	if at+8 <= uint64(len(packed)) && shift+width <= 64 {
		return binary.LittleEndian.Uint64(packed[at:]) >> shift & (1<<width - 1)
	}
	var window [9]byte
	copy(window[:], packed[at:])
	return (binary.LittleEndian.Uint64(window[:])>>shift | uint64(window[8])<<(64-shift)) & (1<<width - 1)
}

// unpackRun fills dst with numbers of up to 32 bits, and returns the highest.
func unpackRun[T byte | uint32](dst []T, packed []byte, width uint64) (highest uint64) {
	mask := uint64(1)<<width - 1
	i := 0
	// A word holds four numbers of up to 14 bits, wherever in a byte the first one starts.
	for bit := uint64(0); width <= 14 && i+4 <= len(dst) && bit/8+8 <= uint64(len(packed)); bit += 4 * width {
		word := binary.LittleEndian.Uint64(packed[bit/8:]) >> (bit % 8)
		a := word & mask
		b := word >> (width & 63) & mask
		c := word >> (2 * width & 63) & mask
		d := word >> (3 * width & 63) & mask
		*(*[4]T)(dst[i:]) = [4]T{T(a), T(b), T(c), T(d)}
		highest = max(highest, a, b, c, d)
		i += 4
	}
	for ; i < len(dst); i++ {
		n := unpack(packed, uint64(i), width)
		dst[i] = T(n)
		highest = max(highest, n)
	}
	return highest
}

// readRuns fills dst from the hybrid of repeated and bit-packed runs. It fails
// on a number that is not below limit.
func readRuns[T byte | uint32](in *input, dst []T, width, limit uint64) {
	if width > 32 {
		in.fail()
	}
	var highest uint64
	for len(dst) > 0 && !in.failed {
		header := in.uvarint()
		count := min(header>>1, uint64(len(dst)))
		if header&1 == 0 {
			n := in.little(int(width+7) / 8)
			for i := range dst[:count] {
				dst[i] = T(n)
			}
			highest = max(highest, n)
		} else {
			// Some writers leave out the padding of the last run.
			count = min(8*count, uint64(len(dst)))
			packed := in.data
			in.take((count*width + 7) / 8)
			if in.failed {
				return
			}
			highest = max(highest, unpackRun(dst[:count], packed, width))
		}
		dst = dst[count:]
		if highest >= limit {
			in.fail()
		}
	}
}

// readDeltas fills dst from the encoding DELTA_BINARY_PACKED.
func readDeltas[T uint32 | uint64](in *input, dst []T) {
	const largestBlock = 1 << 24
	block := in.uvarint()
	parts := in.uvarint()
	count := in.uvarint()
	last := T(in.varint())
	if count != uint64(len(dst)) || parts == 0 || parts > block || block > largestBlock || block%(8*parts) != 0 {
		in.fail()
	}
	if in.failed || len(dst) == 0 {
		return
	}
	dst[0] = last
	dst = dst[1:]
	for len(dst) > 0 && !in.failed {
		least := T(in.varint())
		for _, width := range in.take(parts) {
			if len(dst) == 0 {
				break
			}
			packed := in.data
			used := min(block/parts, uint64(len(dst)))
			if width > 64 || (used*uint64(width)+7)/8 > uint64(len(packed)) {
				in.fail()
				return
			}
			in.take(min(block/parts*uint64(width)/8, uint64(len(packed))))
			for i := range used {
				last += least + T(unpack(packed, i, uint64(width)))
				dst[i] = last
			}
			dst = dst[used:]
		}
	}
}
