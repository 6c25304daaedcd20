//go:build linux && !race

package main

import (
	"archive/zip"
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// site serves a folder's files by https. The first part of a path says how, as in /pinned/a.csv.
type site struct {
	folder
	URL string
}

func newSite(t *testing.T) *site {
	s := &site{folder: newFolder(t)}
	server := httptest.NewTLSServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL
	authority := filepath.Join(t.TempDir(), "authority.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSL_CERT_FILE", authority)
	t.Setenv("SITE", s.URL)
	t.Setenv("LOGIN", strings.Replace(s.URL, "://", "://etl:"+secret+"@", 1))
	var rows strings.Builder
	rows.WriteString("id,name\n")
	for id := range 3000 {
		fmt.Fprintf(&rows, "%d,name %d\n", id, id*7919)
	}
	s.write("a.csv", rows.String())
	return s
}

// partial hangs up after some bytes.
type partial struct {
	http.ResponseWriter
	room int
}

func (p *partial) Write(data []byte) (int, error) {
	if len(data) > p.room {
		_, _ = p.ResponseWriter.Write(data[:p.room])
		p.ResponseWriter.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	}
	p.room -= len(data)
	return p.ResponseWriter.Write(data)
}

// alwaysOK sends a range with the status of a whole file.
type alwaysOK struct {
	http.ResponseWriter
	hidesRange bool
}

func (a alwaysOK) WriteHeader(int) {
	if a.hidesRange {
		a.Header().Del("Content-Range")
	}
	a.ResponseWriter.WriteHeader(http.StatusOK)
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	manner, name := path.Split(r.URL.Path[1:])
	content, err := os.ReadFile(filepath.Join(s.dir, name))
	_, password, _ := r.BasicAuth()
	switch {
	case manner == "signed/" && r.URL.Query().Get("sig") != secret && password != secret, r.Referer() != "":
		http.Error(w, r.URL.String(), http.StatusForbidden)
	case err != nil:
		http.Error(w, r.URL.String(), http.StatusNotFound)
	case manner == "moved/":
		http.Redirect(w, r, "/signed/"+name+"?sig="+secret, http.StatusFound)
	case manner == "clear/":
		http.Redirect(w, r, "http://"+r.Host+"/pinned/"+name+"?sig="+secret, http.StatusFound)
	case manner == "stream/":
		_, _ = w.Write(content)
	case manner == "stream-cut/":
		_, _ = (&partial{w, bytes.Index(content, []byte("\n2000,")) + 1}).Write(content)
	case manner == "unframed/":
		w.Header().Set("Transfer-Encoding", "identity")
		_, _ = w.Write(content)
	default:
		w.Header().Set("ETag", `"1"`)
		if manner == "changing/" && r.Header.Get("If-Match") != "" {
			w.Header().Set("ETag", `"2"`)
		}
		if manner == "flaky/" {
			w = &partial{w, 10_000}
		}
		if manner == "always-ok/" || manner == "unmarked/" {
			w = alwaysOK{w, manner == "unmarked/"}
		}
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	}
}

func (s *site) expect(script, want string) {
	s.Helper()
	if output := s.output(script + "; echo exit $?"); !strings.Contains(output, want) || strings.Contains(output, secret) {
		s.Errorf("%s: want %q in %s", script, want, output)
	}
}

func TestFilesByHTTPS(t *testing.T) {
	s := newSite(t)
	s.expect("for to in a.csv.gz a.parquet a.xlsx a.jsonl; do rowdrift show a.csv -o $to; done; cp a.parquet export; tr , '|' <a.csv >bars", "exit 0")
	var archive bytes.Buffer
	zipped := zip.NewWriter(&archive)
	entry, _ := zipped.Create("a.csv")
	_, _ = io.WriteString(entry, s.output("cat a.csv"))
	_ = zipped.Close()
	s.write("a.zip", archive.String())
	for _, file := range []string{
		"pinned/a.csv", "pinned/a.csv.gz", "pinned/a.parquet", "pinned/a.xlsx", "pinned/a.jsonl", "pinned/a.zip", "pinned/export",
		"stream/a.csv", "stream/a.parquet", "stream/a.xlsx", "flaky/a.csv", "flaky/a.parquet", "moved/a.parquet?from=here",
		"always-ok/a.csv", "always-ok/a.parquet", "unmarked/a.csv",
		"signed/bars?format=other&sig=" + secret + "#?delimiter=|",
	} {
		s.expect(`rowdrift diff a.csv "$SITE/`+file+`" -k id`, "The tables are equal: 3,000 rows.")
	}
	s.expect(`rowdrift diff 'a.xlsx#*' "$LOGIN/signed/a.xlsx#*" -k id`, "exit 0")
	for file, want := range map[string]string{
		"stream-cut/a.csv": "the connection was lost", "unframed/a.csv": "only by hanging up", "changing/a.csv": "the file changed",
		"changing/a.parquet": "the file changed", "clear/a.csv": "not encrypted", "signed/a.csv": "access is denied (403 Forbidden)",
		"pinned/none.csv": "no such file (404", "pinned/a.csv?skip-rows=1": "skip-rows in its query goes to the server",
	} {
		s.expect(`rowdrift diff a.csv "$SITE/`+file+`" -k id`, want)
	}
	s.expect("SSL_CERT_FILE= rowdrift show $SITE/pinned/a.csv", "name the certificate of its authority in SSL_CERT_FILE")
	s.expect("rowdrift show http://${SITE#*//}/pinned/a.csv", "http:// is not encrypted")
	s.expect("rowdrift sync a.csv $SITE/pinned/a.csv -k id", "https:// can only be read")
}

func TestNoURLLeavesItsSecrets(t *testing.T) {
	s := newSite(t)
	s.write("b.csv", "id,name\n1,Ann\n")
	s.write("twice.csv", "id,name\n1,Ann\n1,Bob\n")
	t.Setenv("A", os.Getenv("LOGIN")+"/signed/a.csv?sig="+secret)
	t.Setenv("B", s.URL+"/signed/b.csv?anything="+secret+"&sig="+secret)
	s.write("jobs.yaml", "jobs:\n  - sync:\n      source: ${B}\n      target: job.db#t\n    key: id\n")
	s.expect(`rowdrift diff "$A" "$B" -k id -o - -o r.html -o r.md -o r.sql -o r.jsonl -o r.xlsx -o r.parquet --dialect sqlite`, "exit 1")
	s.expect(`rowdrift diff "$A" "$B" -k id --format stats; rowdrift diff "$A" "$B" -k id --format debezium`, "exit 1")
	s.expect(`rowdrift sync "$A" w.db#t -k id --scd 2 && rowdrift sync "$B" w.db#t --scd 2 --max-deletes 100% --format stats && rowdrift status w.db`, "exit 0")
	s.expect(`rowdrift run jobs.yaml --format stats && rowdrift run "$LOGIN/signed/jobs.yaml"`, "exit 0")
	s.expect(`rowdrift subscription create s "$A" -k id && rowdrift subscription extend s --source "$A" && rowdrift subscription list`, "exit 0")
	s.expect(`rowdrift subscription extend s`, "give the whole URL with --source")
	// The log of a service, with a pass that succeeds and one that fails.
	s.write("going.csv", "id,name\n1,Ann\n")
	s.expect(`rowdrift sync "$LOGIN/signed/going.csv?${A#*\?}" w.db#going -k id --every 100ms 2>log & service=$!
		until [ -s log ]; do sleep 0.1; done; rm going.csv
		until grep -q 404 log || ! kill -0 $service; do sleep 0.1; done; kill $service; wait; cat log`, "no such file")
	s.expect(`grep -rla `+secret+` .`, "exit 1")
	s.expectNoSecret(
		`rowdrift diff b.csv "$LOGIN/signed/twice.csv" -k id`, `rowdrift show "$LOGIN/signed/none.csv?${A#*\?}"`, `rowdrift show "http://${A#*//}"`,
		`rowdrift show "$A#?skip-rows=x"`, `rowdrift show "$A#part"`, `rowdrift show "${B#*//}"`, `rowdrift show "htps://${B#*//}"`,
		`rowdrift sync b.csv "$A" -k id`, `rowdrift show b.csv -o "$B"`, `rowdrift diff b.csv b.csv "$B"`, `rowdrift diff b.csv b.csv -k "$B"`,
		`rowdrift "$B"`, `rowdrift status "$B"`, `rowdrift detach "$B"`, `rowdrift history show "$B" id=1`, `rowdrift sync "$B" w.db#t --by log`,
		`rowdrift diff "$B#*" 'w.db#*'`, `rowdrift run "$LOGIN/signed/none.yaml"`, `rowdrift apply "$B" w.db#t`,
		"rowdrift show 's3://key:"+secret+"/x@lake/a.csv'", "rowdrift show 'az://lake/a.csv?sv=1&sig="+secret+"'",
		"rowdrift show b.csv -o 's3://lake/a.csv?anything="+secret+"'",
	)
}
