package job

import (
	"context"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/diff"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/format/folder"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/stream"
)

// skipSharedFiles keeps two versions of a Delta or an Iceberg table from reading the files that both have, unless
// those files could bear on the changes.
func (c *Changes) skipSharedFiles(tables [2]source.Table, spec Spec) (folder.Shared, error) {
	newer, isVersion := tables[equality.New].(folder.Version)
	rules := spec.Rules
	isAuto := spec.Strategy == "" || spec.Strategy == "auto"
	// Under --rename a row need not equal itself. Under --type any row may decide how the others' dates are read.
	rowsEqualThemselves := len(rules.Rename) == 0 && len(rules.Types) == 0
	needsAllRows := spec.Unchanged || spec.Recheck > 0 || rules.Duplicates == equality.PairDuplicates
	if !isVersion || !isAuto || !rowsEqualThemselves || needsAllRows {
		return folder.Shared{}, nil
	}
	return newer.SkipShared(c.ctx, tables[equality.Old])
}

// withSharedFiles counts the rows of the files that were skipped as unchanged.
func withSharedFiles(choice diff.Choice, shared folder.Shared) diff.Choice {
	if shared.Files == 0 {
		return choice
	}
	choice.Stream = withUnchanged(choice.Stream, func() int64 { return shared.Rows })
	choice.Stream.Strategy = "files"
	choice.Reason = fmt.Sprintf("both are versions of one %s table, and the files that they share are not read: %d of %d", shared.Format, shared.Files, shared.Of)
	return choice
}

// withUnchanged counts further rows as unchanged, once the stream has run.
func withUnchanged(s stream.Stream, count func() int64) stream.Stream {
	run := s.Run
	s.Run = func(ctx context.Context, sink stream.Sink) error {
		if err := run(ctx, sink); err != nil {
			return err
		}
		return sink.Consume(&stream.Batch{Omitted: count()})
	}
	return s
}
