package rest

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/display"
)

// Address names a table in a catalog: iceberg://host:port/path?warehouse=name#namespace.table?snapshot=id.
type Address struct {
	// Name is safe to show.
	Name     string
	Snapshot address.Snapshot

	// base is the URL to which /v1 is added.
	base      url.URL
	namespace []string
	table     string

	warehouse, prefix string
	// login is the middle of the names of the variables that hold the secrets.
	login              string
	oauthServer, scope string
}

var optionNames = []string{"warehouse", "prefix", "ssl", "login", "oauth-server", "scope", "snapshot", "timestamp"}

var errSecretInAddress = errors.New("an address takes no user and no secret; set " + tokenVariable + ", or " + clientVariable + " and " + secretVariable)

// Parse takes the options before the '#', or after the table. Name is set even on an error, and no error repeats a secret.
func Parse(text string) (Address, error) {
	database, _, err := address.ParseDatabase(text)
	if err != nil {
		return Address{Name: address.Iceberg + "://…"}, err
	}
	var lateOptions string
	database.Table, lateOptions = cutOptions(database.Table)
	location := *database.URL
	database.URL.User = nil
	a := Address{Name: database.String(), base: url.URL{Scheme: "https", Host: location.Host, Path: location.Path}}
	if a.IsLocal() && location.Port() != "443" && location.Port() != "8443" {
		a.base.Scheme = "http"
	}
	location.RawQuery += "&" + lateOptions
	if _, hasSecret := address.WithoutSecrets(location); hasSecret || location.User != nil {
		return a, errSecretInAddress
	}
	if err := a.setOptions(location.RawQuery); err != nil {
		return a, err
	}
	parts := database.NameParts()
	if location.Hostname() == "" || len(parts) < 2 || slices.Contains(parts, "") {
		return a, errors.New("the address does not name one table; write it as iceberg://host:port/path#namespace.table")
	}
	a.namespace = parts[:len(parts)-1]
	a.table = parts[len(parts)-1]
	return a, nil
}

// cutOptions cuts at the first '?' that is not in a quoted name. An option's value may have more of either.
func cutOptions(fragment string) (table, options string) {
	isQuoted := false
	for i, r := range fragment {
		if r == '"' {
			isQuoted = !isQuoted
		}
		if r == '?' && !isQuoted {
			return fragment[:i], fragment[i+1:]
		}
	}
	return fragment, ""
}

func (a *Address) setOptions(query string) error {
	given := map[string]bool{}
	for name, value := range address.Options(query) {
		if given[name] {
			return fmt.Errorf("the address gives %s twice, and it takes one value; leave one out", name)
		}
		given[name] = true
		if err := a.set(name, value); err != nil {
			return err
		}
	}
	return nil
}

func (a *Address) set(name, value string) error {
	switch name {
	case "snapshot", "timestamp", "version":
		return a.Snapshot.Set(name, value)
	case "warehouse":
		a.warehouse = value
	case "prefix":
		a.prefix = value
	case "login":
		a.login = strings.ToUpper(strings.ReplaceAll(value, "-", "_"))
	case "scope":
		a.scope = value
	case "oauth-server":
		server, err := url.Parse(value)
		if err != nil || server.Scheme != "https" && server.Scheme != "http" || server.Host == "" || server.User != nil {
			return errors.New("oauth-server in an address takes the URL that gives out tokens, without a user; write it as https://host/path")
		}
		a.oauthServer = value
	case "ssl":
		isEncrypted, err := strconv.ParseBool(value)
		if err != nil {
			return errors.New("the option ssl is neither true nor false; correct it")
		}
		a.base.Scheme = "http"
		if isEncrypted {
			a.base.Scheme = "https"
		}
	default:
		return fmt.Errorf("unknown option %q in the address; %s", name, display.Suggest(name, optionNames))
	}
	return nil
}

// IsLocal reports whether the catalog is on this machine.
func (a Address) IsLocal() bool {
	host, _ := netip.ParseAddr(a.base.Hostname())
	return host.IsLoopback() || a.base.Hostname() == "localhost"
}

// Catalog identifies the catalog. It is the same for every login.
func (a Address) Catalog() string {
	return path.Join(strings.ToLower(a.base.Host), a.base.Path, cmp.Or(a.prefix, a.warehouse))
}

// Location identifies the table.
func (a Address) Location() string {
	return a.Catalog() + "#" + strings.Join(a.namespace, ".") + "." + a.table
}
