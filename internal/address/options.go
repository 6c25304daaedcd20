package address

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rowdrift/rowdrift/internal/display"
)

// FileOptions say how to read a text file. What they leave open is detected. Package rowdrift documents each.
type FileOptions struct {
	Delimiter, Encoding string
	Null                *string
	NoHeader            bool
	SkipRows            *int
	DateOrder           string
	DecimalComma        *bool

	MoreNulls              []string
	HeaderRows, SkipFooter *int
	RepeatedHeaders        string
	RepeatedNames          bool
	Quote, Escape, Comment string
	SkipSpaces             *bool
	ShortRows              bool
}

// The values of RepeatedHeaders.
const (
	SkipRepeats = "skip"
	KeepRepeats = "keep"
)

// MaxHeaderRows is the limit on HeaderRows.
const MaxHeaderRows = 8

// Nulls returns all the markers of NULL.
func (o FileOptions) Nulls() []string {
	if o.Null == nil {
		return o.MoreNulls
	}
	return append([]string{*o.Null}, o.MoreNulls...)
}

// AddNull adds a marker of NULL.
func (o *FileOptions) AddNull(marker string) {
	if o.Null == nil {
		o.Null = &marker
		return
	}
	o.MoreNulls = append(o.MoreNulls, marker)
}

func (o FileOptions) check() error {
	switch {
	case o.SkipRows != nil && *o.SkipRows < 0:
		return errors.New("--skip-rows is negative; give the number of lines above the header")
	case o.SkipFooter != nil && *o.SkipFooter < 0:
		return errors.New("--skip-footer is negative; give the number of lines after the last row")
	case o.HeaderRows != nil && (*o.HeaderRows < 1 || *o.HeaderRows > MaxHeaderRows):
		return fmt.Errorf("--header-rows is not from 1 to %d; give the number of rows that the header takes, or pass --no-header", MaxHeaderRows)
	case o.RepeatedHeaders != "" && o.RepeatedHeaders != SkipRepeats && o.RepeatedHeaders != KeepRepeats:
		return fmt.Errorf("cannot use %q as --repeated-headers; give skip or keep", o.RepeatedHeaders)
	}
	return nil
}

var optionNames = []string{
	"format", "delimiter", "encoding", "null", "no-header", "skip-rows", "header-rows", "skip-footer", "repeated-headers", "repeated-names",
	"quote", "escape", "comment", "skip-spaces", "short-rows", "date-order", "decimal-comma", "saved-results", "version", "snapshot", "timestamp",
	"partition-by",
}

var formats = []string{"csv", "tsv", "json", "jsonl", "ndjson", "parquet", "xlsx", Delta, Iceberg}

func (f *File) set(name, value string) (err error) {
	switch name {
	case "format":
		f.Format = strings.ToLower(value)
		f.HasFormat = true
		if !slices.Contains(formats, f.Format) {
			return fmt.Errorf("unknown format %q in the address; %s", value, display.Suggest(value, formats))
		}
	case "version", "snapshot", "timestamp":
		return f.Snapshot.Set(name, value)
	case "partition-by":
		f.PartitionBy = strings.Split(value, ",")
	case "delimiter":
		f.Delimiter = value
	case "encoding":
		f.Encoding = value
	case "null":
		f.AddNull(value)
	case "no-header":
		f.NoHeader, err = parseSwitch(value)
	case "skip-rows":
		f.SkipRows, err = parseCount(value)
	case "header-rows":
		f.HeaderRows, err = parseCount(value)
	case "skip-footer":
		f.SkipFooter, err = parseCount(value)
	case "repeated-headers":
		f.RepeatedHeaders = value
	case "repeated-names":
		f.RepeatedNames, err = parseSwitch(value)
	case "quote":
		f.Quote = value
	case "escape":
		f.Escape = value
	case "comment":
		f.Comment = value
	case "skip-spaces":
		f.SkipSpaces = new(bool)
		*f.SkipSpaces, err = parseSwitch(value)
	case "short-rows":
		f.ShortRows, err = parseSwitch(value)
	case "date-order":
		f.DateOrder = value
	case "decimal-comma":
		f.DecimalComma = new(bool)
		*f.DecimalComma, err = parseSwitch(value)
	case "saved-results":
		f.SavedResults, err = parseSwitch(value)
	default:
		return fmt.Errorf("unknown option %q in the address; %s", name, display.Suggest(name, optionNames))
	}
	if err != nil {
		return fmt.Errorf("cannot use %q for %s in the address; give it a value as for the flag --%[2]s", value, name)
	}
	return nil
}

func parseCount(value string) (*int, error) {
	count, err := strconv.Atoi(value)
	return &count, err
}

func parseSwitch(value string) (bool, error) {
	if value == "" {
		return true, nil
	}
	return strconv.ParseBool(value)
}
