package address

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// The schemes of buckets.
const (
	S3     = "s3"
	Azure  = "az"
	Google = "gs"
)

// IsBucket reports whether an address is that of something in a bucket.
func IsBucket(address string) bool {
	return slices.Contains([]string{S3, Azure, Google}, Scheme(address))
}

// IsRemote reports whether an address is that of something in a bucket or on a web server.
func IsRemote(address string) bool { return IsBucket(address) || isWeb(address) }

func isWeb(address string) bool { return Scheme(address) == "https" || Scheme(address) == "http" }

// ownURL returns the part of an address that goes to a web server, or "" if it is not for one.
func ownURL(address string) string {
	if !isWeb(address) {
		return ""
	}
	location, _, _ := strings.Cut(address, "#")
	return location
}

// Bucket returns the bucket of a Path, and the name that a store has for it, which is the bucket and the key.
func (f File) Bucket() (bucket, name string) {
	_, name, _ = strings.Cut(f.Path, "://")
	bucket, _, _ = strings.Cut(name, "/")
	return bucket, strings.TrimSuffix(name, "/")
}

// cutBucket takes the key as it is written, without decoding, as the clouds' own tools do.
func (f *File) cutBucket(address string) (query string, err error) {
	scheme := Scheme(address)
	f.Path = scheme + "://…"
	location, query, _ := strings.Cut(address[len(scheme+"://"):], "?")
	location, part, _ := strings.Cut(location, "#")
	bucket, _, _ := strings.Cut(location, "/")
	isOdd := func(r rune) bool {
		return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_$", r)
	}
	if strings.Trim(bucket, ".") == "" || strings.ContainsFunc(bucket, isOdd) || ShowsPassword(part) {
		return "", fmt.Errorf("the address does not start with the name of a bucket; write it as %s://bucket/folder/file.csv, "+
			"and put keys and endpoints in the environment", scheme)
	}
	f.Path = scheme + "://" + location
	f.Part = part
	if isSigned(query) {
		return "", errors.New("the address has a signature or a key; put that in the environment, or name the file by its signed https:// URL")
	}
	return query, nil
}

// isSigned reports whether a query has the parameters of a signed URL, or a key.
func isSigned(query string) bool {
	for setting := range strings.SplitSeq(strings.ToLower(query), "&") {
		name, _, _ := strings.Cut(setting, "=")
		if name == "sig" || slices.ContainsFunc([]string{"signature", "key", "secret", "token", "credential"}, func(word string) bool { return strings.Contains(name, word) }) {
			return true
		}
	}
	return false
}

// cutWeb leaves the query to the server, whatever it holds. The part and the options follow a '#', which no server is
// sent: https://host/book.xlsx?sig=abc#Sheet1?skip-rows=2.
func (f *File) cutWeb(address string) (query string, err error) {
	f.Path = Scheme(address) + "://…"
	location, fragment, _ := strings.Cut(address, "#")
	parsed, err := url.Parse(location)
	if err != nil || parsed.Hostname() == "" || hasLoosePassword(address, parsed) || ShowsPassword(fragment) {
		return "", errors.New("the address is not a valid URL; write it as https://user:password@host/file.csv, " +
			"with any # / ? or % in the password as %23 %2F %3F or %25, and any @ after a port as %40")
	}
	f.Path = parsed.Scheme + "://" + parsed.Host + parsed.EscapedPath()
	if parsed.Scheme != "https" {
		return "", errors.New("http:// is not encrypted, so anyone on the way could read or change the table; use https://, or pipe the file from curl")
	}
	f.Web = parsed
	f.Part, query, _ = strings.Cut(fragment, "?")
	return query, nil
}

// hasLoosePassword reports whether a password may hold an unescaped # / or ?. Its start then passes for a port or for a
// host, and its end for a part of the URL that messages show.
func hasLoosePassword(address string, parsed *url.URL) bool {
	rest := address[len(parsed.Scheme+"://"):]
	end := strings.IndexAny(rest, "/?#")
	return end >= 0 && strings.Contains(rest[end:], "@") && (parsed.User != nil || parsed.Port() != "" || strings.HasSuffix(parsed.Host, ":"))
}

// OptionInQuery returns the name of an option that the query of a Web URL has, or "". It may be meant for rowdrift.
func (f File) OptionInQuery() string {
	if f.Web == nil {
		return ""
	}
	for setting := range strings.SplitSeq(f.Web.RawQuery, "&") {
		name, _, _ := strings.Cut(setting, "=")
		name = strings.ReplaceAll(name, "_", "-")
		isCommon := name == "format" || name == "version" || name == "timestamp"
		if name == "as-of" || slices.Contains(optionNames, name) && !isCommon {
			return name
		}
	}
	return ""
}
