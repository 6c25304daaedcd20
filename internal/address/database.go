package address

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/wait"
)

// FileScheme is that of a database file, whether or not its address says so.
const FileScheme = "sqlite"

// Database is the address of a table or a query in a database.
type Database struct {
	// Scheme is in lower case.
	Scheme string
	// URL locates a server, and Path a database file.
	URL  *url.URL
	Path string
	// Either Table is set, as it was written, or Query, without its parentheses.
	Table, Query string
	// Wait and Memory are not parsed from the address. They are settings of the run that travel with it to the code
	// that connects. Memory is in bytes, or 0 for no limit.
	Wait   wait.Limit
	Memory int64
}

// ParseDatabase reports whether the address is that of a database, and parses it.
// No error repeats any part of a URL, which may hold a password.
func ParseDatabase(address string) (d Database, found bool, err error) {
	if IsRemote(address) {
		return Database{}, false, nil
	}
	if hidesURL(address) {
		return Database{}, true, errURL
	}
	var fragment string
	d.Scheme = Scheme(address)
	switch {
	case d.Scheme == FileScheme:
		d.Path, fragment, _ = strings.Cut(address[len(FileScheme+"://"):], "#")
	case d.Scheme != "":
		if d.URL, fragment, err = parseURL(address); err != nil {
			return d, true, err
		}
	default:
		d.Path, fragment, found = cutDatabaseFile(address)
		if !found && holdsPassword(address) {
			return Database{}, true, errURL
		}
		if !found {
			return Database{}, false, nil
		}
		d.Scheme = FileScheme
	}
	fragment = strings.TrimSpace(fragment)
	if inner, opened := strings.CutPrefix(fragment, "("); opened && strings.HasSuffix(inner, ")") {
		d.Query = strings.TrimRight(strings.TrimSpace(inner[:len(inner)-1]), "; \t\r\n")
	} else {
		d.Table = fragment
	}
	return d, true, nil
}

var errURL = errors.New("the address is not a valid URL; write it as scheme://user:password@host:port/database#table, " +
	"with any # / ? or % in the password as %23 %2F %3F or %25")

func parseURL(address string) (*url.URL, string, error) {
	location, fragment, _ := strings.Cut(address, "#")
	parsed, err := url.Parse(location)
	if err != nil {
		return nil, "", errURL
	}
	// If a password holds an unescaped # / or ?, its closing '@' ends up in the fragment, the path or the options.
	// Refuse such a URL, since messages show those parts.
	isQuery := strings.HasPrefix(strings.TrimSpace(fragment), "(") && strings.HasSuffix(strings.TrimSpace(fragment), ")")
	_, afterAt, _ := strings.Cut(fragment, "@")
	inFragment := !isQuery && (strings.ContainsAny(afterAt, "/#") || afterAt != "" && parsed.Path == "")
	inOptions := strings.Contains(parsed.RawQuery, "@") && parsed.Path == "" && parsed.Port() != ""
	if strings.Contains(parsed.Path, "@") || inFragment || inOptions {
		return nil, "", errURL
	}
	return parsed, fragment, nil
}

// holdsPassword recognises a mistyped URL or another tool's connection string,
// which the error for a missing file would print in full.
func holdsPassword(address string) bool {
	path, _ := split(address, '?')
	if file, _ := split(address, '#'); exists(address) || exists(path) || exists(file) || path == Stdin {
		return false
	}
	login, _, atHost := strings.Cut(address, "@")
	// A colon in second position is that of a Windows drive, as in C:/data@2026.csv.
	colon := strings.Index(login, ":")
	lower := strings.ToLower(address)
	return atHost && colon > 0 && !strings.HasPrefix(filepath.ToSlash(login[1:]), ":/") && !strings.ContainsAny(login[:colon], "#?") ||
		strings.Contains(lower, "password=") || strings.Contains(lower, "pwd=")
}

// NamesDatabaseFile reports whether a path has an extension of SQLite.
func NamesDatabaseFile(path string) bool {
	return slices.Contains([]string{"db", "db3", "sqlite", "sqlite3"}, Extension(path))
}

// cutDatabaseFile splits "shop.db#orders". A file that exists under the literal name wins.
func cutDatabaseFile(address string) (path, fragment string, found bool) {
	if exists(address) {
		return address, "", isSQLite(address)
	}
	for i := range len(address) {
		if address[i] == '#' && (NamesDatabaseFile(address[:i]) || isSQLite(address[:i])) {
			return address[:i], address[i+1:], true
		}
	}
	return "", "", false
}

// isSQLite looks only into regular files: reading from a pipe would consume it.
func isSQLite(path string) bool {
	const magic = "SQLite format 3\x00"
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	head := make([]byte, len(magic))
	_, err = file.ReadAt(head, 0)
	return errors.Join(err, file.Close()) == nil && string(head) == magic
}

// String returns the address without its password and options, and with a long query cut.
func (d Database) String() string {
	const longestQuery = 48
	fragment := d.Table
	if words := []rune(strings.Join(strings.Fields(d.Query), " ")); len(words) > longestQuery {
		fragment = "(" + string(words[:longestQuery]) + "…)"
	} else if d.Query != "" {
		fragment = "(" + string(words) + ")"
	}
	location := d.Path
	switch {
	case d.URL != nil && d.URL.User != nil:
		location = d.Scheme + "://" + d.URL.User.Username() + "@" + d.URL.Host + d.URL.Path
	case d.URL != nil:
		location = d.Scheme + "://" + d.URL.Host + d.URL.Path
	case location == "":
		return strings.TrimPrefix(d.Scheme+"://…", "://")
	}
	return strings.TrimSuffix(location+"#"+fragment, "#")
}

// TableName is a table's name and, unless the engine is to choose, its schema.
type TableName struct{ Schema, Name string }

// CandidateNames returns the ways to read the table's name, the likeliest first. For example, a.b is the table b in the
// schema a, or else a table named "a.b". Quoting a part keeps its dots from being taken for separators.
func (d Database) CandidateNames() []TableName {
	parts := d.NameParts()
	whole := TableName{Name: d.Table}
	if len(parts) == 1 {
		return slices.Compact([]TableName{{Name: parts[0]}, whole})
	}
	return []TableName{{parts[0], strings.Join(parts[1:], ".")}, whole}
}

// NameParts splits the table's name at the dots that are not in quotes.
func (d Database) NameParts() (parts []string) {
	rest := d.Table
	for more := true; more; {
		var part string
		part, rest, more = cutName(rest)
		parts = append(parts, part)
	}
	return parts
}

// cutName takes one part from a dotted name, without its quotes.
func cutName(text string) (name, rest string, more bool) {
	if quote := text[:min(len(text), 1)]; quote == `"` || quote == "`" {
		for end := 1; end < len(text); end++ {
			if text[end] != quote[0] {
				continue
			}
			if end+1 == len(text) || text[end+1] == '.' {
				return strings.ReplaceAll(text[1:end], quote+quote, quote), text[min(end+2, len(text)):], end+1 < len(text)
			}
			end++
		}
	}
	return strings.Cut(text, ".")
}
