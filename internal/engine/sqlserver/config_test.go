package sqlserver

import (
	"errors"
	"strings"
	"testing"

	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/rowdrift/rowdrift/internal/address"
)

func TestTheWholeSessionIsEncryptedByDefault(t *testing.T) {
	for _, test := range []struct {
		options  string
		want     msdsn.Encryption
		verifies bool
	}{{"", msdsn.EncryptionRequired, false}, {"?Encrypt=true", msdsn.EncryptionRequired, true}, {"?encrypt=disable", msdsn.EncryptionDisabled, false}} {
		database, _, err := address.ParseDatabase("sqlserver://etl@127.0.0.1/erp" + test.options + "#t")
		if err != nil {
			t.Fatal(err)
		}
		config, err := configure(database)
		verifies := config.TLSConfig != nil && !config.TLSConfig.InsecureSkipVerify
		if err != nil || config.Encryption != test.want || verifies != test.verifies {
			t.Errorf("%q: got encryption %d, verifies %t, %v", test.options, config.Encryption, verifies, err)
		}
	}
}

func TestAFailedHandshakeHasItsOwnRemedy(t *testing.T) {
	for cause, remedy := range map[string]string{
		"TLS Handshake failed: tls: failed to parse certificate from server: x509: negative serial number": "GODEBUG=x509negativeserial=1",
		"server does not support encryption": "?encrypt=disable",
	} {
		if err := explainConnect(errors.New(cause)); !strings.Contains(err.Error(), remedy) {
			t.Errorf("got %v; want %q", err, remedy)
		}
	}
}
