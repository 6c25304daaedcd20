//go:build lake && unix

package iceberg_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift/internal/format/formattest"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/storage/storagetest"
)

func readAddress(t *testing.T, address string) string {
	t.Helper()
	limits := formattest.Limits()[0]
	table, err := open.Table(t.Context(), open.Request{Address: address, Side: "old", Limits: limits})
	if err != nil {
		return err.Error()
	}
	rows, err := formattest.Rows(t, table, limits)
	check(t, err)
	slices.Sort(rows[1:])
	return strings.Join(rows, " / ")
}

// vending stands before a catalog, and adds the server's keys to each answer.
func vending(t *testing.T, server *storagetest.Server) *httptest.Server {
	catalog, err := url.Parse(server.Catalog)
	check(t, err)
	proxy := httputil.NewSingleHostReverseProxy(catalog)
	proxy.ModifyResponse = func(response *http.Response) error {
		var answer map[string]json.RawMessage
		if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
			return err
		}
		answer["storage-credentials"] = fmt.Appendf(nil, `[{"prefix":"s3://ice","config":{"s3.access-key-id":%q,"s3.secret-access-key":%q,"s3.endpoint":%q}}]`,
			storagetest.AccessKey, storagetest.SecretKey, server.Endpoint)
		body, err := json.Marshal(answer)
		response.Header.Del("Content-Length")
		response.Body = io.NopCloser(bytes.NewReader(body))
		return err
	}
	return httptest.NewServer(proxy)
}

func TestLakeCatalog(t *testing.T) {
	server := storagetest.Need(t, storagetest.StartSeaweedFS)
	server.Setenv(t)
	check(t, server.CreateTableBucket(t.Context(), "ice"))
	python(t, "testdata/write.py", server.Catalog)
	catalog := strings.Replace(server.Catalog, "http", "iceberg", 1) + "?prefix=ice"
	const orders = "id|city / 1|a%b / 3|c/d / 4|e"
	want := func(address, rows string) {
		t.Helper()
		if got := readAddress(t, address); !strings.HasSuffix(got, rows) {
			t.Errorf("%s: %s", address, got)
		}
	}
	want(catalog+"#db.orders", orders)
	want(catalog+"#db.orders?snapshot=monday", "id|city / 1|a%b / 2|c/d / 3|c/d")
	want(catalog+"#db.empty", "id")
	want(catalog+"#db.missing", "the option warehouse or prefix")

	proxy := vending(t, server)
	defer proxy.Close()
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
	want(catalog+"#db.orders", "their rights to the bucket")
	want(strings.Replace(proxy.URL, "http", "iceberg", 1)+"?prefix=ice#db.orders", orders)
}
