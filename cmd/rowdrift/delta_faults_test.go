//go:build linux && !race

package main

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	dt "github.com/rowdrift/rowdrift/internal/format/delta/deltatest"
	"github.com/rowdrift/rowdrift/internal/storage/storagetest"
)

// twoLoads are those of a history. The second replaces files, adds some, and joins the notes of the first to its own.
var twoLoads = []struct{ arguments, rows string }{
	{"old.csv -k id --scd 2 --as-of 2026-01-01", "1,a,1 2,b,1"},
	{"new.csv -k id --scd 2 --as-of 2026-02-01", "1,a,1 1,c,2 2,b,1 3,d,1"},
}

// lake is a folder whose commands reach a store.
type lake struct {
	folder
	env []string
}

func newLake(t *testing.T, env []string) lake {
	l := lake{newFolder(t), env}
	l.write("old.csv", "id,v\n1,a\n2,b\n")
	l.write("new.csv", "id,v\n1,c\n3,d\n")
	return l
}

func (l lake) shell(script string) (*exec.Cmd, fmt.Stringer) {
	cmd, output := l.folder.shell(script)
	cmd.Env = append(cmd.Env, l.env...)
	return cmd, output
}

func loadInto(table string, load int) string {
	return fmt.Sprintf("exec rowdrift sync %s '%s?format=delta'", twoLoads[load].arguments, table)
}

func (l lake) run(script string) string {
	l.Helper()
	cmd, output := l.shell(script)
	if err := cmd.Run(); err != nil {
		l.Fatalf("%s: %v: %s", script, err, output)
	}
	return strings.TrimSpace(output.String())
}

// loadsIn returns how many of the loads a table has whole. Without any it must not be readable.
func (l lake) loadsIn(table string) int {
	l.Helper()
	rows := l.run("rowdrift show " + table + " -f csv 2>error.txt | tail -n +2 | cut -d, -f1,2,6 | sort | xargs")
	for i, load := range twoLoads {
		if rows == load.rows {
			return i + 1
		}
	}
	if failure := l.run("cat error.txt"); rows != "" || failure == "" {
		l.Fatalf("%s has the rows %q: %s", table, rows, failure)
	}
	return 0
}

// goesOn follows a load that may have been killed. It reports whether that had committed.
func (l lake) goesOn(table string, load int) bool {
	l.Helper()
	before := l.loadsIn(table)
	l.run(loadInto(table, load))
	if after := l.loadsIn(table); before < load || after != load+1 {
		l.Fatalf("%s had %d loads after a kill, and %d after the next run", table, before, after)
	}
	return before > load
}

func TestDeltaOutlastsKillsOnDisk(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	l := newLake(t, nil)
	for step, hasEnded := 1, false; !hasEnded; step++ {
		table := fmt.Sprint("t", step)
		hasEnded = true
		for load := range twoLoads {
			cmd, _ := l.shell(loadInto(table, load))
			hasEnded = !l.killAfterNewFiles(cmd, table, step) && hasEnded
			l.goesOn(table, load)
		}
	}
}

// killAfterNewFiles reports whether it has seen so many come to be in a folder before the command ended.
func (l lake) killAfterNewFiles(cmd *exec.Cmd, name string, count int) bool {
	seen := map[string]bool{}
	look := func() int {
		_ = filepath.WalkDir(l.path(name), func(path string, _ fs.DirEntry, _ error) error {
			seen[path] = true
			return nil
		})
		return len(seen)
	}
	enough := look() + count
	if err := cmd.Start(); err != nil {
		l.Fatal(err)
	}
	var hasEnded atomic.Bool
	watched := make(chan bool)
	go func() {
		for !hasEnded.Load() && look() < enough {
			time.Sleep(100 * time.Microsecond)
		}
		_ = cmd.Process.Kill()
		watched <- len(seen) >= enough
	}()
	_ = cmd.Wait()
	hasEnded.Store(true)
	return <-watched
}

// proxyTo returns the environment for a proxy before a server. Its handler gets a function that passes a request on.
func proxyTo(t *testing.T, server *storagetest.Server, handle func(w http.ResponseWriter, r *http.Request, pass http.Handler)) []string {
	endpoint, _ := url.Parse(server.Endpoint)
	pass := httputil.NewSingleHostReverseProxy(endpoint)
	pass.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, pass) }))
	t.Cleanup(proxy.Close)
	return storagetest.S3Env(proxy.URL)
}

func isCommit(r *http.Request) bool {
	return r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, ".json")
}

func TestDeltaInABucket(t *testing.T) {
	t.Parallel()
	server := storagetest.Need(t, storagetest.StartSeaweedFS)
	for name, test := range map[string]func(*testing.T, *storagetest.Server){
		"kills": outlastsKills, "lost reply": recognisesItsCommit, "late commit": keepsFilesOfUnsureCommit, "listings": listsItsLogOnce,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, server)
		})
	}
}

// outlastsKills kills each load after each of its writes.
func outlastsKills(t *testing.T, server *storagetest.Server) {
	l := newLake(t, server.Env)
	var outcomes []bool
	for step, hasEnded := int64(1), false; !hasEnded; step++ {
		table := server.URL(fmt.Sprint("kills/", step))
		hasEnded = true
		for load := range twoLoads {
			var writes atomic.Int64
			started := make(chan *exec.Cmd, 1)
			env := proxyTo(t, server, func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
				if r.Method == http.MethodGet || r.Method == http.MethodHead || writes.Add(1) != step {
					pass.ServeHTTP(w, r)
					return
				}
				pass.ServeHTTP(httptest.NewRecorder(), r)
				_ = (<-started).Process.Kill()
			})
			cmd, output := lake{l.folder, env}.shell(loadInto(table, load))
			l.start(cmd)
			started <- cmd
			if err := cmd.Wait(); err != nil && writes.Load() < step {
				t.Fatalf("%v: %s", err, output)
			}
			if writes.Load() >= step {
				hasEnded = false
				outcomes = append(outcomes, l.goesOn(table, load))
			}
		}
	}
	if !slices.Contains(outcomes, false) || !slices.Contains(outcomes, true) {
		t.Errorf("the kills were not on both sides of the commit: %v", outcomes)
	}
}

// recognisesItsCommit has a source that cannot be read again, so a run that took itself for overtaken would fail.
func recognisesItsCommit(t *testing.T, server *storagetest.Server) {
	var commits atomic.Int64
	l := newLake(t, proxyTo(t, server, func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if isCommit(r) && commits.Add(1) == 1 {
			pass.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		pass.ServeHTTP(w, r)
	}))
	table := server.URL("lost")
	output := l.run("cat old.csv | " + strings.Replace(loadInto(table, 0), "old.csv", "-", 1))
	if !strings.Contains(output, " 2 inserted") || commits.Load() < 2 || l.loadsIn(table) != 1 {
		t.Errorf("after %d tries: %s", commits.Load(), output)
	}
}

// keepsFilesOfUnsureCommit has a commit arrive after its run has given up.
func keepsFilesOfUnsureCommit(t *testing.T, server *storagetest.Server) {
	l := newLake(t, server.Env)
	table := server.URL("late")
	l.run(loadInto(table, 0))
	var held atomic.Pointer[[]byte]
	env := proxyTo(t, server, func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if !isCommit(r) {
			pass.ServeHTTP(w, r)
			return
		}
		if commit, err := io.ReadAll(r.Body); err == nil {
			held.Store(&commit)
		}
		panic(http.ErrAbortHandler)
	})
	cmd, output := lake{l.folder, env}.shell(loadInto(table, 1))
	if cmd.Run() == nil || !strings.Contains(output.String(), "it is not known whether the commit has taken effect") || l.loadsIn(table) != 1 {
		t.Fatal(output)
	}
	if err := server.Put(t.Context(), "late/"+dt.LogFile(1, "json"), *held.Load()); err != nil {
		t.Fatal(err)
	}
	if !l.goesOn(table, 1) {
		t.Error("the commit does not count")
	}
}

func listsItsLogOnce(t *testing.T, server *storagetest.Server) {
	var listings atomic.Int64
	env := proxyTo(t, server, func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if r.URL.Query().Has("prefix") {
			listings.Add(1)
		}
		pass.ServeHTTP(w, r)
	})
	f := newFolder(t)
	f.write("source.csv", "id,v\n")
	run := f.every("source.csv '"+server.URL("every")+"?format=delta' -k id --scd 2", env...)
	for load := 1; load <= 12; load++ {
		run.load(load, func(i int) string { return fmt.Sprint(i, ",a") })
		if load == 2 {
			listings.Store(0)
		}
	}
	if listings.Load() > 0 {
		t.Errorf("the later passes have made %d listings", listings.Load())
	}
}
