package address

import (
	"regexp"
	"strings"
	"sync"
)

// passwordPattern matches an address from its start to past its password. A password may hold
// any character, so a match reaches to the last '@' or to the end of the text.
var passwordPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?is)` + strings.Join([]string{
		`[a-z][\w+.-]+:/+[^\s/:?#]*:.*@`,                                                       // postgres://user:password@host
		`[a-z][\w+.-]+://\S*[?&;]\w*(password|pwd|token|secret)=.*`,                            // postgres://host?password=…
		`[a-z][\w+.-]+://\S*[?&](sig|[\w-]*(signature|credential|(api|access)[_-]?key)\w*)=.*`, // a signed URL
		`https?://[^\s/?#]+@.*`,                                                                // a token in place of a user
		`\b(host|server|user|dbname|uid|user id)=[^,]*[ ;](password|pwd)=.*`,                   // a connection string
		`^[\w.-]+:\S+@[\w.:-]*/`,                                                               // a URL that has lost its scheme
		`\S*:\S*@(tcp|unix)\(`,                                                                 // the form of Go's MySQL driver
	}, "|"))
})

// ShowsPassword reports whether text holds an address with its password or signature.
func ShowsPassword(text string) bool {
	return strings.ContainsAny(text, "@=") && passwordPattern().MatchString(text)
}

// HidePasswords cuts out of text whatever makes ShowsPassword true.
func HidePasswords(text string) string { return passwordPattern().ReplaceAllString(text, "…") }

// hidesURL reports whether a URL with a password was given where the name of a table, a sheet or an option belongs.
// Error messages would print it as that name.
func hidesURL(address string) bool {
	location, part, _ := strings.Cut(address, "#")
	isQuery := strings.HasPrefix(strings.TrimSpace(part), "(")
	isURL := Scheme(address) != "" && Scheme(address) != FileScheme
	return !isQuery && ShowsPassword(part) || !isURL && ShowsPassword(location) && !exists(location)
}
