package oracle

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// server is what it takes to open one more session.
type server struct {
	location *url.URL
	wait     wait.Limit
}

// configure returns the driver's URL. Its options pass through, except those that change how values arrive.
func configure(database address.Database) (*url.URL, error) {
	location := *database.URL
	options := url.Values{}
	prefetch := strconv.FormatInt(rowsPerFetch(database.Memory, assumedWidth), 10)
	named := strings.Trim(location.Path, "/") != ""
	for name, settings := range location.Query() {
		upper := strings.ToUpper(name)
		switch upper {
		case "ENABLE_OOB", "USE_OOB", "ENABLE URGENT DATA TRANSPORT":
			// The driver sends urgent data only on a bare socket, which could not be watched.
		case "CHARSET", "CLIENT CHARSET", "LANGUAGE", "TERRITORY", "LOB FETCH":
		case prefetchOption:
			prefetch = settings[0]
		default:
			options[name] = settings
			named = named || upper == "SID" || upper == "SERVICE NAME" || upper == "CONNSTR"
		}
	}
	if !named {
		return nil, errors.New("the address names no service; add one to the URL's path, as in oracle://user@host/service#table")
	}
	options.Set(prefetchOption, prefetch)
	// Fetched inline, an empty BLOB would arrive as NULL.
	options.Set("LOB FETCH", "POST")
	if _, inURL := location.User.Password(); !inURL && os.Getenv("ORACLE_PASSWORD") != "" {
		location.User = url.UserPassword(location.User.Username(), os.Getenv("ORACLE_PASSWORD"))
	}
	location.Host = net.JoinHostPort(cmp.Or(location.Hostname(), "127.0.0.1"), cmp.Or(location.Port(), "1521"))
	location.RawQuery = options.Encode()
	return &location, nil
}
