package option

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/job"
)

func ofShow(s *job.Spec) []Option {
	own := []Option{
		Names("columns", &s.Rules.Columns, "show only these `columns`, in this order"),
		Names("ignore", &s.Rules.Ignore, "leave out these `columns`"),
		rowFilter(s),
		Names("key", &s.Rules.Key, "the `columns` that identify a row, which help to read a file's header and a history with ?as-of").withShort("k"),
	}
	limit := fmt.Sprintf("write at most this `number` of rows, 0 for all (default: %d in text, else all)", job.DefaultTextLimit)
	return slices.Concat(own, readingOutput(s, "", limit), files(s), resources(s))
}

func ofHistoryShow(s *job.Spec) []Option {
	own := []Option{
		Names("columns", &s.Rules.Columns, "compare only these `columns` from version to version"),
		Names("ignore", &s.Rules.Ignore, "do not compare these `columns`"),
		plain("period", &s.History.Period, "count the changes by this `unit`: "+strings.Join(job.Periods, ", ")+" (default: the shortest that gives at most 100)").withChoices(job.Periods),
	}
	const limit = "write at most this `number` of a key's changes (default: all)"
	return slices.Concat(versions(s), own, readingOutput(s, "; for a key also columns and cells", limit), files(s), resources(s))
}

func ofHistoryCheck(s *job.Spec) []Option {
	limit := fmt.Sprintf("write at most this `number` of faults, 0 for all (default: %d in text, else all)", job.DefaultTextLimit)
	return slices.Concat(versions(s), readingOutput(s, "", limit), files(s), resources(s))
}

// versions are the options that say how to read a history.
func versions(s *job.Spec) []Option {
	h := &s.History
	addColumn := func(part, name string) error { return setHistoryColumn(&h.Columns, part, name) }
	inclusiveEnds := single("inclusive-ends", &h.InclusiveEnds, optional(parseBool), "a version still holds at its end, as with 2026-01-31 before 2026-02-01 (default: detected)")
	inclusiveEnds.IsSwitch = true
	return []Option{
		Names("key", &s.Rules.Key, "the `columns` that all versions of a row share (default: the stored key)").withShort("k"),
		settings("history-columns", addColumn, "the `names` in the history: from=a,to=b,current=c,version=d (default: the stored ones, rowdrift's or dbt's)"),
		single("open-end", &h.OpenEnd, parseTime, "an end at this `time` or later is none (default: the stored one, else 2099-01-01)"),
		inclusiveEnds,
		rowFilter(s),
	}
}

func rowFilter(s *job.Spec) Option {
	return plain("where", &s.Where, "in a database, read only the rows that meet this SQL `condition`")
}

func readingOutput(s *job.Spec, moreFormats, limitUsage string) []Option {
	out := &s.Output
	formats := s.ReadingFormats()
	return []Option{
		plain("output", &out.Path, "write to this `file`, whole or not at all; its extension picks the format").withShort("o"),
		plain("format", &out.Format, "the output's `format`: "+strings.Join(formats, ", ")+moreFormats+" (default: text)").withShort("f").withChoices(formats),
		single("limit", &out.Limit, optional(parseInt[int64]), limitUsage),
	}
}

// OfGitDiff returns the options of git-diff. A repository's attributes can set each, so none names a file or a resource.
func OfGitDiff(s *job.Spec) []Option {
	duplicates, _ := Find(ofDiff(s), "duplicates")
	own := []Option{
		duplicates,
		toggle("sort", &s.Sort, "order the changes by key"),
		single("limit", &s.Output.Limit, optional(parseInt[int64]), "show at most this `number` of rows of each file (default: all)"),
	}
	return slices.Concat(columns(s, "that of git's attributes or configuration, else whole rows", "old=new"), equality(s), own, files(s))
}
