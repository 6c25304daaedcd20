package address

import (
	"strings"
	"testing"
)

func TestRemoteAddresses(t *testing.T) {
	for text, want := range map[string]struct{ path, request, part, format, delimiter string }{
		"s3://lake/a b%20@c.csv.gz?delimiter=|":             {"s3://lake/a b%20@c.csv.gz", "", "", "csv", "|"},
		"AZ://lake/book.xlsx#Q1?skip-rows=1":                {"az://lake/book.xlsx", "", "Q1", "xlsx", ""},
		"gs://lake/t?format=parquet":                        {"gs://lake/t", "", "", "parquet", ""},
		"https://h/a.csv?delimiter=|&as-of=1":               {"https://h/a.csv", "https://h/a.csv?delimiter=|&as-of=1", "", "csv", ""},
		"https://u:p@h/export?sig=x#?format=tsv":            {"https://h/export", "https://u:p@h/export?sig=x", "", "tsv", ""},
		"https://h/pkg@1.2/b.xlsx?sig=a%2Fb#Q1?delimiter=;": {"https://h/pkg@1.2/b.xlsx", "https://h/pkg@1.2/b.xlsx?sig=a%2Fb", "Q1", "xlsx", ";"},
	} {
		got, err := ParseFile(text, FileOptions{})
		request := ""
		if got.Web != nil {
			request = got.Web.String()
		}
		if err != nil || got.Path != want.path || request != want.request || got.Part != want.part || got.Format != want.format || got.Delimiter != want.delimiter {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
		if _, isDatabase, _ := ParseDatabase(text); isDatabase || HasAsOf(text) {
			t.Errorf("%s is taken for a database, or for a history", text)
		}
	}
	if rest, asOf, err := CutAsOf("https://h/a.csv?sig=x#?as-of=2026-01-31"); rest != "https://h/a.csv?sig=x#" || asOf.Given != "2026-01-31" || err != nil {
		t.Errorf("got %s, %+v, %v", rest, asOf, err)
	}
	if got := WithSheet("https://u:p@h/b.xlsx?sig=x#*?skip-rows=1", "Q1"); got != "https://u:p@h/b.xlsx?sig=x#Q1?skip-rows=1" {
		t.Errorf("got %s", got)
	}
}

// FuzzRemote puts a secret with any characters around it where a password or a signature belongs.
func FuzzRemote(f *testing.F) {
	for _, text := range []string{"", "/", "#", "?", "@", "%", "12/", "12#", "12?", " ", ":", "@x/", "\\"} {
		f.Add(text, "")
		f.Add("", text)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		const secret = "Hunter2"
		password := before + secret + after
		signature := strings.ReplaceAll(password, "#", "")
		for _, text := range []string{
			"https://u:" + password + "@h/a.csv", "http://u:" + password + "@h/a.csv", "s3://u:" + password + "@lake/a.csv",
			"https://h/a.csv?sig=" + signature, "az://lake/a.csv?sv=1&sig=" + signature,
		} {
			file, err := ParseFile(text, FileOptions{})
			shown := file.Path + file.Part + file.Location()
			if err != nil {
				shown += err.Error()
			}
			if strings.Contains(shown, secret) {
				t.Errorf("%s shows %s", text, shown)
			}
		}
	})
}
