package address_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift/internal/address"
)

func TestDatabaseAddresses(t *testing.T) {
	tests := []struct{ address, shown, readings string }{
		{"postgres://ann:secret@host:5432/db?sslmode=require&password=secret#s.t", "postgres://ann@host:5432/db#s.t", "[{s t} { s.t}]"},
		{`MySQL://host/db#"a.b"."c""d"`, `mysql://host/db#"a.b"."c""d"`, `[{a.b c"d} { "a.b"."c""d"}]`},
		{"postgres://ann:secret@x@host/db#t", "postgres://ann@host/db#t", "[{ t}]"},
		{"shop.db#my table", "shop.db#my table", "[{ my table}]"},
		{"sqlite://dir/shop#t", "dir/shop#t", "[{ t}]"},
		{"shop.db#(select '@/#'\n from t; )", "shop.db#(select '@/#' from t)", "[{ }]"},
	}
	for _, test := range tests {
		database, found, err := address.ParseDatabase(test.address)
		if !found || err != nil || database.String() != test.shown || fmt.Sprint(database.CandidateNames()) != test.readings {
			t.Errorf("%s: got %s, %v, %v", test.address, database, database.CandidateNames(), err)
		}
	}
	if _, found, _ := address.ParseDatabase("book.xlsx#Sheet"); found {
		t.Error("a workbook is no database")
	}
}

func TestMistypedAddressesKeepThePassword(t *testing.T) {
	for _, mistyped := range []string{"postgres:/ann:secret@host/db#t", "postgres//a:secret@host/db#t", "a:secret@tcp(host)/db#t", "host=h Password=secret"} {
		database, found, err := address.ParseDatabase(mistyped)
		if shown := fmt.Sprint(database, err); !found || !strings.Contains(shown, "not a valid URL") || strings.Contains(shown, "secret") {
			t.Errorf("%s shows as %s", mistyped, shown)
		}
	}
	for _, file := range []string{"ann@host.csv", "C:/ann@host.csv", "a.csv?null=:@", "shop.db#(select ':', '@' where password='')"} {
		if _, _, err := address.ParseDatabase(file); err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
}

// FuzzPasswordIsNeverShown covers passwords that were pasted into a URL without being escaped.
func FuzzPasswordIsNeverShown(f *testing.F) {
	for _, seed := range []string{"", "1#", "1/", "1?", "#(", "@", "@h/", "@h#", "@h/d#", "%", "1/d#", "1#(", "1/d#(", "1/d?", "@h?"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, start string) {
		for _, password := range []string{start + "secret", url.PathEscape(start) + "secret"} {
			database, _, err := address.ParseDatabase("postgres://ann:" + password + "@host/db#t")
			if shown := fmt.Sprint(database, err); strings.Contains(shown, "secret") {
				t.Errorf("%q shows as %s", password, shown)
			}
		}
	})
}
