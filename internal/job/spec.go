// Package job runs what a user asks for. A command line, a job file and a library call each
// fill a [Spec]; [Spec.Check] validates it, and one function for each command runs it.
package job

import (
	"io"
	"iter"
	"time"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/follow"
	"github.com/rowdrift/rowdrift/internal/format/memory"
	"github.com/rowdrift/rowdrift/internal/migrate"
	"github.com/rowdrift/rowdrift/table"
)

// Command says what a Spec asks for, and so which of its fields count.
type Command string

// The commands, under their names on the command line.
const (
	CommandDiff    Command = "diff"
	CommandSync    Command = "sync"
	CommandApply   Command = "apply"
	CommandRebuild Command = "rebuild"
	CommandStatus  Command = "status"
	CommandDetach  Command = "detach"

	// These only read one table.
	CommandShow         Command = "show"
	CommandHistoryShow  Command = "history show"
	CommandHistoryCheck Command = "history check"

	// These act on subscriptions.
	CommandCreate Command = "create"
	CommandExtend Command = "extend"
	CommandRead   Command = "read"
	CommandPurge  Command = "purge"
	CommandList   Command = "list"
	CommandDrop   Command = "drop"
)

// Sides returns what messages and job files call the two tables of a diff or a sync.
func (c Command) Sides() (from, to string) {
	if c == CommandDiff {
		return "old", "new"
	}
	return "source", "target"
}

// Spec holds the tables and the options of one run. A zero field means the default.
// Package rowdrift documents each option under the same name.
//
// A Spec is passed by value, and a run never changes its maps and slices. So a run over a
// schema derives a Spec for each table from the one that it was given.
type Spec struct {
	Command Command
	// From and To are the command's tables, in the order in which it takes them:
	//
	//	diff          old      new
	//	sync, detach  source   target
	//	apply         changes  target
	//	rebuild       feed     base
	//	status        -        target
	//	subscription  source   -
	//	show, history table    -
	From, To Table
	// AllTables is set for a diff or a sync of two schemas.
	AllTables bool
	// isOfSchema is set for one table of a run with AllTables.
	isOfSchema bool
	// Choice says which tables such a run takes, and Entries give some their own options.
	Choice  Choice
	Entries []Entry

	// Rules and Where say what a change is.
	Rules   Rules
	Where   string
	Private Private
	Files   Files
	Feed    Feed

	// DDL has a diff compare the tables' definitions too, and a sync carry them over.
	DDL bool

	// Strategy and Compare say how a diff finds its changes.
	Strategy, Compare string
	// Recheck is how long a diff or a sync reads the differing keys again.
	Recheck time.Duration
	// Explain asks the command line to print how, in place of the changes.
	Explain bool
	// Unchanged, Sort and Net say which changes are output, and in what order.
	Unchanged, Sort, Net bool
	Output               Output
	// MaxChanges is how many rows may differ in a diff that passes, as in 500 or 1%.
	MaxChanges string

	// By, Overlap and Reconcile say how a sync finds its changes.
	By, Overlap string
	Reconcile   bool
	// Every is the interval of a sync that keeps running.
	Every time.Duration
	// LogFormat and Metrics say how the command line reports the passes of such a sync.
	LogFormat, Metrics string

	Target Target
	// History says how the history commands read a table of versions.
	History History

	// MaxDeletes, Whole and Force set the guards against a run that looks like a mistake.
	MaxDeletes   string
	Whole, Force bool
	// Moved and Copied say why a target is not where its replication slot was made.
	Moved, Copied bool
	DryRun        bool

	OracleSubscription string
	Subscription       Subscription

	// SkipsSums is set for a diff whose reports have no use for sums.
	SkipsSums bool

	Resources Resources
	// Notify, if set, gets hints. Calls never overlap.
	Notify func(note string)
	// Observe, if set, is told how a sync by log stands.
	Observe func(follow.Report)

	// migration is set while a sync with DDL runs.
	migration *migrate.Migration
	// specOfTable is set in a diff with *. It finds the options of a table that a foreign key refers to.
	specOfTable func(name string) (Spec, bool)
}

// SetTables sets the addresses of a diff or a sync, and AllTables if either ends in a *.
func (s *Spec) SetTables(from, to string) {
	s.From = Table{Address: from}
	s.To = Table{Address: to}
	s.AllTables = address.NamesEveryTable(from) || address.NamesEveryTable(to)
}

// Table names a table. If Reader or Memory is set, it holds the rows, and Address is only a name.
type Table struct {
	Address string
	Reader  io.Reader
	Memory  *memory.Table
	// Label, if set, is what reports and messages call a file.
	Label string
}

// Records is a table of text in memory, whose first record names the columns.
func Records(name string, records [][]string) Table {
	return Table{Address: name, Memory: memory.Records(records)}
}

// Rows is a table of typed values that a program produces.
func Rows(name string, schema table.Schema, rows iter.Seq2[table.Row, error]) Table {
	return Table{Address: name, Memory: &memory.Table{Schema: schema, Rows: rows}}
}

// isSupplied reports whether the rows come from the calling program.
func (t Table) isSupplied() bool { return t.Reader != nil || t.Memory != nil }

// Rules say when two rows are equal.
type Rules = equality.Options

// Files says how to read text files.
type Files = address.FileOptions

// Target says how a target keeps changes.
type Target struct {
	SCD                    int
	Track                  []string
	Previous, OverwriteAll []string
	HistoryColumns         HistoryColumns
	SurrogateKey           string
	OpenEnd, AsOf          time.Time
	// AsOfColumn is the NAME of --as-of column:NAME.
	AsOfColumn        string
	Backfill          bool
	Deletes           string
	HashColumn        string
	AddColumns, Reset bool
}

// HistoryColumns name the columns of an SCD 2 table.
type HistoryColumns struct{ From, To, Current, Version string }

// Feed says how to read a feed.
type Feed struct {
	Format, Table    string
	Encodings        map[string]string
	UnavailableValue string
	// Rejects takes the records that cannot be used. The command line opens RejectsPath for it.
	Rejects     io.Writer
	RejectsPath string
}

// Subscription holds the options that only the subscription commands have.
type Subscription struct {
	// State is the path of the SQLite file that holds the subscriptions.
	State, Name      string
	KeepSource, Peek bool
	Through          string
}
