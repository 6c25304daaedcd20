package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/job"
	"github.com/rowdrift/rowdrift/internal/job/option"
	"github.com/rowdrift/rowdrift/internal/machine"
)

func newGitDiff(messages *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "git-diff PATH OLD-FILE OLD-HEX OLD-MODE NEW-FILE NEW-HEX NEW-MODE",
		Short: "Show the changed rows of tables in git diff",
		Long: `Serve as git's external diff driver. git supplies the arguments.

A flag can also be an attribute, as rowdrift-key=id, or be in git's configuration, as
rowdrift.key or, for the files that match a pattern, rowdrift.PATTERN.key.

A file that cannot be compared as a table gets the reason and a diff of its lines.
Exits 0 also then, and when the tables differ, since git stops at any other code.`,
		Example: `  git config diff.rowdrift.command 'rowdrift git-diff'
  echo '*.csv diff=rowdrift' >> .gitattributes
  echo 'customers.csv rowdrift-key=id' >> .gitattributes
  git diff`,
		// git puts no -- before its arguments, and a path may start with a dash.
		DisableFlagParsing: true,
	}
	spec := &job.Spec{Command: job.CommandDiff}
	options := option.OfGitDiff(spec)
	cmd.Flags().SortFlags = false
	addFlags(cmd, cmd.Flags(), options...)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		flags, pair := cutGitArguments(args)
		if err := cmd.Flags().Parse(flags); err != nil {
			return cmd.FlagErrorFunc()(cmd, err)
		}
		rest := cmd.Flags().Args()
		switch {
		case cmd.Flags().Changed("help"):
			return cmd.Help()
		case pair == nil && len(rest) == 1:
			return printLine("* Unmerged path " + rest[0])
		case pair == nil || len(rest) > 0:
			return errors.New("git-diff takes its arguments from git; set it up as rowdrift git-diff --help shows, or run rowdrift diff OLD NEW")
		}
		// Whoever closes the pager has seen enough, which git must not take for a failure.
		signal.Ignore(syscall.SIGPIPE)
		configure := func() error { return applyGitSettings(cmd.Context(), pair, options, cmd.Flags().Changed) }
		err := pair.show(cmd.Context(), messages, spec, configure)
		if machine.IsClosedPipe(err) {
			return nil
		}
		return err
	}
	return cmd
}

// gitFile is one side of a change, as git describes it.
type gitFile struct {
	// path is the name in the repository, and file where the content is: mostly a temporary file.
	path, file string
	// hash and mode are "." for a file that does not exist. A hash of zeros is unknown.
	hash, mode string
}

// gitPair is a change of one file.
type gitPair struct {
	older, newer gitFile
	// header has git's lines about a rename or a copy.
	header string
}

// cutGitArguments splits off the arguments that git appends to its command: seven, then the new path if that is
// another, and then a header if there is one. The pair is nil if they are not there.
func cutGitArguments(args []string) (flags []string, pair *gitPair) {
	const usual, most = 7, 9
	hashAndMode := regexp.MustCompile(`^(\. \.|[0-9a-f]{40,} [0-7]{6})$`)
	for count := usual; count <= min(most, len(args)); count++ {
		own := args[len(args)-count:]
		if !hashAndMode.MatchString(own[2]+" "+own[3]) || !hashAndMode.MatchString(own[5]+" "+own[6]) {
			continue
		}
		pair = &gitPair{
			older: gitFile{path: own[0], file: own[1], hash: own[2], mode: own[3]},
			newer: gitFile{path: own[0], file: own[4], hash: own[5], mode: own[6]},
		}
		if count > usual {
			pair.newer.path = own[usual]
		}
		if count == most {
			pair.header = own[most-1]
		}
		return args[:len(args)-count], pair
	}
	return args, nil
}

func (f gitFile) exists() bool { return f.mode != "." }

// holdsData is false for a symbolic link and a submodule.
func (f gitFile) holdsData() bool { return !f.exists() || strings.HasPrefix(f.mode, "100") }

func (f gitFile) label(prefix string) string {
	if !f.exists() {
		return "/dev/null"
	}
	return prefix + f.path
}

// localPath is the file under a name that cannot pass for standard input, a flag or a URL.
func (f gitFile) localPath() string {
	if filepath.IsAbs(f.file) || !f.exists() {
		return f.file
	}
	return "./" + f.file
}

// table relies on git, which ends the name of a temporary file in that of the original, and so in its extension.
func (f gitFile) table(prefix string) job.Table {
	if !f.exists() {
		return job.Table{Address: os.DevNull, Label: f.label(prefix)}
	}
	return job.Table{Address: f.localPath(), Label: f.label(prefix)}
}

// heading is as git's own.
func (p *gitPair) heading() string {
	heading := display.Escape("diff --rowdrift a/"+p.older.path+" b/"+p.newer.path) + "\n"
	switch {
	case !p.older.exists():
		heading += "new file mode " + p.newer.mode + "\n"
	case !p.newer.exists():
		heading += "deleted file mode " + p.older.mode + "\n"
	case p.older.mode != p.newer.mode:
		heading += "old mode " + p.older.mode + "\nnew mode " + p.newer.mode + "\n"
	}
	return heading + escapeLines(p.header)
}

func (p *gitPair) hasSameContent() bool {
	return p.older.hash == p.newer.hash && strings.Trim(p.older.hash, "0") != ""
}

// show writes the change of the file. configure completes the Spec.
func (p *gitPair) show(ctx context.Context, messages *console, spec *job.Spec, configure func() error) error {
	out := standardOutput(messages, true)
	if _, err := io.WriteString(out, p.heading()); err != nil || p.hasSameContent() {
		return err
	}
	if !p.older.holdsData() || !p.newer.holdsData() {
		return p.showLines(ctx, out)
	}
	err := configure()
	if err == nil {
		err = p.showRows(ctx, messages, *spec, out)
	}
	if err == nil || ctx.Err() != nil || machine.IsClosedPipe(err) {
		return err
	}
	// The reason is part of the diff, so that nobody who reads only that misses it.
	if _, err := fmt.Fprintf(out, "Not compared as a table: %s\n", display.Escape(err.Error())); err != nil {
		return err
	}
	return p.showLines(ctx, out)
}

func (p *gitPair) showRows(ctx context.Context, messages *console, spec job.Spec, out io.Writer) error {
	spec.From = p.older.table("a/")
	spec.To = p.newer.table("b/")
	if spec.Output.Limit == nil {
		spec.Output.Limit = new(int64(0))
	}
	spec.Output.Width = terminalWidth(os.Stdout)
	spec.Output.Color = gitWantsColor(ctx)
	if err := prepare(&spec, messages); err != nil {
		return err
	}
	if !p.older.exists() || !p.newer.exists() {
		// No hint would change which rows came or went, and sums would only repeat them.
		spec.Notify = nil
		spec.SkipsSums = true
	}
	changes, err := job.Diff(ctx, spec)
	if err != nil {
		return err
	}
	defer changes.Close()
	if spec.Notify != nil && len(changes.Schema().Key) == 0 {
		messages.note("in git, -k COLUMNS is the attribute rowdrift-key=COLUMNS, in .gitattributes")
	}
	if err := changes.Write(out, spec.Output); err != nil {
		return err
	}
	_, err = io.WriteString(out, "\n")
	return err
}
