package engine

import (
	"crypto/md5"
	"crypto/sha256"
	"encoding/binary"
	"strconv"
)

// Hash names a hash function.
type Hash string

// Hashes are in order of preference: not every engine has both, and MD5 is the quicker.
var Hashes = []Hash{MD5, SHA256}

// The hash functions of digests.
const (
	MD5    Hash = "MD5"
	SHA256 Hash = "SHA-256"
)

// SumModulus is a prime above every digest.
const SumModulus = 1<<61 - 1

// Digest computes in Go what Dialect.Digest computes in SQL.
func (h Hash) Digest(text []byte) int64 {
	var start []byte
	if h == MD5 {
		sum := md5.Sum(text)
		start = sum[:]
	} else {
		sum := sha256.Sum256(text)
		start = sum[:]
	}
	return int64(binary.BigEndian.Uint64(start) >> 4)
}

// AppendCell appends one cell as Dialect.Concat encodes it.
func AppendCell(dst, text []byte, null bool) []byte {
	if null {
		return append(dst, '-')
	}
	if size := uint(len(text)); size < 100 {
		// Write two digits and a colon at once, and shift out a leading zero. A branch on the number of digits
		// would often be mispredicted.
		skipped := uint(0)
		if size < 10 {
			skipped = 1
		}
		prefix := uint32('0'+size/10|('0'+size%10)<<8|':'<<16) >> (8 * skipped)
		dst = binary.LittleEndian.AppendUint32(dst, prefix)[:uint(len(dst))+3-skipped]
		// For the same reason, copy a fixed 16 bytes where both buffers have the room.
		const short = 16
		if size <= short && cap(text) >= short && cap(dst)-len(dst) >= short {
			*(*[short]byte)(dst[len(dst):][:short]) = [short]byte(text[:short])
			return dst[:len(dst)+len(text)]
		}
		return append(dst, text...)
	}
	return append(append(strconv.AppendInt(dst, int64(len(text)), 10), ':'), text...)
}
