package output

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/output/html"
	"github.com/rowdrift/rowdrift/internal/output/parquet"
	"github.com/rowdrift/rowdrift/internal/output/sqlscript"
	"github.com/rowdrift/rowdrift/internal/output/xlsx"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

type format struct {
	name       string
	extensions []string
	newWriter  func(out io.Writer, shape *stream.Shape, options Options) (writer, error)
}

var formats = []format{
	{"text", []string{"", "txt"}, newText},
	{"csv", []string{"csv"}, newCSV},
	{"jsonl", []string{"jsonl", "ndjson"}, newJSONL},
	{"columns", nil, newColumns},
	{"cells", nil, newCells},
	{"stats", []string{"json"}, newStats},
	{"parquet", []string{"parquet"}, newParquet},
	{"debezium", nil, newDebezium},
	{"sql", []string{"sql"}, newSQL},
	{"html", []string{"html", "htm"}, newHTML},
	{"xlsx", []string{"xlsx"}, newXLSX},
	{"markdown", []string{"md", "markdown"}, newMarkdown},
}

// Formats returns the names of the formats.
func Formats() []string {
	names := make([]string, len(formats))
	for i, f := range formats {
		names[i] = f.name
	}
	return names
}

// ForExtension returns the format that a file's extension stands for.
func ForExtension(extension string) (name string, found bool) {
	i := slices.IndexFunc(formats, func(f format) bool { return slices.Contains(f.extensions, extension) })
	if i < 0 {
		return "", false
	}
	return formats[i].name, true
}

// IsBinary reports whether a format is unfit for a terminal.
func IsBinary(name string) bool { return name == "parquet" || name == "xlsx" }

// HasOnlyComparedCells reports whether a format has nothing of the columns that are not compared.
func HasOnlyComparedCells(name string) bool {
	return name == "stats" || name == "columns" || name == "cells"
}

// IsReport reports whether a format is for people. It then has the sums, and states the terms of the comparison.
func IsReport(name string) bool {
	return name == "text" || name == "html" || name == "xlsx" || name == "markdown"
}

func newParquet(out io.Writer, shape *stream.Shape, options Options) (writer, error) {
	file := parquet.New(shape, fieldNames(shape), options.TempDir)
	add := func(c *change.Change) error {
		if c.Op == table.Delete {
			return file.AddOld(table.Delete, c)
		}
		if c.Op == table.Update && options.OldValues {
			if err := file.AddOld(opOldValues, c); err != nil {
				return err
			}
		}
		return file.AddNew(c)
	}
	finish := func(ctx context.Context, _ stream.Outcome) error { return file.Write(ctx, out) }
	return writer{add: add, finish: finish, close: file.Close}, nil
}

func newSQL(out io.Writer, shape *stream.Shape, options Options) (writer, error) {
	dialect, err := options.dialect(&shape.Before)
	if err != nil {
		return writer{}, err
	}
	name, err := options.tableName(&shape.Before)
	if err != nil {
		return writer{}, err
	}
	if len(name) == 0 {
		return writer{}, fmt.Errorf("%s gives no name for the table to change; name it with --table", shape.Before.Name)
	}
	script, err := sqlscript.New(shape, sqlscript.Options{Dialect: dialect, Table: name, TempDir: options.TempDir, Notify: options.Notify})
	if err != nil {
		return writer{}, err
	}
	finish := func(ctx context.Context, outcome stream.Outcome) error {
		return script.Write(ctx, out, outcome.LeftOut)
	}
	return writer{add: script.Add, finish: finish, close: script.Close, reportsColumns: true}, nil
}

func newHTML(out io.Writer, shape *stream.Shape, _ Options) (writer, error) {
	section := html.NewSection(shape)
	return writer{add: section.Add, reportsLimit: true, reportsColumns: true, finish: func(_ context.Context, outcome stream.Outcome) error {
		section.Finish(outcome)
		return html.WritePage(out, shape.Before.Name+" → "+shape.After.Name, section)
	}}, nil
}

func newXLSX(out io.Writer, shape *stream.Shape, options Options) (writer, error) {
	book := xlsx.New(shape, options.TempDir, options.Notify)
	finish := func(ctx context.Context, outcome stream.Outcome) error { return book.Write(ctx, out, outcome) }
	return writer{add: book.Add, finish: finish, close: book.Close, reportsLimit: true, reportsColumns: true}, nil
}
