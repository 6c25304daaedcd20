// Package open turns an address into a table, by choosing its reader.
package open

import (
	"context"
	"io"
	"os"
	"slices"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/format/memory"
	"github.com/rowdrift/rowdrift/internal/private"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/target/lake"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// Request names a table and says how to read it.
type Request struct {
	Address string
	// Reader, if set, is read in place of the file at Address.
	Reader io.Reader
	// Memory, if set, is the table, and Address only its name.
	Memory *memory.Table
	// Label, if set, is what messages call a file.
	Label string
	// Side is the table's part in the run, such as "old" or "target".
	Side  string
	Files address.FileOptions
	// Where filters a table in a database.
	Where string
	// Session, if set, reads that table, and stays open.
	Session engine.Session
	// Key names the columns that the table is expected to have.
	Key []string
	// Columns and Ignore are as in a comparison. What they leave out may have a type that cannot be read.
	Columns, Ignore []string
	// IsOnlyListed is set if the rows are not compared, so that no hints are drawn from the first ones.
	IsOnlyListed bool
	// Private, if set, keeps a reader from spilling readable rows. Only Source also applies the rules.
	Private *private.Rules
	Notify  func(string)
	// Limits are those of the whole run, of which a reader takes a share.
	Limits spill.Limits
	// Lake, if set, keeps a Delta table that is a target between the passes of a run.
	Lake *lake.Kept
	// Wait bounds the waits for its server and for locks.
	Wait wait.Limit

	// remote is set by withRemote, and for a file of a folder in a bucket.
	remote *remoteFiles
}

// Table opens a table, which must be closed.
func Table(ctx context.Context, request Request) (source.Table, error) {
	if request.Memory == nil && address.HasAsOf(request.Address) {
		return pastTable(ctx, request)
	}
	if request.InDatabase() {
		return databaseTable(ctx, request)
	}
	if request.inCatalog() {
		return withMarks(catalogTable(ctx, request))
	}
	if request.Memory != nil {
		return withMarks(request.openMemory())
	}
	request, err := request.withRemote(ctx)
	if err != nil {
		return nil, err
	}
	if selection, found := request.selection(); found {
		return withMarks(privateFolderTable(ctx, request, selection))
	}
	if request.namesMetadata() {
		return withMarks(metadataTable(ctx, request, ""))
	}
	return fileTable(ctx, request, false)
}

func (r Request) choice() source.Choice {
	return source.Choice{Key: r.Key, Columns: r.Columns, Ignore: slices.Concat(r.Ignore, r.Private.Excluded())}
}

// withMarks sets the Mark of a newly opened table's columns from its first rows.
func withMarks(t source.Table, err error) (source.Table, error) {
	if err != nil {
		return nil, err
	}
	info := t.Info()
	for index, mark := range info.MarksIn(info.Sample) {
		info.Columns[index].Mark = mark
	}
	return t, nil
}

func (r Request) openMemory() (source.Table, error) {
	info := source.Info{Name: r.Address, Side: r.Side}
	var err error
	if info.Style, err = (address.File{FileOptions: r.Files}).Style(); err != nil {
		return nil, info.ErrorAt(0, err)
	}
	return r.Memory.Open(info, r.Files.Nulls())
}

// CanBeReadAgain reports whether opening the table a second time gives it whole.
func (r Request) CanBeReadAgain() bool {
	if r.InDatabase() || r.isRemote() {
		return true
	}
	if r.Reader != nil || r.Memory != nil {
		return false
	}
	if _, found := r.selection(); found || r.inCatalog() {
		return true
	}
	file, _ := address.ParseFile(r.Address, r.Files)
	info, err := os.Stat(file.Path)
	return err == nil && info.Mode().IsRegular() && file.Path != address.Stdin
}

// ReadsStdin reports whether the request is for standard input.
func (r Request) ReadsStdin() bool {
	file, _ := address.ParseFile(r.Address, r.Files)
	return r.Reader == nil && r.Memory == nil && file.Path == address.Stdin
}
