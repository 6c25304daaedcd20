package address

import (
	"net/url"
	"slices"
	"strings"
)

// secretWords mark the drivers' options that hold a secret, or could.
var secretWords = []string{"pass", "pwd", "secret", "token", "credential", "header"}

// WithoutSecrets returns a server's URL in a form that may be stored, and reports whether it left anything out.
func WithoutSecrets(location url.URL) (public string, hadSecret bool) {
	_, hadSecret = location.User.Password()
	if hadSecret {
		location.User = url.User(location.User.Username())
	}
	options := strings.Split(location.RawQuery, "&")
	kept := slices.DeleteFunc(slices.Clone(options), func(option string) bool {
		// Some drivers also take a semicolon between options.
		name, _, _ := strings.Cut(option, "=")
		if strings.Contains(option, ";") {
			name = option
		}
		name, err := url.QueryUnescape(name)
		name = strings.ToLower(name)
		return err != nil || name != "passfile" && slices.ContainsFunc(secretWords, func(word string) bool { return strings.Contains(name, word) })
	})
	location.RawQuery = strings.Join(kept, "&")
	return location.String(), hadSecret || len(kept) < len(options)
}
