//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const services = `defaults: {key: id, every: 20ms, log-format: json, metrics: "127.0.0.1:0"}
jobs:
  - name: onward
    sync: {source: stage.db#*, target: dw.db#*}
  - name: inward
    sync: {source: a.csv, target: stage.db#a}
  - name: once
    sync: {source: a.csv, target: stage.db#first}
    every: []
    quiet: true
`

// The table that one job makes is new to the other, which is running by then.
func TestJobsKeepRunningTogether(t *testing.T) {
	dir := t.TempDir()
	writeRows(t, filepath.Join(dir, "a.csv"), 1, func(int) string { return "1,a" })
	if err := os.WriteFile(filepath.Join(dir, "jobs.yaml"), []byte(services), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "rowdrift", "run", "jobs.yaml", "-q")
	cmd.Dir = dir
	stderr, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	lines := bufio.NewScanner(stderr)
	url := ""
	await := func(inserted, updated int) {
		t.Helper()
		for lines.Scan() {
			var entry struct {
				Job, Target, URL  string
				Inserted, Updated int
			}
			if err := json.Unmarshal(lines.Bytes(), &entry); err != nil {
				t.Fatalf("%s: %v", lines.Text(), err)
			}
			if entry.URL != "" {
				url = entry.URL
			}
			if entry.Job == "onward" && entry.Target == "dw.db#a" && entry.Inserted == inserted && entry.Updated == updated {
				return
			}
		}
		t.Fatal("the run ended early")
	}
	await(1, 0)
	if err := os.Rename(writeRows(t, filepath.Join(dir, "next.csv"), 1, func(int) string { return "1,b" }), filepath.Join(dir, "a.csv")); err != nil {
		t.Fatal(err)
	}
	await(0, 1)

	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	page, _ := io.ReadAll(response.Body)
	_ = response.Body.Close()
	for _, target := range []string{"stage.db#a", "dw.db#a", "dw.db#first"} {
		if !strings.Contains(string(page), `rowdrift_rows_total{op="insert",target="`+target+`"} 1`) {
			t.Errorf("no rows of %s in\n%s", target, page)
		}
	}
	_ = cmd.Process.Signal(syscall.SIGTERM)
	rest, _ := io.ReadAll(stderr)
	if err := cmd.Wait(); err != nil || strings.Count(string(rest), `"stopped"`) != 2 {
		t.Errorf("got %v after %s", err, rest)
	}
}
