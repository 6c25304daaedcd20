//go:build unix

package enginetest_test

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/internal/cli"
)

// commandVariable makes the test binary the rowdrift command.
const commandVariable = "ROWDRIFT_TEST_COMMAND"

func init() {
	if os.Getenv(commandVariable) != "" {
		os.Exit(cli.Main())
	}
}

// process is a running command, whose output goes to a file.
type process struct {
	*exec.Cmd
	path string
	// seen is how much of the output has been awaited.
	seen int
}

func startCommand(t *testing.T, args ...string) *process {
	t.Helper()
	p := &process{Cmd: exec.CommandContext(t.Context(), os.Args[0], args...), path: filepath.Join(t.TempDir(), "output")}
	output, err := os.Create(p.path)
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close() //nolint:errcheck // the child writes it
	p.Env = append(os.Environ(), commandVariable+"=1", "GORACE=atexit_sleep_ms=0 halt_on_error=1")
	p.Stdout = output
	p.Stderr = output
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	return p
}

func (p *process) output() string {
	text, _ := os.ReadFile(p.path)
	return string(text)
}

// await returns the next match of a pattern in the output.
func (p *process) await(t *testing.T, pattern string) string {
	t.Helper()
	wanted := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		rest := p.output()[p.seen:]
		if at := wanted.FindStringIndex(rest); at != nil {
			p.seen += at[1]
			return rest[at[0]:at[1]]
		}
	}
	t.Fatalf("no %s in\n%s", pattern, p.output())
	return ""
}

// ends waits for an exit code, which is -1 for a signal.
func (p *process) ends(t *testing.T, want int) {
	t.Helper()
	_ = p.Wait()
	if p.ProcessState.ExitCode() != want {
		t.Fatalf("%s; want %d:\n%s", p.ProcessState, want, p.output())
	}
}

func (p *process) kill(t *testing.T) {
	t.Helper()
	_ = p.Process.Kill()
	p.ends(t, -1)
}

func TestServiceOutlivesItsServer(t *testing.T) {
	from := postgres.newDatabase(t, "")
	to := postgres.newDatabase(t, "")
	to.run(t, "CREATE SCHEMA aside")
	source := from.create(t, "s", "id int PRIMARY KEY, v text", "1, 'a'", "2, 'a'")
	target := strings.Replace(to.url, "@", ":secret@", 1) + "#aside.t"
	service := startCommand(t, "sync", source, target, "--by", "rowversion", "--every", "20ms", "--log-format", "json", "--metrics", "127.0.0.1:0", "--reconcile")
	url := service.await(t, `http://127.0.0.1:\d+/metrics`)
	service.await(t, `"inserted":2,`)
	from.run(t, "DELETE FROM s WHERE id = 1")
	service.await(t, `"deleted":1,"unchanged":1,"strategy":"rowversion"`)
	restart(t, postgres)
	service.await(t, `"level":"ERROR"`)
	service.await(t, `so the whole table is compared`)
	from.SetMaxIdleConns(0)
	from.run(t, "UPDATE s SET v = 'b'")
	service.await(t, `"updated":1,`)

	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close() //nolint:errcheck // it was only read
	page, _ := io.ReadAll(response.Body)
	label := regexp.QuoteMeta(`target="` + to.url + `#aside.t"}`)
	for _, want := range []string{`rows_total{op="insert",` + label + ` 2\n`, "errors_total{" + label + " [1-9]", "last_success_timestamp_seconds{" + label + " [1-9]"} {
		if !regexp.MustCompile(want).Match(page) {
			t.Errorf("no %s in\n%s", want, page)
		}
	}
	_ = service.Process.Signal(syscall.SIGTERM)
	service.ends(t, 0)
	for line := range strings.Lines(service.output()) {
		if !json.Valid([]byte(line)) || strings.Contains(line, "secret") {
			t.Errorf("the log has %s", line)
		}
	}
	all, err := rowdrift.Status(t.Context(), to.url)
	if err != nil || len(all) != 1 || all[0].Schema != "aside" || all[0].Source != source || all[0].Position == "" || time.Since(all[0].LastRun) > time.Hour {
		t.Errorf("got %+v, %v", all, err)
	}
}

func TestServiceEndsOnInterrupt(t *testing.T) {
	db := sqlite.newDatabase(t, "")
	service := startCommand(t, "sync", db.create(t, "s", "id INTEGER PRIMARY KEY", "1"), db.url+"#t", "--every", "1h")
	service.await(t, "inserted=1 ")
	_ = service.Process.Signal(os.Interrupt)
	service.ends(t, 130)
}

func TestStatusOnEveryEngine(t *testing.T) {
	onEach(t, engines, func(t *testing.T, db *database) {
		f := follows(db, db, byCounter)
		db.create(t, "s", "id INTEGER PRIMARY KEY, n INTEGER", "1, 41", "2, 42")
		f.after(t, "+2 ~0 -0 local")
		for _, target := range []string{db.url, db.url + "#t"} {
			if all, err := rowdrift.Status(t.Context(), target); err != nil || len(all) != 1 || all[0].Position != "42" || all[0].Inserted != 2 {
				t.Errorf("%s: got %+v, %v", target, all, err)
			}
		}
		db.run(t, "DROP TABLE t")
		if all, err := rowdrift.Status(t.Context(), db.url); err != nil || len(all) != 0 {
			t.Errorf("after the drop, got %+v, %v", all, err)
		}
	})
}
