package rowdrift

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/spill"
)

func (o DiffOptions) request(from Source, side string, notify func(string), limits spill.Limits) open.Request {
	return open.Request{
		Address: from.address, Reader: from.reader, Memory: from.memory, Side: side,
		Files: address.FileOptions(o.Files), Key: o.Key, Columns: o.Columns, Ignore: o.Ignore, Where: o.Where, Notify: notify, Limits: limits,
		Wait: o.Resources.waiting(notify),
	}
}

// startingOver returns what makes a run on a target. If the run gives way to another
// program, and its input can be read again, it is repeated until it gets through.
func startingOver(reading, writing open.Request) func(context.Context, func() error) error {
	limit := writing.Wait
	limit.Place = open.NameOf(writing.Address)
	return func(ctx context.Context, run func() error) error {
		if !reading.CanBeReadAgain() {
			return run()
		}
		return limit.StartOver(ctx, run)
	}
}
