package textfile

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/spill"
)

// Whole consumes the rest of a binary file and returns it, valid until the file
// and the spool are closed. A file that is not mapped is copied to the spool.
func (f *File) Whole(ctx context.Context, spool *spill.Buffer) ([]byte, error) {
	for {
		data, last, err := f.Peek(ctx, readAheadSize)
		if err != nil {
			return nil, err
		}
		if f.stream == nil {
			return f.unread, nil
		}
		if err := spool.Add(data); err != nil {
			return nil, err
		}
		f.unread = append(f.unread[:0], f.unread[len(data):]...)
		if last {
			return spool.Bytes()
		}
	}
}
