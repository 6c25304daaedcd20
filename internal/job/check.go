package job

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/rowdrift/rowdrift/internal/diff"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/output"
)

// Check fails for options that are wrong whatever the tables hold. It opens nothing.
func (s Spec) Check() error {
	if s.AllTables {
		if err := s.checkAllTables(); err != nil {
			return err
		}
	}
	if s.Where != "" && s.Command != CommandDiff && s.Command != CommandSync {
		call := string(s.Command)
		if s.Command == CommandSubscription {
			call = "a subscription"
		}
		return errors.New(call + " takes no --where; name a query, as in URL#(select … where …)")
	}
	if err := s.Resources.check(); err != nil {
		return err
	}
	if s.Command == CommandSync || s.Command == CommandApply {
		if err := checkWrite(s); err != nil {
			return err
		}
	}
	if s.Every != 0 && !s.Target.AsOf.IsZero() {
		return errors.New("--as-of would give every pass the same time; leave it out, or leave out --every")
	}
	if s.Every != 0 && (s.From.Reader != nil || s.From.request().ReadsStdin()) {
		return errors.New("--every reads the source again and again, which a stream does not allow; name a file or a table")
	}
	if s.Command == CommandDetach && s.From.Address != "" && !s.From.request().InDatabase() {
		return errors.New("--source must be the source's database, as in postgres://user:password@host/db")
	}
	return cmp.Or(diff.Options{Strategy: s.Strategy, Compare: s.Compare}.Check(), s.Rules.Check(), open.CheckFiles(s.Files))
}

func (s Spec) checkAllTables() error {
	switch {
	case s.Command == CommandDiff && s.Output.Format != "html" && (s.Sort || s.Unchanged || s.Output.Limit != 0):
		return errors.New("--sort, --unchanged and --limit are about rows, which with * only a report shows; add -o report.html, or leave them out")
	case len(s.Target.Track) > 0:
		return errors.New("--track is for one table; give it in one run on that table by itself, and the target remembers it")
	case s.By == "log":
		return errors.New("--by log reads the whole log for each table, so it cannot go with *; use --by rowversion, or list the tables as jobs for rowdrift run")
	case len(s.Rules.Key) > 0:
		return errors.New("--key is for one table, and with * each has its own; leave it out. A table without a primary key takes one run by itself with -k, which sync remembers")
	case len(s.Rules.Columns) > 0:
		return errors.New("--columns is for one table; with *, leave columns out with --ignore")
	case len(s.Rules.Rename) > 0:
		return errors.New("--rename is for one table; name that table in a run of its own")
	}
	return output.Options{Format: "html", Limit: s.Output.Limit}.Check()
}

func (r Resources) check() error {
	switch {
	case r.Timeout != 0 && r.Timeout < minTimeout:
		return fmt.Errorf("--timeout %s is too short to ask a server anything; give at least %s", r.Timeout, minTimeout)
	case r.Memory != 0 && r.Memory < minMemory:
		return fmt.Errorf("--memory of %d bytes is too little; give at least %dMB", r.Memory, minMemory>>20)
	case r.Workers < 0:
		return fmt.Errorf("-j %d is negative; give a number of workers, or 0 for one on each core", r.Workers)
	case r.TempDir != "":
		if info, err := os.Stat(r.TempDir); err != nil || !info.IsDir() {
			return fmt.Errorf("--temp-dir %s is not a directory; create it, or name another", r.TempDir)
		}
	}
	return nil
}
