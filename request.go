package rowdrift

import (
	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/spill"
)

func (o DiffOptions) request(from Source, side string, notify func(string), limits spill.Limits) open.Request {
	return open.Request{
		Address: from.address, Reader: from.reader, Memory: from.memory, Side: side,
		Files: address.FileOptions(o.Files), Key: o.Key, Where: o.Where, Notify: notify, Limits: limits,
	}
}
