package oracle

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/table"
)

// By itself the driver fetches 128 KB of declared width at a time, which is a round trip
// for every few rows of a wide table. It takes another number of rows only at login.
const prefetchOption = "PREFETCH_ROWS"

// assumedWidth is that of a row until its table is known, and of a query's.
const assumedWidth = 64 << 10

// rowsPerFetch gives a fetch a sixteenth of the memory.
func rowsPerFetch(memory, width int64) int64 {
	const (
		usualMemory = 512 << 20
		most        = 5000
		// leftToDriver is the driver's default, which it treats as not set.
		leftToDriver = 25
	)
	rows := min(max(cmp.Or(memory, usualMemory)/16/max(width, 1), 1), most)
	if rows == leftToDriver {
		return leftToDriver - 1
	}
	return rows
}

// widthOf is about the most bytes that a row takes in the driver. It can only guess at a LOB.
func widthOf(columns []engine.Column) (width int64) {
	const (
		cell = 64
		lob  = 256 << 10
	)
	for _, column := range columns {
		width += cell
		switch {
		case column.Kind == table.Text && column.Size > 0:
			width += int64(column.Size)
		case column.Type == "RAW":
			width += 2000
		case column.Opaque:
			width += lob
		}
	}
	return width
}

// locationWithPrefetch returns the URL for a second login with another number of rows per fetch. It returns nil
// unless the address's table needs smaller fetches, or is large enough to gain from larger ones.
func (s *session) locationWithPrefetch(ctx context.Context, database address.Database) *url.URL {
	isGiven := slices.ContainsFunc(slices.Collect(maps.Keys(database.URL.Query())), func(name string) bool { return strings.EqualFold(name, prefetchOption) })
	_, every := database.EveryTable()
	if isGiven || every || database.Table == "" {
		return nil
	}
	// Whoever opens the table reports what is wrong with it.
	name, err := engine.Resolve(ctx, s, database)
	if err != nil {
		return nil
	}
	relation, err := s.DescribeTable(ctx, name)
	if err != nil {
		return nil
	}
	const manyFetches = 100
	now := rowsPerFetch(database.Memory, assumedWidth)
	fitted := rowsPerFetch(database.Memory, widthOf(relation.Columns))
	if fitted == now || fitted > now && relation.Rows < manyFetches*now {
		return nil
	}
	location := *s.server.location
	options := location.Query()
	options.Set(prefetchOption, strconv.FormatInt(fitted, 10))
	location.RawQuery = options.Encode()
	return &location
}
