package open

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/format/delta"
	"github.com/rowdrift/rowdrift/internal/format/folder"
	"github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/storage"
)

var (
	errNoDelta      = errors.New("version, timestamp and format=delta are for a Delta table, and this is no folder with a _delta_log; check the path, or leave them out")
	errFolderTarget = errors.New("a folder of files or a pattern can be read, but cannot be a target; " +
		"name a table in a database, as in warehouse.db#customers, one file, or a Delta table, as in 'lake/customers?format=delta'")
)

// selectionAt returns the files of a folder or a glob. A file that exists under the literal name wins.
func selectionAt(name string) (_ folder.Selection, found bool) {
	slashed := filepath.ToSlash(name)
	info, err := os.Stat(name)
	switch {
	case name == address.Stdin:
	case err == nil:
		return folder.Selection{Store: storage.Local{}, Root: path.Clean(slashed)}, info.IsDir()
	case folder.IsGlob(name):
		return folder.Glob(storage.Local{}, slashed).Settle(context.Background()), true
	}
	return folder.Selection{}, false
}

// selection returns the files that the request names, unless it is for one file or none.
func (r Request) selection() (_ folder.Selection, found bool) {
	if r.remote != nil && r.remote.selection != nil {
		return *r.remote.selection, true
	}
	if r.Reader != nil || r.Memory != nil || r.InDatabase() || r.inCatalog() || r.isRemote() {
		return folder.Selection{}, false
	}
	at, _ := address.ParseFile(r.Address, r.Files)
	return selectionAt(at.Path)
}

// Holds reports whether the request is for a folder or a glob that has a file, or would once the file is written.
func (r Request) Holds(file string) bool {
	r.Address, _, _ = address.CutAsOf(r.Address)
	if r.isRemote() {
		return r.holdsInBucket(file)
	}
	selection, found := r.selection()
	if !found || address.IsRemote(file) {
		return false
	}
	root := address.File{Path: filepath.FromSlash(selection.Root)}.Location()
	inFolder := filepath.Join(address.File{Path: filepath.Dir(file)}.Location(), filepath.Base(file))
	return slices.ContainsFunc([]string{inFolder, address.File{Path: file}.Location()}, func(full string) bool {
		relative, err := filepath.Rel(root, full)
		return err == nil && selection.Holds(filepath.ToSlash(relative))
	})
}

// checkFileTarget refuses the address of a target that is more than one file.
func checkFileTarget(at address.File) error {
	// A file that is yet to be made may have brackets in its name.
	selection, found := selectionAt(at.Path)
	if at.NamesDelta() || found && (selection.Pattern == "" || strings.Contains(selection.Pattern, "*")) {
		return errFolderTarget
	}
	return nil
}

// privateFolderTable is folderTable, whose messages hide a private value that is in the name of a folder.
func privateFolderTable(ctx context.Context, request Request, selection folder.Selection) (source.Table, error) {
	notify := request.Notify
	request.Notify = func(note string) { notify(request.Private.HideInPaths(note)) }
	t, err := folderTable(ctx, request, selection)
	return t, request.Private.HideInError(err)
}

// folderTable opens a folder, a glob or a Delta table.
func folderTable(ctx context.Context, request Request, selection folder.Selection) (source.Table, error) {
	at, info, err := request.describeFile()
	if err != nil {
		return nil, err
	}
	request.Limits.Encrypts = request.Limits.Encrypts || request.Private != nil
	isDelta := selection.Pattern == "" && delta.IsTable(ctx, selection.Store, selection.Root)
	// The extension of a folder says nothing of its files.
	if !at.HasFormat {
		at.Format = ""
	}
	switch {
	case isDelta && at.Part != "":
		return nil, info.ErrorAt(0, fmt.Errorf("a Delta table is only one table; leave out #%s", at.Part))
	case isDelta && (at.Format == "" || at.Format == address.Delta):
		options := delta.Options{Snapshot: at.Snapshot, Limits: request.Limits, Sample: request.needsSample()}
		return opened(delta.Read(ctx, info, selection.Store, selection.Root, options))
	}
	metadata, err := metadataIn(ctx, selection, at)
	switch {
	case err != nil:
		return nil, info.ErrorAt(0, err)
	case metadata != "":
		return metadataTable(ctx, request, metadata)
	case at.NamesDelta() && !isDelta:
		return nil, info.ErrorAt(0, errNoDelta)
	}
	files := &folderFiles{request: request, at: at, info: info, store: selection.Store}
	notify := func(note string) { request.Notify(info.Name + ": " + note) }
	return folder.Read(ctx, info, selection, folder.Options{Check: files.checkNames, Open: files.open, Limits: request.Limits, Notify: notify})
}

// folderFiles opens the files of a folder, each with the options of the folder's address.
type folderFiles struct {
	request Request
	at      address.File
	info    source.Info
	store   storage.Store

	mutex sync.Mutex
	// noted has the notes so far, since a file may be opened twice.
	noted []string
}

// checkNames refuses a stray file among those whose names tell their format. Read by its content, it might pass for CSV.
func (f *folderFiles) checkNames(names []string) error {
	isKnown := func(name string) bool { return formats[address.Extension(name)] != unknown }
	known := slices.IndexFunc(names, isKnown)
	stray := slices.IndexFunc(names, func(name string) bool { return !isKnown(name) })
	if f.at.Format != "" || known < 0 || stray < 0 {
		return nil
	}
	return fmt.Errorf("%s is not named as a table, as %s is; leave it out with a pattern, as in 'FOLDER/**/*%s', or read all files with ?format=%s",
		names[stray], names[known], path.Ext(names[known]), address.Extension(names[known]))
}

func (f *folderFiles) notify(note string) {
	const most = 10
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if len(f.noted) > most || slices.Contains(f.noted, note) {
		return
	}
	f.noted = append(f.noted, note)
	if len(f.noted) > most {
		note = f.info.Name + ": further notes on its files are left out"
	}
	f.request.Notify(note)
}

var formatNames = map[format]string{delimited: "CSV", jsonRows: "JSON", parquetFile: "Parquet"}

func (f *folderFiles) open(ctx context.Context, object folder.File) (file folder.Opened, err error) {
	request := f.request
	request.Notify = f.notify
	// Readers find the header by the key's names.
	request.Key = slices.DeleteFunc(slices.Clone(request.Key), func(name string) bool { return source.FindName(name, object.Partitions) >= 0 })
	info := f.info
	info.Name = f.store.URL(object.Name)
	at := f.at
	at.Path = object.Path
	at.Format = cmp.Or(at.Format, address.Extension(object.Name))
	parquetOptions := parquet.Options{Limits: request.Limits, Pool: object.Pool, Sample: object.NeedsSample && f.request.needsSample()}
	if at.Part == "" && isReadByRanges(ctx, f.store, object.Object, at.Format) {
		file = folder.Opened{Format: formatNames[parquetFile], KeepsOpen: true, HasOwnBlocks: true}
		file.Table, err = opened(parquet.ReadObject(ctx, info, f.store, object.Object, parquetOptions))
		return file, err
	}
	request.remote = nil
	if object.Path == "" {
		request.remote = &remoteFiles{store: f.store, object: object.Object}
	}
	input, err := openDescribed(ctx, request, at, info, false)
	if err != nil {
		return file, err
	}
	file.Format = formatNames[input.format]
	file.KeepsOpen = input.format != delimited && object.Path != "" && !input.content.IsCompressed()
	switch input.format {
	case workbook:
		return file, input.fail(errors.New("a workbook cannot be one of several files of a table; name it alone, or save it as CSV"))
	case parquetFile:
		file.HasOwnBlocks = true
		file.Table, err = opened(parquet.ReadWith(ctx, info, input.content, parquetOptions))
		return file, err
	case jsonRows:
		// Each open file keeps a share of this memory for its last rows.
		input.request.Limits.Memory /= folder.MostKeptOpen / 8
		// Spark writes an empty file for a task without rows.
		if object.Size == 0 {
			input.request.Notify = func(string) {}
		}
	}
	file.Table, err = input.readTable(ctx)
	return file, err
}
