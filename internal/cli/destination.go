package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/atomicfile"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/machine"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/storage"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// destination is where a result goes.
type destination struct {
	name string
	// flag is the one that names the file, for messages.
	flag   string
	writer io.Writer
	// file is set for one on a disk, and upload for one in a bucket.
	file   *atomicfile.File
	upload storage.Upload
}

func standardOutput(messages *console, escaped bool) *destination {
	d := &destination{name: "standard output", flag: "-o", writer: messages.results()}
	if d.writer == os.Stdout && terminalWidth(os.Stdout) > 0 {
		d.writer = &terminalWriter{console: messages, escaped: escaped}
	}
	return d
}

func createOutput(ctx context.Context, path, flag string, inputs []string, timeout time.Duration) (*destination, error) {
	d := &destination{name: path, flag: flag}
	for _, input := range inputs {
		if isFileOf(input, path) {
			return nil, d.explain(errors.New("it is one of the tables being read"))
		}
	}
	if slices.ContainsFunc(inputs, func(input string) bool { return open.Request{Address: input}.Holds(path) }) {
		return nil, d.explain(errors.New("it lies among the files of a table being read"))
	}
	if address.IsBucket(path) {
		upload, err := open.CreateObject(ctx, open.Request{Address: path, Wait: wait.Limit{Timeout: timeout}})
		if err != nil {
			return nil, d.explain(err)
		}
		d.upload = upload
		d.writer = upload
		return d, nil
	}
	file, err := atomicfile.Create(path)
	if err != nil {
		return nil, d.explain(err)
	}
	d.file = file
	d.writer = file
	return d, nil
}

// isFileOf reports whether a table is in the regular file at path.
func isFileOf(table, path string) bool {
	table, _, _ = address.CutAsOf(table)
	file, _ := address.ParseFile(table, address.FileOptions{})
	if database, found, _ := address.ParseDatabase(table); found {
		file.Path = database.Path
	}
	if address.IsRemote(path) {
		output, _ := address.ParseFile(path, address.FileOptions{})
		// Some stores take a//b for a/b.
		return filepath.Clean(file.Path) == filepath.Clean(output.Path)
	}
	input, inputErr := os.Stat(file.Path)
	output, outputErr := os.Stat(path)
	return inputErr == nil && outputErr == nil && output.Mode().IsRegular() && os.SameFile(input, output)
}

// isSamePlace reports whether two paths lead to one regular file, which need not exist yet.
func isSamePlace(a, b string) bool {
	if isFileOf(a, b) {
		return true
	}
	aDir, aErr := os.Stat(filepath.Dir(a))
	bDir, bErr := os.Stat(filepath.Dir(b))
	return aErr == nil && bErr == nil && os.SameFile(aDir, bDir) && machine.SameName(filepath.Base(a), filepath.Base(b))
}

func (d *destination) isTerminal() bool {
	if d.file == nil {
		return d.upload == nil && terminalWidth(os.Stdout) > 0
	}
	return terminalWidth(d.file.OS) > 0
}

func (d *destination) Write(p []byte) (int, error) {
	n, err := d.writer.Write(p)
	return n, d.explain(err)
}

func (d *destination) finish() error {
	if d.file == nil {
		return nil
	}
	return d.explain(d.file.Finish())
}

func (d *destination) commit() error {
	if d.upload != nil {
		return d.explain(d.upload.Commit())
	}
	if d.file == nil {
		return nil
	}
	return d.explain(d.file.Commit())
}

func (d *destination) discard() {
	if d.upload != nil {
		d.upload.Discard()
	}
	if d.file != nil {
		d.file.Discard()
	}
}

func (d *destination) explain(err error) error {
	if err == nil {
		return nil
	}
	if storage.HasRemedy(err) {
		return fmt.Errorf("cannot write %s: %w", d.name, err)
	}
	return fmt.Errorf("cannot write %s: %w; check the path and the free space there, or name another file with %s", d.name, display.WithoutPath(err), d.flag)
}

// terminalWriter writes results to a terminal. It takes the bar away first, and
// keeps control characters in the data from acting on the terminal.
type terminalWriter struct {
	console *console
	// escaped is set when the format has seen to that itself.
	escaped bool
}

func (w *terminalWriter) Write(p []byte) (int, error) {
	w.console.Lock()
	w.console.eraseBar()
	w.console.barEnded = true
	w.console.Unlock()
	if w.escaped {
		return os.Stdout.Write(p)
	}
	_, err := os.Stdout.WriteString(escapeLines(string(p)))
	return len(p), err
}

// escapeLines escapes every control character but the line feed.
func escapeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = display.Escape(line)
	}
	return strings.Join(lines, "\n")
}
