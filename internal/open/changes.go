package open

import (
	"context"
	"errors"
	"slices"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/format/changefile"
	"github.com/rowdrift/rowdrift/internal/format/json"
	"github.com/rowdrift/rowdrift/internal/format/textfile"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
)

// asChangeFile gives a file the conventions of change files, whatever the flags say.
func (r Request) asChangeFile() (address.File, error) {
	r.Files.Null = new("")
	r.Files.Delimiter = ""
	r.Files.SkipRows = new(0)
	r.Files.NoHeader = false
	return address.ParseFile(r.Address, r.Files)
}

func (r Request) readJSONChanges(ctx context.Context, info source.Info, file *textfile.File) (source.Table, error) {
	defer file.Close()
	flat := changefile.Flatten(ctx, file)
	rows, err := textfile.Open(ctx, textfile.Options{Reader: flat, Encoding: "utf-8"})
	var t source.Table
	if err == nil {
		t, err = opened(json.Read(ctx, info, rows, r.Limits, func(string) {}))
	}
	if err != nil && ctx.Err() == nil && flat.Err != nil {
		info.Unit = "line"
		return nil, info.ErrorAt(flat.Line, flat.Err)
	}
	if err != nil {
		return nil, err
	}
	// Its lines are no longer those of the file.
	t.Info().Unit = ""
	t.Info().Key = flat.Key
	for i, column := range t.Info().Columns {
		if name, isData := changefile.Unescape(column.Name); isData && flat.After != nil && !slices.Contains(flat.After, name) {
			t.Info().Columns[i].Name = ""
		}
	}
	return t, nil
}

// Source opens the source of a sync. One that is itself a target keeps its stored key and kinds.
func Source(ctx context.Context, request Request) (source.Table, error) {
	t, err := Table(ctx, request)
	if kept, ok := t.(*engine.Table); ok && kept.Name.Name != "" {
		stored, err := state.Load(ctx, kept.Session, kept.Name)
		if err != nil {
			return nil, errors.Join(kept.Info().ErrorAt(0, err), t.Close())
		}
		if stored != nil {
			kept.Info().CopyOf = stored.Origin
		}
		if stored != nil && stored.SCD != 2 {
			stored.Describe(kept)
		}
	}
	return t, err
}
