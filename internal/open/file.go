package open

import (
	"context"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/format/csv"
	"github.com/rowdrift/rowdrift/internal/format/json"
	"github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/internal/format/textfile"
	"github.com/rowdrift/rowdrift/internal/format/xlsx"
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

// openFile reads a file as its name says, or else as its content does.
func (r Request) openFile(ctx context.Context, info source.Info, at address.File) (source.Table, error) {
	chosen := formats[at.Format]
	if at.Part != "" {
		info.Name += "#" + at.Part
	}
	notify := func(note string) { r.Notify(info.Name + ": " + note) }
	withoutFlags, _ := address.ParseFile(r.Address, address.FileOptions{}) // it has been parsed
	options := textfile.Options{Path: at.Path, Reader: r.Reader, Encoding: at.Encoding, SharesEncoding: withoutFlags.Encoding == "", IsTarget: r.isTarget}
	options.Binary = func(head []byte) bool {
		if chosen == unknown && parquet.Recognise(head) {
			chosen = parquetFile
		} else if chosen == unknown && xlsx.Recognise(head) {
			chosen = workbook
		}
		return chosen == parquetFile || chosen == workbook
	}
	file, err := textfile.Open(ctx, options)
	if err != nil {
		return nil, info.ErrorAt(0, err)
	}
	if chosen == unknown {
		chosen, err = recogniseText(ctx, file)
	}
	if err == nil && at.Part != "" && chosen != workbook {
		err = fmt.Errorf("the file is no workbook and holds only one table; leave out #%s", at.Part)
	}
	if err == nil && r.sniffing != nil && (chosen == jsonRows || chosen == delimited) {
		if isRead, err := r.sniff(ctx, info, file); isRead {
			return nil, err
		}
		if r.changes {
			at, err = r.asChangeFile()
		}
	}
	if err != nil {
		_ = file.Close()
		return nil, info.ErrorAt(0, err)
	}
	switch chosen {
	case jsonRows:
		if r.changes {
			return r.readJSONChanges(ctx, info, file)
		}
		return opened(json.Read(ctx, info, file, r.Limits, notify))
	case parquetFile:
		return opened(parquet.Read(ctx, info, file, r.Limits, len(r.Key) == 0))
	case workbook:
		sheet := xlsx.Options{
			Sheet: at.Part, NoHeader: at.NoHeader, SkipRows: at.SkipRows, SavedResults: at.SavedResults,
			Key: r.Key, Limits: r.Limits, Notify: notify,
		}
		if at.Null != nil {
			sheet.Null = *at.Null
		}
		return opened(xlsx.Read(ctx, info, file, sheet))
	}
	dialect := csv.Options{Delimiter: at.Delimiter, Null: at.Null, NoHeader: at.NoHeader, SkipRows: at.SkipRows, Key: r.Key, Notify: notify}
	if at.Format == "tsv" || at.Format == "tab" {
		dialect.Likely = '\t'
	}
	return opened(csv.Read(ctx, info, file, dialect))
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
