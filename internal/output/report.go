package output

import (
	"bytes"
	"context"
	"io"
	"sync"

	"github.com/rowdrift/rowdrift/internal/output/html"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// TableLine is a table in the overview of a Report.
type TableLine = html.TableLine

// Report is one HTML page for many tables, whose sections wait on disk. It must be closed.
type Report struct {
	limit    int64
	mutex    sync.Mutex
	file     *spill.File
	sections []spill.Extent
}

// NewReport returns a Report for the given number of tables. It takes up to limit rows of each, or all for 0.
func NewReport(tables int, limit int64, tempDir string) *Report {
	return &Report{limit: limit, file: spill.NewFile(tempDir), sections: make([]spill.Extent, tables)}
}

// Close releases the report's disk space.
func (r *Report) Close() { r.file.Close() }

// Add runs the stream of the table with the given index to its end. It is safe for concurrent use.
func (r *Report) Add(ctx context.Context, index int, name string, changes stream.Stream) (table.Stats, error) {
	section := html.NewTableSection(changes.Shape, name, len(r.sections))
	var leftOut int64
	stats, err := changes.Count(ctx, writer{add: section.Add}.sink(nil, r.limit, &leftOut))
	if err != nil {
		return stats, err
	}
	section.Finish(stats, leftOut)
	var text bytes.Buffer
	if err := section.Write(&text); err != nil {
		return stats, err
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.sections[index], err = r.file.Append(text.Bytes())
	return stats, err
}

// Write writes the page, given a line for each table.
func (r *Report) Write(out io.Writer, older, newer string, terms stream.Terms, lines []TableLine) error {
	var text []byte
	return html.WriteOverview(out, older, newer, terms, lines, func(index int) (_ []byte, err error) {
		text, err = r.file.Read(text[:0], r.sections[index])
		return text, err
	})
}
