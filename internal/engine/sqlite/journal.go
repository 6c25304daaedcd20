package sqlite

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"

	"github.com/rowdrift/rowdrift/internal/machine"
)

// A rollback journal is a series of segments, each of which starts at a multiple of the sector size.
// A segment has a header, padded to a sector, and then records: a page's number, its old content and a checksum.
const (
	journalMagic      = "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7"
	journalHeaderSize = 28
	// In a header, the count of records follows the magic. Both are filled in before any of those
	// pages is overwritten. The rest never changes: a random number, and the sizes of the file, a sector and a page.
	countOffset = 8
	fixedOffset = 12
)

var errJournalEnded = errors.New("the transaction has ended")

// journal finds the pages of a file as they were before the transaction that is writing it.
type journal struct {
	file *os.File
	// fixed is the part of the first header that never changes. It distinguishes this transaction from the
	// next.
	fixed                       []byte
	pages, sectorSize, pageSize int64

	// offsets maps a page's number to where the journal has its old content. next is the offset of the first
	// unread record, and left the number of unread records in its segment.
	offsets    map[int64]int64
	next, left int64
}

func openJournal(database string) (*journal, error) {
	file, err := machine.OpenShared(database + "-journal")
	if err != nil {
		return nil, err
	}
	header := make([]byte, journalHeaderSize)
	_, err = file.ReadAt(header, 0)
	field := func(offset int) int64 { return int64(binary.BigEndian.Uint32(header[offset:])) }
	j := &journal{file: file, fixed: header[fixedOffset:], pages: field(16), sectorSize: field(20), pageSize: field(24), offsets: map[int64]int64{}}
	if err != nil || j.sectorSize == 0 || j.pageSize == 0 {
		_ = file.Close()
		return nil, errJournalEnded
	}
	return j, nil
}

// restore undoes any uncommitted change to data, which is part of one page and was just read from the database
// at an offset. The database must be read first: a page is journaled before it is overwritten, so in that order
// no change is missed.
func (j *journal) restore(data []byte, offset int64) error {
	if err := j.catchUp(); err != nil {
		return err
	}
	if old, changed := j.offsets[offset/j.pageSize+1]; changed {
		if _, err := j.file.ReadAt(data, old+offset%j.pageSize); err != nil {
			return errJournalEnded
		}
	}
	if !j.isCurrent() {
		return errJournalEnded
	}
	return nil
}

// catchUp indexes the records that have been completed since the last call.
func (j *journal) catchUp() error {
	recordSize := 4 + j.pageSize + 4
	info, err := j.file.Stat()
	if err != nil {
		return err
	}
	for j.left > 0 || j.nextSegment() {
		if j.next+recordSize > info.Size() {
			return nil
		}
		var number [4]byte
		if _, err := j.file.ReadAt(number[:], j.next); err != nil {
			return errJournalEnded
		}
		j.offsets[int64(binary.BigEndian.Uint32(number[:]))] = j.next + 4
		j.next += recordSize
		j.left--
	}
	return nil
}

// nextSegment reports whether a complete segment follows, and moves to its first record.
// A writer that does not sync has one segment, with the highest count there is.
func (j *journal) nextSegment() bool {
	start := (j.next + j.sectorSize - 1) / j.sectorSize * j.sectorSize
	header := make([]byte, fixedOffset)
	if _, err := j.file.ReadAt(header, start); err != nil || string(header[:countOffset]) != journalMagic {
		return false
	}
	j.left = int64(binary.BigEndian.Uint32(header[countOffset:]))
	if j.left == 0 {
		return false
	}
	j.next = start + j.sectorSize
	return true
}

// isCurrent reports whether the transaction is still open. Its end deletes the journal or wipes its header.
func (j *journal) isCurrent() bool {
	file, err := machine.OpenShared(j.file.Name())
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // it was only read
	fixed := make([]byte, len(j.fixed))
	_, err = file.ReadAt(fixed, fixedOffset)
	return err == nil && bytes.Equal(fixed, j.fixed)
}
