package trino

import (
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift/internal/address"
)

func TestSecretIsNeverSentWithoutTLSNorRepeated(t *testing.T) {
	for location, want := range map[string]string{
		"trino://me:s3cret@127.0.0.1/lake?ssl=false#s.t":             "only over TLS",
		"trino://me@127.0.0.1/lake?accessToken=s3cret&ssl=false#s.t": "only over TLS",
		"trino://me:s3cret@127.0.0.1/lake?SSl=true#s.t":              "unknown option",
	} {
		at, _, err := address.ParseDatabase(location)
		if err != nil {
			t.Fatal(err)
		}
		_, err = configure(at)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v; want %s", location, err, want)
		}
	}
}
