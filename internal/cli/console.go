package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/term"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/machine"
)

// console owns standard error, where notes and errors share a line with the progress bar.
type console struct {
	sync.Mutex
	file  *os.File
	quiet bool
	// job, if set, is named before each message.
	job string
	// stats is that of a jobRun.
	stats *bytes.Buffer
	// barShown is set while the bar is on the screen. barEnded is set once results are, which it must not overwrite.
	barShown, barEnded bool
}

func newConsole(file *os.File) *console { return &console{file: file} }

func (c *console) forJob(name string) *console { return &console{file: c.file, job: name} }

// announce says that a job starts.
func (c *console) announce(command string) {
	if !c.quiet {
		c.print("job", "1", command)
	}
}

// terminalWidth returns 0 for a file that is not a terminal.
func terminalWidth(file *os.File) int {
	if !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	width, _, _ := term.GetSize(int(file.Fd()))
	return cmp.Or(max(width, 0), 80)
}

// takesControls reports whether a file is a terminal that understands escape sequences.
func takesControls(file *os.File) bool {
	return terminalWidth(file) > 0 && os.Getenv("TERM") != "dumb" && machine.EnableControls(file)
}

func wantsColor(file *os.File) bool { return takesControls(file) && os.Getenv("NO_COLOR") == "" }

func (c *console) note(text string) {
	if !c.quiet {
		c.print("hint:", "33", text)
	}
}

// fail gives each of several errors a line. Any other line end in an error is a user's text, and is escaped.
func (c *console) fail(err error) {
	joined, hasParts := err.(interface{ Unwrap() []error })
	if !hasParts || errors.Join(joined.Unwrap()...).Error() != err.Error() {
		c.print("rowdrift:", "1;31", err.Error())
		return
	}
	for _, part := range joined.Unwrap() {
		c.fail(part)
	}
}

func (c *console) print(label, color, text string) {
	c.Lock()
	defer c.Unlock()
	c.eraseBar()
	if wantsColor(c.file) {
		label = "\x1b[" + color + "m" + label + "\x1b[0m"
	}
	if c.job != "" {
		text = c.job + ": " + text
	}
	_, _ = fmt.Fprintln(c.file, label, display.Escape(text))
}
