package open

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/format/csv"
	"github.com/rowdrift/rowdrift/internal/format/extent"
	"github.com/rowdrift/rowdrift/internal/format/json"
	"github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/internal/format/textfile"
	"github.com/rowdrift/rowdrift/internal/format/xlsx"
	"github.com/rowdrift/rowdrift/internal/machine"
	"github.com/rowdrift/rowdrift/internal/pipeline"
	"github.com/rowdrift/rowdrift/internal/source"
)

type format uint8

const (
	unknown format = iota
	delimited
	jsonRows
	parquetFile
	workbook
)

var formats = map[string]format{
	"csv": delimited, "tsv": delimited, "tab": delimited,
	"json": jsonRows, "jsonl": jsonRows, "ndjson": jsonRows,
	"parquet": parquetFile, "xlsx": workbook, "xlsm": workbook,
}

// inputFile is a file whose format is known, and of which nothing has been consumed.
// Reading it as a table or a feed takes over the duty to close it.
type inputFile struct {
	request  Request
	at       address.File
	info     source.Info
	format   format
	content  *textfile.File
	isTarget bool
}

// fileTable opens a file as a table. isTarget is set if the run is going to replace the file.
func fileTable(ctx context.Context, request Request, isTarget bool) (source.Table, error) {
	if at, info, err := request.describeFile(); err == nil && request.isNullDevice(at) {
		info.Layout = source.TypedLayout(0)
		info.Layout.NullIsEmpty = true
		return source.NewProduced(&info, source.NoRows), nil
	}
	if at, info, err := request.describeFile(); err == nil && request.readsByRanges(ctx, at) {
		request.Limits.Encrypts = request.Limits.Encrypts || request.Private != nil
		options := parquet.Options{Limits: request.Limits, Sample: request.needsSample()}
		return withMarks(opened(parquet.ReadObject(ctx, info, request.remote.store, request.remote.object, options)))
	}
	f, err := openFile(ctx, request, isTarget)
	if err != nil {
		return nil, err
	}
	return withMarks(f.readTable(ctx))
}

// isNullDevice reports whether a file stands for a table that does not exist, as git passes it on any system. Such a
// table has no rows, and takes the columns of the other.
func (r Request) isNullDevice(at address.File) bool {
	return r.Reader == nil && (at.Path == "/dev/null" || machine.SameName(at.Path, os.DevNull))
}

// describeFile parses the address of a file.
func (r Request) describeFile() (address.File, source.Info, error) {
	if r.inCatalog() {
		return address.File{}, source.Info{}, r.refuseIceberg()
	}
	at, err := address.ParseFile(r.Address, r.Files)
	info := source.Info{Name: cmp.Or(r.Label, at.Path), Side: r.Side, IsFile: true, Choice: r.choice()}
	if r.ReadsStdin() {
		info.Name = "standard input"
	} else if r.Reader == nil {
		info.Location = at.Location()
	}
	if err == nil {
		info.Style, err = at.Style()
	}
	if err != nil {
		return at, info, info.ErrorAt(0, err)
	}
	if at.Part != "" {
		info.Name += "#" + at.Part
	}
	return at, info, nil
}

// openFile opens a file, and finds its format by its name or else by its content.
func openFile(ctx context.Context, request Request, isTarget bool) (*inputFile, error) {
	request, err := request.withRemote(ctx)
	if err != nil {
		return nil, err
	}
	at, info, err := request.describeFile()
	if err != nil {
		return nil, err
	}
	if request.namesMetadata() {
		return nil, request.refuseIceberg()
	}
	if at.NamesIceberg() {
		return nil, info.ErrorAt(0, errNoIceberg)
	}
	if request.remote != nil && request.remote.selection != nil {
		return nil, info.ErrorAt(0, errNotOneFile)
	}
	if at.NamesDelta() {
		return nil, info.ErrorAt(0, errNoDelta)
	}
	return openDescribed(ctx, request, at, info, isTarget)
}

// openDescribed is openFile for an address that has been parsed.
func openDescribed(ctx context.Context, request Request, at address.File, info source.Info, isTarget bool) (_ *inputFile, err error) {
	request.Limits.Encrypts = request.Limits.Encrypts || request.Private != nil
	f := &inputFile{request: request, at: at, info: info, format: formats[at.Format], isTarget: isTarget}
	withoutFlags, _ := address.ParseFile(request.Address, address.FileOptions{}) // it has been parsed
	options := textfile.Options{
		Path: at.Path, Reader: request.Reader, Encoding: at.Encoding,
		SharesEncoding: withoutFlags.Encoding == "", IsTarget: isTarget, Binary: f.recogniseBinary,
	}
	if request.ReadsStdin() {
		options.Reader = os.Stdin
	}
	if request.remote != nil {
		options.Store = request.remote.store
		options.Object = request.remote.object
	}
	if f.content, err = textfile.Open(ctx, options); err != nil {
		return nil, info.ErrorAt(0, err)
	}
	if entry := f.content.Entry(); entry != "" && f.format == unknown {
		f.at.Format = address.Extension(entry)
		f.format = formats[f.at.Format]
	}
	if isTarget && f.content.Entry() != "" {
		return nil, f.fail(errors.New("a zip archive cannot be a target; unpack it, and name the file"))
	}
	if f.format == unknown {
		if f.format, err = recogniseText(ctx, f.content); err != nil {
			return nil, f.fail(err)
		}
	}
	if at.Part != "" && f.format != workbook && f.format != jsonRows {
		return nil, f.fail(fmt.Errorf("the file is neither a workbook nor JSON, and holds only one table; leave out #%s", at.Part))
	}
	return f, nil
}

// recogniseBinary reports whether the file has a binary format. It sets the format if the name did not tell it.
func (f *inputFile) recogniseBinary(head []byte) bool {
	switch {
	case f.format != unknown:
	case parquet.Recognise(head):
		f.format = parquetFile
	case xlsx.Recognise(head):
		f.format = workbook
	}
	return f.isBinary()
}

func (f *inputFile) isBinary() bool { return f.format == parquetFile || f.format == workbook }

// fail closes the file, and adds its name to an error.
func (f *inputFile) fail(err error) error {
	_ = f.content.Close()
	return f.info.ErrorAt(0, err)
}

func (f *inputFile) notify(note string) { f.request.Notify(f.info.Name + ": " + note) }

func (f *inputFile) readTable(ctx context.Context) (source.Table, error) {
	at := f.at
	key := f.request.Key
	limits := f.request.Limits
	grid := extent.Options{Files: at.FileOptions, Key: key, IsTarget: f.isTarget, Notify: f.notify}
	switch f.format {
	case jsonRows:
		isLines := at.Format == "jsonl" || at.Format == "ndjson"
		return opened(json.Read(ctx, f.info, f.content, json.Options{Path: at.Part, IsLines: isLines, Key: key, Limits: limits, Notify: f.notify}))
	case parquetFile:
		return opened(parquet.Read(ctx, f.info, f.content, limits, f.request.needsSample()))
	case workbook:
		if at.Part == "*" {
			return nil, f.fail(errors.New("* stands for every sheet, which needs a diff or a sync with * on both sides; do that, or name one sheet"))
		}
		return opened(xlsx.Read(ctx, f.info, f.content, xlsx.Options{Options: grid, Sheet: at.Part, SavedResults: at.SavedResults, Limits: limits}))
	}
	dialect := csv.Options{Options: grid}
	if at.Format == "tsv" || at.Format == "tab" {
		dialect.Likely = '\t'
	}
	return opened(csv.Read(ctx, f.info, f.content, dialect))
}

func recogniseText(ctx context.Context, file *textfile.File) (format, error) {
	const headSize = 4 << 10
	found := delimited
	err := pipeline.Guard(func() error {
		head, _, err := file.Peek(ctx, headSize)
		if json.Recognise(head) {
			found = jsonRows
		}
		return err
	})
	return found, err
}

// opened keeps a nil pointer from passing for a table.
func opened[T source.Table](t T, err error) (source.Table, error) {
	if err != nil {
		return nil, err
	}
	return t, nil
}
