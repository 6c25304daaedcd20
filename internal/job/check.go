package job

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/diff"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/open"
)

// OptionError is an error of [Spec.Check] that one option is at fault for.
//
// Where two options conflict, Option is one that the Spec sets: "--track needs history" is about
// track, and not about the missing scd. The message repeats no unchecked value of any other
// option, so a job file that must hide a value has only this option to consider.
type OptionError struct {
	// Option is the long name of the flag, without dashes.
	Option string
	// Entry is set if the fault is in the options of one table of a schema.
	Entry *Entry
	Err   error
}

func (e *OptionError) Error() string { return e.Err.Error() }
func (e *OptionError) Unwrap() error { return e.Err }

// about attributes err to an option. It returns nil for nil.
func about(option string, err error) error {
	if err == nil {
		return nil
	}
	return &OptionError{Option: option, Err: err}
}

func optionErrorf(option, format string, values ...any) error {
	return about(option, fmt.Errorf(format, values...))
}

// Check fails for options that are wrong whatever the tables hold, and opens no table.
// The error is an [*OptionError] unless the addresses are at fault.
func (s Spec) Check() error {
	return cmp.Or(
		s.checkOutputPaths(),
		s.checkService(),
		s.checkOutput(),
		s.checkAsOfAddresses(),
		s.checkDiffDDL(),
		s.checkAllTables(),
		s.checkChoice(),
		s.checkScope(),
		s.Resources.check(),
		s.checkWriting(),
		s.checkSyncDDL(),
		s.checkStrategy(),
		s.checkRecheck(),
		s.checkDuplicates(),
		s.checkMaxChanges(),
		about("tolerance", s.Rules.Check()),
		s.checkPrivate(),
		s.checkFiles(),
		s.checkFeed(),
		s.checkEntries(),
	)
}

func (s Spec) checkService() error {
	logFormat := cmp.Or(s.LogFormat, "text")
	if logFormat != "text" && logFormat != "json" {
		return optionErrorf("log-format", "unknown --log-format %q; give text or json", logFormat)
	}
	if s.Every == 0 {
		const needsEvery = "--metrics and --log-format are for a sync that keeps running; add --every, as in --every 10s"
		switch {
		case s.Metrics != "":
			return optionErrorf("metrics", needsEvery)
		case logFormat != "text":
			return optionErrorf("log-format", needsEvery)
		}
		return nil
	}
	if s.Metrics != "" {
		if _, _, err := net.SplitHostPort(s.Metrics); err != nil {
			return optionErrorf("metrics", "--metrics takes a host and a port; give an address such as localhost:9187")
		}
	}
	switch {
	case s.Output.FormatName() != "text":
		return optionErrorf("format", "--every writes a log and no report; leave out --format, and pass --log-format json")
	case !s.Target.AsOf.IsZero():
		return optionErrorf("as-of", "--as-of would give every pass the same time; leave it out, or leave out --every")
	case s.From.Reader != nil || s.From.request().ReadsStdin():
		return optionErrorf("every", "--every reads the source again and again, which a stream does not allow; name a file or a table")
	}
	return nil
}

func (s Spec) checkOutput() error {
	if s.AllTables && s.Output.Table != "" {
		return optionErrorf("table", "--table names one table in a script or a feed; to choose among those of a schema, pass --tables")
	}
	format := s.Output.FormatName()
	switch s.Command {
	case CommandDiff, CommandRebuild, CommandRead:
		return s.Output.check()
	case CommandShow, CommandHistoryShow, CommandHistoryCheck:
		return s.checkReading()
	case CommandStatus, CommandList:
		if format != "text" && format != "json" && format != "jsonl" {
			return optionErrorf("format", "%s cannot write --format %q; give text, json or jsonl", s.Command, format)
		}
	default:
		if format != "text" && format != "stats" {
			return optionErrorf("format", "%s cannot write --format %q; give text or stats", s.Command, format)
		}
	}
	return nil
}

// checkAllTables refuses, in a run over a schema, the options that describe one table.
func (s Spec) checkAllTables() error {
	if !s.AllTables {
		return nil
	}
	if s.Command == CommandDiff {
		if err := s.checkSchemaReport(); err != nil {
			return err
		}
	}
	if err := cmp.Or(s.checkSchemaAddresses(), s.checkWorkbookRun()); err != nil {
		return err
	}
	switch {
	case len(s.Target.Track) > 0:
		return optionErrorf("track", "--track is for one table; give it under tables in a job file, or in one run on that table by itself, which the target remembers")
	case len(s.Target.Previous) > 0:
		return optionErrorf("previous", "--previous is for one table; give it under tables in a job file, or in one run on that table by itself")
	case len(s.Target.OverwriteAll) > 0:
		return optionErrorf("overwrite-all", "--overwrite-all is for one table; give it under tables in a job file, or in one run on that table by itself")
	case len(s.Rules.Key) > 0 && !s.readsWorkbook():
		return optionErrorf("key", "--key is for one table, and with * each has its own; leave it out. A table without a primary key takes one run by itself with -k, which sync remembers, or a key under tables in a job file")
	case len(s.Rules.Columns) > 0:
		return optionErrorf("columns", "--columns is for one table; with *, leave columns out with --ignore")
	case len(s.Rules.Rename) > 0:
		return optionErrorf("rename", "--rename is for one table; give it under tables in a job file, or name that table in a run of its own")
	}
	return nil
}

func (s Spec) checkSchemaReport() error {
	const (
		oneTable  = "--%s is for one table; leave it out, or name that table in place of *"
		needsHTML = "--sort, --unchanged and --limit are about rows, which with * only a report shows; add -o report.html, or leave them out"
	)
	unfit, hasUnfit := s.Output.formatOtherThan("text", "stats", "html", "markdown")
	switch {
	case hasUnfit:
		option := "format"
		if unfit.Format == "" {
			option = "output"
		}
		return optionErrorf(option, "--format %s holds the rows of one table; with *, give text, stats, html or markdown, or list the tables as jobs for rowdrift run", unfit.FormatName())
	case s.Explain:
		return optionErrorf("explain", oneTable, "explain")
	case s.Output.OldValues:
		return optionErrorf("old-values", oneTable, "old-values")
	case s.Output.hasSections():
		return nil
	case s.Sort:
		return optionErrorf("sort", needsHTML)
	case s.Unchanged:
		return optionErrorf("unchanged", needsHTML)
	case s.Output.Limit != nil && *s.Output.Limit != 0:
		return optionErrorf("limit", needsHTML)
	}
	return nil
}

const nameTwoSchemas = "end both in #* or #schema.*, as in 'shop.db#*'"

var errNoSchemas = errors.New("neither side is every table; " + nameTwoSchemas)

func (s Spec) checkSchemaAddresses() error {
	// The library lets a program check its options before it has addresses.
	if s.From.Address == "" && s.To.Address == "" {
		return nil
	}
	fromSide, toSide := s.Command.Sides()
	if _, _, err := address.ParseDatabase(s.From.Address); err != nil {
		return fmt.Errorf("the %s side: %w", fromSide, err)
	}
	if _, _, err := address.ParseDatabase(s.To.Address); err != nil {
		return fmt.Errorf("the %s side: %w", toSide, err)
	}
	fromIsSchema := address.NamesEveryTable(s.From.Address)
	toIsSchema := address.NamesEveryTable(s.To.Address)
	switch {
	case fromIsSchema != toIsSchema:
		return errors.New("one side is every table and the other is not; " + nameTwoSchemas)
	case !fromIsSchema:
		return errNoSchemas
	}
	return nil
}

// checkScope fails for a --where or a --source that the command cannot use.
func (s Spec) checkScope() error {
	const noWhere = "%s takes no --where; name a query, as in URL#(select … where …)"
	switch s.Command {
	case CommandApply, CommandRebuild:
		if s.Where != "" {
			return optionErrorf("where", noWhere, s.Command)
		}
	case CommandCreate:
		if s.Where != "" {
			return optionErrorf("where", noWhere, "a subscription")
		}
	case CommandDetach, CommandStatus:
		if s.From.Address != "" && !s.From.request().InDatabase() {
			return optionErrorf("source", "--source must be the source's database, as in postgres://user:password@host/db")
		}
	}
	return nil
}

func (r Resources) check() error {
	switch {
	case r.Timeout != 0 && r.Timeout < minTimeout:
		return optionErrorf("timeout", "--timeout %s is too short to ask a server anything; give at least %s", r.Timeout, minTimeout)
	case r.Memory != 0 && r.Memory < minMemory:
		return optionErrorf("memory", "--memory of %d bytes is too little; give at least %dMB", r.Memory, minMemory>>20)
	case r.Workers < 0:
		return optionErrorf("jobs", "-j %d is negative; give a number of workers, or 0 for one on each core", r.Workers)
	case r.TempDir != "":
		if info, err := os.Stat(r.TempDir); err != nil || !info.IsDir() {
			return optionErrorf("temp-dir", "--temp-dir %s is not a directory; create it, or name another", r.TempDir)
		}
	}
	return nil
}

// checkWriting validates the options of the write path, whose packages know nothing of OptionError.
// It adds the options to an empty Spec one by one, each after those that it depends on. The
// first that makes the Spec invalid is at fault.
func (s Spec) checkWriting() error {
	wholeErr := checkWrite(s)
	if wholeErr == nil {
		return nil
	}
	partial := Spec{Command: s.Command, Recheck: s.Recheck}
	for _, step := range []struct {
		option string
		add    func()
	}{
		{"by", func() { partial.By = s.By }},
		{"overlap", func() { partial.Overlap = s.Overlap }},
		{"scd", func() { partial.Target.SCD = s.Target.SCD }},
		{"deletes", func() { partial.Target.Deletes = s.Target.Deletes }},
		{"track", func() { partial.Target.Track = s.Target.Track }},
		{"previous", func() { partial.Target.Previous = s.Target.Previous }},
		{"overwrite-all", func() { partial.Target.OverwriteAll = s.Target.OverwriteAll }},
		{"history-columns", func() { partial.Target.HistoryColumns = s.Target.HistoryColumns }},
		{"surrogate-key", func() { partial.Target.SurrogateKey = s.Target.SurrogateKey }},
		{"hash-column", func() { partial.Target.HashColumn = s.Target.HashColumn }},
		{"as-of", func() { partial.Target.AsOf = s.Target.AsOf }},
		{"as-of", func() { partial.Target.AsOfColumn = s.Target.AsOfColumn }},
		{"backfill", func() { partial.Target.Backfill = s.Target.Backfill }},
		{"open-end", func() { partial.Target.OpenEnd = s.Target.OpenEnd }},
		{"max-deletes", func() { partial.MaxDeletes = s.MaxDeletes }},
		{"moved", func() { partial.Moved = s.Moved }},
		{"copied", func() { partial.Copied = s.Copied }},
	} {
		step.add()
		if err := checkWrite(partial); err != nil {
			return about(step.option, err)
		}
	}
	return wholeErr
}

func (s Spec) checkStrategy() error {
	if s.Command != CommandDiff {
		return nil
	}
	return cmp.Or(
		about("strategy", diff.Options{Strategy: s.Strategy}.Check()),
		about("compare", diff.Options{Strategy: s.Strategy, Compare: s.Compare}.Check()),
	)
}

func (s Spec) checkFiles() error {
	return cmp.Or(
		about("skip-rows", open.CheckFiles(Files{SkipRows: s.Files.SkipRows})),
		about("date-order", open.CheckFiles(Files{DateOrder: s.Files.DateOrder})),
		about("delimiter", open.CheckFiles(Files{Delimiter: s.Files.Delimiter})),
		about("header-rows", open.CheckFiles(Files{HeaderRows: s.Files.HeaderRows})),
		about("skip-footer", open.CheckFiles(Files{SkipFooter: s.Files.SkipFooter})),
		about("repeated-headers", open.CheckFiles(Files{RepeatedHeaders: s.Files.RepeatedHeaders})),
		about("quote", open.CheckFiles(Files{Quote: s.Files.Quote})),
		about("escape", open.CheckFiles(Files{Escape: s.Files.Escape})),
		about("comment", open.CheckFiles(Files{Comment: s.Files.Comment})),
		about("encoding", open.CheckFiles(Files{Encoding: s.Files.Encoding})),
	)
}

func (s Spec) checkFeed() error {
	if s.Feed.Format != "" && !slices.Contains(feed.Formats, s.Feed.Format) {
		return optionErrorf("feed", "unknown --feed %q; %s", s.Feed.Format, display.Suggest(s.Feed.Format, feed.Formats))
	}
	if s.Feed.RejectsPath != "" && slices.Contains(s.Output.Files(), filepath.Clean(s.Feed.RejectsPath)) {
		return optionErrorf("rejects", "-o and --rejects name the same file; give each its own")
	}
	placeholder := feed.Options{Placeholder: s.Feed.UnavailableValue}
	encodings := feed.Options{Encodings: s.Feed.Encodings}
	return cmp.Or(about("unavailable-value", placeholder.Validate()), about("feed-encoding", encodings.Validate()))
}
