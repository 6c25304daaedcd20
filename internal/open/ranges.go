package open

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/format/folder"
	"github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/internal/storage"
)

var _ folder.Fetcher = (*parquet.Table)(nil)

// needsSample reports whether a table that is costly to sample must do so, to suggest a key.
func (r Request) needsSample() bool { return len(r.Key) == 0 && !r.IsOnlyListed }

// isReadByRanges reports whether an object is for parquet.ReadObject: it cannot be mapped, and is Parquet that is not
// compressed as a whole. named is the format that its address gives. A failure is left to the reading of the object.
func isReadByRanges(ctx context.Context, store storage.Opener, object storage.Object, named string) bool {
	switch {
	case object.Path != "" || object.Size == storage.UnknownSize:
		return false
	case formats[named] == parquetFile:
		return !address.IsCompressed(object.Name)
	case formats[named] != unknown:
		return false
	}
	reader, err := store.Open(ctx, object)
	if err != nil {
		return false
	}
	defer func() { _ = reader.Close() }()
	head := make([]byte, min(object.Size, 4<<10))
	size, _ := reader.ReadAt(head, 0)
	return parquet.Recognise(head[:size])
}

// readsByRanges is isReadByRanges for the one file of a request.
func (r Request) readsByRanges(ctx context.Context, at address.File) bool {
	return r.remote != nil && at.Part == "" && !at.NamesDelta() && !at.NamesIceberg() && isReadByRanges(ctx, r.remote.store, r.remote.object, at.Format)
}
