package open

import (
	"bytes"
	"context"
	"errors"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/feed/changetable"
	"github.com/rowdrift/rowdrift/internal/feed/envelope"
	"github.com/rowdrift/rowdrift/internal/format/json"
	"github.com/rowdrift/rowdrift/internal/format/textfile"
	"github.com/rowdrift/rowdrift/internal/pipeline"
	"github.com/rowdrift/rowdrift/internal/source"
)

// sniffing is a request's search for a feed.
type sniffing struct {
	feed.Options
	// found is set in place of a table, for a file of JSON records.
	found feed.Feed
}

func (s *sniffing) wantsJSON() bool { return s.Format == feed.Debezium || s.Format == feed.GoldenGate }

// Feed opens a feed, which must be closed.
func Feed(ctx context.Context, request Request, options feed.Options) (feed.Feed, error) {
	events, rows, err := request.feedOrTable(ctx, options)
	if rows == nil {
		return events, err
	}
	return nil, errors.Join(rows.Info().ErrorAt(0, errors.New("this is no feed: it has no column OPERATION$ or __$operation, and no records of Debezium or GoldenGate; "+
		"check the export, or name its format with --feed")), rows.Close())
}

// FeedOrChanges opens a feed or else a change file, as a table in the shape of package
// changefile. There, a column that only the old table had is given no name.
func FeedOrChanges(ctx context.Context, request Request, options feed.Options) (feed.Feed, source.Table, error) {
	request.changes = options.Format == ""
	request.Key = nil
	return request.feedOrTable(ctx, options)
}

func (r Request) feedOrTable(ctx context.Context, options feed.Options) (feed.Feed, source.Table, error) {
	r.sniffing = &sniffing{Options: options}
	rows, err := Table(ctx, r)
	if rows == nil {
		return r.sniffing.found, nil, err
	}
	info := rows.Info()
	if r.sniffing.wantsJSON() || options.Format == "" && r.InDatabase() && len(info.Columns) == 1 {
		defer rows.Close() //nolint:errcheck // it was only read
		if len(info.Columns) != 1 {
			return nil, nil, info.ErrorAt(0, errors.New("a table of JSON records must have only their column; name a query that selects it, in their order"))
		}
		events, err := openedFeed(envelope.Open(ctx, *info, envelope.InTable(rows, r.Limits), options))
		return events, nil, err
	}
	if len(info.Columns) == 0 && !r.changes {
		events, err := openedFeed(envelope.Open(ctx, *info, func(context.Context, func([]byte, int64) error) error { return rows.Close() }, options))
		return events, nil, err
	}
	if options.Table != "" {
		return nil, nil, errors.Join(info.ErrorAt(0, errors.New("--feed-table is for the records of Debezium and GoldenGate, and it has none; leave that out")), rows.Close())
	}
	events, err := changetable.Open(rows, options)
	switch {
	case err != nil:
		return nil, nil, errors.Join(err, rows.Close())
	case events == nil:
		return nil, rows, nil
	}
	return events, nil, nil
}

func openedFeed(events *envelope.Feed, err error) (feed.Feed, error) {
	if err != nil {
		return nil, err
	}
	return events, nil
}

// sniff looks at the start of a text file. It reads and closes one of JSON records, and else
// settles whether the file is read by the conventions of change files.
func (r *Request) sniff(ctx context.Context, info source.Info, file *textfile.File) (isRead bool, err error) {
	const headSize = 256 << 10
	s := r.sniffing
	at, _ := address.ParseFile(r.Address, r.Files) // it has been opened
	// A quiet topic gives no bytes at all, but a CSV file has at least its header.
	isJSON := s.wantsJSON()
	mayBeEmpty := formats[at.Format] != delimited
	err = pipeline.Guard(func() error {
		head, _, err := file.Peek(ctx, headSize)
		if s.Format == "" {
			s.Format = envelope.Recognise(head)
			isJSON = s.Format != "" || envelope.HasOnlyTombstones(head) || mayBeEmpty && len(bytes.TrimSpace(head)) == 0
		}
		r.changes = r.changes && !changetable.Recognise(head, json.Recognise(head))
		return err
	})
	if err == nil && !isJSON {
		return false, nil
	}
	defer file.Close()
	info.Unit = "line"
	if err != nil {
		return true, info.ErrorAt(0, err)
	}
	s.found, err = openedFeed(envelope.Open(ctx, info, envelope.InFile(info, file, r.Limits), s.Options))
	return true, err
}
