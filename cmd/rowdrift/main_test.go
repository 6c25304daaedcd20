package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var programs = map[string]func(){"rowdrift": main}

func TestMain(m *testing.M) { testscript.Main(m, programs) }

func TestScripts(t *testing.T) {
	fixtures := binaryFixtures(t)
	commands := map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "write": write, "iceberg": iceberg, "deltars": deltars}
	bucketCommands(t, commands)
	testscript.Run(t, testscript.Params{
		Dir:           "testdata/script",
		UpdateScripts: os.Getenv("UPDATE_SCRIPTS") != "",
		Setup: func(env *testscript.Env) error {
			// The race detector otherwise sleeps for a second at each exit.
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Values[skipKey{}] = env.T().Skip
			env.Values[deltaRSKey{}] = &deltaRS{}
			return errors.Join(writeFixtures(env.WorkDir, fixtures), os.CopyFS(filepath.Join(env.WorkDir, "v1"), os.DirFS("testdata/v1")))
		},
		Cmds: commands,
	})
}

// exits CODE PROGRAM ARGS... runs a program that must end with that code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// write FILE TEXT makes a file from text with Go's escapes.
func write(ts *testscript.TestScript, _ bool, args []string) {
	content, err := strconv.Unquote(`"` + args[1] + `"`)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(content), 0o600))
}

// skipIfShort keeps a test out of "make check" that needs large inputs, or a process for each of many cases.
func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out the tests that take seconds")
	}
}
