package rest

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift/internal/wait"
)

const secret = "hunter2"

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"iceberg://lake.example/api?warehouse=w#db.t":      `https://lake.example/api ["db"] t `,
		"iceberg://lake.example:8181?ssl=false#a.b.t":      `http://lake.example:8181 ["a" "b"] t `,
		`iceberg://localhost:8181#"a.b"."t?"`:              `http://localhost:8181 ["a.b"] t? `,
		"iceberg://[::1]:8443#db.t?snapshot=audit":         `https://[::1]:8443 ["db"] t audit`,
		"iceberg://127.0.0.1?snapshot=7&ssl=true#db.t":     `https://127.0.0.1 ["db"] t 7`,
		"iceberg://h?snapshot=1#db.t?snapshot=2":           "gives snapshot twice",
		"iceberg://h?snapshot=1#db.t?timestamp=2026-01-01": "leave one out",
		"iceberg://h#t":                                         "does not name one table",
		"iceberg://#db.t":                                       "does not name one table",
		"iceberg://h?warehous=w#db.t":                           `did you mean "warehouse"`,
		"iceberg://h?oauth-server=h#db.t":                       "takes the URL",
		"iceberg://h?oauth-server=https://u:hunter2@h/t#db.t":   "takes the URL",
		"iceberg://hunter2@h#db.t":                              "takes no user and no secret",
		"iceberg://h?token=hunter2#db.t":                        "takes no user and no secret",
		"iceberg://h#db.t?snapshot=1&client_secret=hunter2":     "takes no user and no secret",
		"iceberg://h#db.t?token=hunter2?snapshot=1":             "takes no user and no secret",
		`iceberg://h#db.t?token="hunter2"`:                      "takes no user and no secret",
		"iceberg://u:hunter2/@h#db.t":                           "not a valid URL",
		"iceberg://h#db.t?timestamp=2026-01-01T00:00:00+01:00x": "takes a time",
	} {
		at, err := Parse(text)
		got := fmt.Sprintf("%s %q %s %s", &at.base, at.namespace, at.table, at.Snapshot.Name)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) || strings.Contains(got+at.Name, secret) {
			t.Errorf("%s: %s: %s", text, at.Name, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`iceberg://h:1/p?warehouse=w&ssl=false#a."b.c".t?timestamp=2026-01-01`)
	f.Fuzz(func(t *testing.T, text string) {
		if !strings.HasPrefix(text, "iceberg://") {
			t.Skip()
		}
		if at, err := Parse(text); err == nil && (at.table == "" || len(at.namespace) == 0) {
			t.Errorf("%q names no table", text)
		}
	})
}

// load asks a catalog that has a handler, with some variables set and the others unset.
func load(t *testing.T, rest string, variables map[string]string, handler http.HandlerFunc) (*Table, error) {
	t.Helper()
	for _, name := range []string{tokenVariable, clientVariable, secretVariable, allowHTTPVariable} {
		t.Setenv(name, "")
	}
	for name, value := range variables {
		t.Setenv(name, value)
	}
	server := httptest.NewServer(handler)
	defer server.Close()
	at, err := Parse(strings.Replace(server.URL, "http", "iceberg", 1) + strings.ReplaceAll(rest, "SERVER", server.URL))
	if err != nil {
		t.Fatal(err)
	}
	return Load(t.Context(), at, wait.Limit{})
}

// guarded is a catalog that wants the token "granted", which it gives out for the secret.
func guarded(w http.ResponseWriter, r *http.Request) {
	var answer string
	switch {
	case r.URL.Path == "/api/v1/oauth/tokens" || r.URL.Path == "/login":
		if r.PostFormValue("client_id") == "me" && r.PostFormValue("client_secret") == secret && r.PostFormValue("grant_type") == "client_credentials" {
			answer = `{"access_token":"granted"}`
		}
	case r.Header.Get("Authorization") != "Bearer granted":
	case r.RequestURI == "/api/v1/config?warehouse=s3%3A%2F%2Fw%2F":
		answer = `{"defaults":{"prefix":"unused"},"overrides":{"prefix":"main%7Cw"}}`
	case r.RequestURI == "/api/v1/main%7Cw/namespaces/a%1Fb%2Fc/tables/t":
		answer = `{"metadata":{"format-version":2}}`
	default:
		http.NotFound(w, r)
		return
	}
	if answer == "" {
		w.WriteHeader(http.StatusUnauthorized)
		answer = fmt.Sprintf(`{"error":{"type":"NotAuthorizedException","message":%q}}`, r.Header.Get("Authorization")+r.PostFormValue("client_secret"))
	}
	_, _ = io.WriteString(w, answer)
}

func TestLogin(t *testing.T) {
	type env = map[string]string
	client := env{clientVariable: "me", secretVariable: secret}
	for _, test := range []struct {
		options   string
		variables env
		wantErr   string
	}{
		{"", env{tokenVariable: "granted\n"}, ""},
		{"", client, ""},
		{"&oauth-server=SERVER/login", client, ""},
		{"&login=prod", env{"ICEBERG_PROD_TOKEN": "granted", tokenVariable: secret}, ""},
		{"&login=none", env{tokenVariable: "granted"}, "set ICEBERG_NONE_TOKEN"},
		{"", nil, "access is denied (401 NotAuthorizedException); check ICEBERG_TOKEN"},
		{"", env{tokenVariable: secret}, "access is denied"},
		{"", env{tokenVariable: secret + "\nx"}, "control character"},
		{"", env{clientVariable: "you", secretVariable: secret}, "the server refused the client"},
		{"", env{tokenVariable: "granted", secretVariable: secret}, "unset one"},
	} {
		table, err := load(t, "/api/?warehouse=s3://w/"+test.options+"#a.b/c.t", test.variables, guarded)
		switch {
		case test.wantErr == "" && (err != nil || string(table.Metadata) != `{"format-version":2}`):
			t.Errorf("%+v: %v", test, err)
		case test.wantErr != "" && (!strings.Contains(fmt.Sprint(err), test.wantErr) || strings.Contains(err.Error(), secret)):
			t.Errorf("%+v: %v", test, err)
		}
	}
	_, err := load(t, "/api?warehouse=s3://w/#a.missing", client, guarded)
	if !strings.Contains(fmt.Sprint(err), "no such table") {
		t.Error(err)
	}
}

// Without TLS, only loopback by its usual names counts as this machine. So this other name for it stands for any host.
func TestSecretsAreNotSentInClear(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	host := strings.Replace(server.URL, "http://127.0.0.1", "LOCALHOST", 1)
	t.Setenv(allowHTTPVariable, "")
	for variable, text := range map[string]string{
		tokenVariable:  "iceberg://" + host + "?ssl=false#db.t",
		secretVariable: "iceberg://" + server.Listener.Addr().String() + "?oauth-server=http://" + host + "#db.t",
	} {
		t.Setenv(tokenVariable, "")
		t.Setenv(secretVariable, "")
		t.Setenv(variable, secret)
		at, _ := Parse(text)
		if _, err := Load(t.Context(), at, wait.Limit{}); !strings.Contains(fmt.Sprint(err), "ICEBERG_ALLOW_HTTP=true") || requests.Load() > 0 {
			t.Errorf("%s: %v after %d requests", variable, err, requests.Load())
		}
	}
}

func TestAnswersThatAreRefused(t *testing.T) {
	for answer, want := range map[string]string{
		`<html>`:                  "not that of an Iceberg REST catalog",
		`{}`:                      "has no metadata",
		strings.Repeat("[", 1000): "exceeds the limit",
		`{"metadata":{},"config":{"scan-planning-mode":"server"}}`:          "scan planning on the server",
		`{"metadata":{},"read-restrictions":{"required-row-filter":false}}`: "read-restrictions",
	} {
		_, err := load(t, "#db.t", nil, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, answer) })
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.50s: %v", answer, err)
		}
	}
	_, err := load(t, "#db.t", nil, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/other", http.StatusTemporaryRedirect)
	})
	if !strings.Contains(fmt.Sprint(err), "redirect (307), which is not followed") {
		t.Error(err)
	}
}

func TestOutagesAreRetried(t *testing.T) {
	var requests atomic.Int32
	_, err := load(t, "#db.t", nil, func(w http.ResponseWriter, _ *http.Request) {
		switch requests.Add(1) {
		case 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 3:
			w.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(w, `{"metadata":`)
		default:
			_, _ = io.WriteString(w, `{"metadata":{}}`)
		}
	})
	if err != nil || requests.Load() != 4 {
		t.Error(err, requests.Load())
	}
}

func TestSilenceTimesOut(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	at, _ := Parse("iceberg://" + server.Listener.Addr().String() + "#db.t")
	_, err := Load(t.Context(), at, wait.Limit{Timeout: 100 * time.Millisecond})
	if _, isTimeout := errors.AsType[*wait.TimeoutError](err); !isTimeout {
		t.Error(err)
	}
}

func TestStorageSettings(t *testing.T) {
	table, err := load(t, "#db.t", nil, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"defaults":{"client.region":"r"},"metadata":{},"config":{"s3.access-key-id":"any","s3.session-token":"t"},"storage-credentials":[
			{"prefix":"s3a://b/t/data","config":{"s3.access-key-id":"data"}},{"prefix":"s3://b/t","config":{"s3.access-key-id":"table"}}]}`)
	})
	if err != nil {
		t.Fatal(err)
	}
	for location, want := range map[string]string{"s3://b/t/data/f": "data r ", "s3://b/t/metadata/f": "table r ", "s3://c/f": "any r t"} {
		settings := table.StorageSettings(location)
		if got := settings["s3.access-key-id"] + " " + settings["client.region"] + " " + settings["s3.session-token"]; got != want {
			t.Errorf("%s: %s", location, got)
		}
	}
}
