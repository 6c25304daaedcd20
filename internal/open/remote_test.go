package open

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift/internal/storage/storagetest"
)

// listingOnly points the process at a bucket that lists one key under any prefix, and denies all else.
func listingOnly(t *testing.T, key string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !r.URL.Query().Has("list-type") || key == "" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		_, _ = fmt.Fprintf(w, "<ListBucketResult><Name>lake</Name><Contents><Key>%s</Key><Size>9</Size></Contents></ListBucketResult>", key)
	}))
	t.Cleanup(server.Close)
	(&storagetest.Server{Env: storagetest.S3Env(server.URL)}).Setenv(t)
}

func TestPrivateColumnsThatAreListedMustBeRead(t *testing.T) {
	for listed, want := range map[string]error{"m.csv.rowdrift": fs.ErrPermission, "m.csv.rowdrift.old": nil, "": nil} {
		listingOnly(t, listed)
		if _, err := (Request{Address: "s3://lake/m.csv"}).PrivateOfFile(t.Context()); !errors.Is(err, want) {
			t.Errorf("with %q listed: got %v, want %v", listed, err, want)
		}
	}
}

func TestAFolderIsNotTakenForItsTidyName(t *testing.T) {
	listingOnly(t, "a//b/part.csv")
	_, err := Table(t.Context(), Request{Address: "s3://lake/a//b"})
	if err == nil || !strings.Contains(err.Error(), errOddKey.Message) {
		t.Errorf("got %v", err)
	}
}
