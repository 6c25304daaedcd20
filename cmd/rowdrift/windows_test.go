//go:build windows

package main

import (
	"bufio"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Windows lacks two programs that the scripts use.
func init() {
	programs["cat"] = asProgram(cat)
	programs["sqlite3"] = asProgram(sqlite3)
}

func asProgram(run func(args []string) error) func() {
	return func() {
		if err := run(os.Args[1:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
}

func cat(paths []string) error {
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		fmt.Print(string(content))
	}
	return nil
}

// sqlite3 runs the SQL of its second argument or of standard input, and prints the rows of the last statement.
func sqlite3(args []string) error {
	flags := flag.NewFlagSet("sqlite3", flag.ExitOnError)
	isCSV := flags.Bool("csv", false, "separate cells by commas")
	hasHeader := flags.Bool("header", false, "print the columns' names")
	_ = flags.Parse(args) // it exits on an error
	separator := "|"
	if *isCSV {
		separator = ","
	}
	statements := flags.Arg(1)
	if statements == "" {
		input, err := io.ReadAll(os.Stdin)
		if err != nil {
			return err
		}
		statements = string(input)
	}
	db, err := sql.Open("sqlite", flags.Arg(0))
	if err != nil {
		return err
	}
	rows, err := db.Query(statements)
	if err != nil {
		return err
	}
	return errors.Join(printRows(rows, separator, *hasHeader), rows.Close(), db.Close())
}

func printRows(rows *sql.Rows, separator string, hasHeader bool) error {
	columns, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	var names []string
	var cells []any
	for _, column := range columns {
		names = append(names, column.Name())
		cells = append(cells, &shownCell{isDate: column.DatabaseTypeName() == "DATE"})
	}
	if hasHeader {
		fmt.Println(strings.Join(names, separator))
	}
	for rows.Next() {
		if err := rows.Scan(cells...); err != nil {
			return err
		}
		var texts []string
		for _, cell := range cells {
			texts = append(texts, cell.(*shownCell).text)
		}
		fmt.Println(strings.Join(texts, separator))
	}
	return rows.Err()
}

type shownCell struct {
	text   string
	isDate bool
}

// Scan undoes the driver's parsing of dates and timestamps.
func (c *shownCell) Scan(value any) error {
	switch value := value.(type) {
	case nil:
		c.text = ""
	case time.Time:
		c.text = value.Format("2006-01-02 15:04:05.999999")
		if c.isDate {
			c.text = value.Format(time.DateOnly)
		}
	default:
		c.text = fmt.Sprint(value)
	}
	return nil
}

// inFolder returns a command in a new folder that has a.csv, whose many rows b.csv lacks.
func inFolder(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "rowdrift", args...)
	cmd.Dir = t.TempDir()
	var rows strings.Builder
	for id := range 100_000 {
		fmt.Fprintf(&rows, "%d,%s\n", id, strings.Repeat("x", 100))
	}
	for name, content := range map[string]string{"a.csv": rows.String(), "b.csv": ""} {
		if err := os.WriteFile(filepath.Join(cmd.Dir, name), []byte("id,v\n"+content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return cmd
}

// startUntilOutput returns once the command has written a line, with the rest unread.
func startUntilOutput(t *testing.T, cmd *exec.Cmd) io.Closer {
	t.Helper()
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		_, err = bufio.NewReader(output).ReadString('\n')
	}
	if err != nil {
		t.Fatal(err)
	}
	return output
}

func TestAClosedPipeEndsARunQuietly(t *testing.T) {
	cmd := inFolder(t, "diff", "a.csv", "b.csv", "-k", "id", "--format", "csv")
	var messages strings.Builder
	cmd.Stderr = &messages
	_ = startUntilOutput(t, cmd).Close()
	_ = cmd.Wait()
	if code := cmd.ProcessState.ExitCode(); code != 141 || messages.Len() > 0 {
		t.Errorf("exit code %d, with %q", code, messages.String())
	}
}

func TestAKilledRunLeavesNoTemporaryFile(t *testing.T) {
	temporary := t.TempDir()
	cmd := inFolder(t, "diff", "-", "b.csv", "-k", "id", "--format", "csv", "--memory", "32MB", "--temp-dir", temporary)
	content, _ := os.ReadFile(filepath.Join(cmd.Dir, "a.csv"))
	cmd.Stdin = strings.NewReader(string(content))
	startUntilOutput(t, cmd)
	if files, _ := os.ReadDir(temporary); len(files) == 0 {
		t.Error("nothing was spilled")
	}
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	if files, _ := os.ReadDir(temporary); len(files) > 0 {
		t.Errorf("left %v behind", files)
	}
}

func TestAFileThatIsOpenElsewhereIsKept(t *testing.T) {
	for _, args := range [][]string{{"sync", "a.csv", "b.csv", "-k", "id"}, {"diff", "a.csv", "a.csv", "-k", "id", "-o", "b.csv"}} {
		cmd := inFolder(t, args...)
		held, err := os.Open(filepath.Join(cmd.Dir, "b.csv"))
		if err != nil {
			t.Fatal(err)
		}
		messages, _ := cmd.CombinedOutput()
		_ = held.Close()
		content, _ := os.ReadFile(held.Name())
		files, _ := os.ReadDir(cmd.Dir)
		if !strings.Contains(string(messages), "another program has it open") || string(content) != "id,v\n" || len(files) != 2 {
			t.Errorf("%s said %q, and left %v, with %d bytes in b.csv", args[0], messages, files, len(content))
		}
	}
}
