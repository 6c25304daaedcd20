package main

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

//go:embed testdata/deltars.py
var deltaRSProgram string

// deltaRS is the Python of one script, which has delta-rs. It starts with the first command, since that takes a while.
type deltaRS struct {
	requests *json.Encoder
	answers  *json.Decoder
	stderr   bytes.Buffer
}

type deltaRSKey struct{}

// deltars CODE runs Python, or a file of it, with the names of testdata/deltars.py and those that earlier commands have set.
func deltars(ts *testscript.TestScript, _ bool, args []string) {
	python := ts.Value(deltaRSKey{}).(*deltaRS)
	if python.requests == nil {
		python.start(ts)
	}
	code := strings.Join(args, " ")
	if strings.HasSuffix(code, ".py") {
		code = ts.ReadFile(code)
	}
	var answer struct{ Output, Failure string }
	ts.Check(python.requests.Encode(code))
	if err := python.answers.Decode(&answer); err != nil {
		ts.Fatalf("Python has ended: %v", err)
	}
	_, _ = fmt.Fprint(ts.Stdout(), answer.Output)
	if answer.Failure != "" {
		ts.Fatalf("%s", answer.Failure)
	}
}

func (python *deltaRS) start(ts *testscript.TestScript) {
	skip := ts.Value(skipKey{}).(func(...any))
	if testing.Short() {
		skip("-short leaves out the scripts that need delta-rs")
	}
	program, err := exec.LookPath(cmp.Or(os.Getenv("ROWDRIFT_TEST_DELTA_RS"), "python-delta-rs"))
	if err != nil && os.Getenv("CI") != "true" {
		skip(err)
	}
	ts.Check(err)
	cmd := exec.Command(program, "-c", deltaRSProgram)
	cmd.Dir = ts.MkAbs(".")
	// It is given only local folders, and none of the user's keys.
	cmd.Env = []string{"HOME=" + cmd.Dir, "TZ=UTC", "AWS_EC2_METADATA_DISABLED=true"}
	cmd.Stderr = &python.stderr
	requests, err := cmd.StdinPipe()
	ts.Check(err)
	answers, err := cmd.StdoutPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	ts.Defer(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		ts.Logf("%s", &python.stderr)
	})
	python.requests = json.NewEncoder(requests)
	python.answers = json.NewDecoder(answers)
}
