package sqlserver

import (
	"cmp"
	"errors"
	"net/url"
	"os"
	"strings"

	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/rowdrift/rowdrift/internal/address"
)

// configure reads the URL's path as a database, as for every other engine. Where an
// option names the database, the path is an instance, as the driver has it.
func configure(database address.Database) (msdsn.Config, error) {
	location := *database.URL
	options := url.Values{}
	for name, settings := range location.Query() {
		options[strings.ToLower(name)] = settings
	}
	// These change how values arrive.
	options.Del("timezone")
	options.Del("guid conversion")
	if !options.Has("database") {
		name := strings.Trim(location.Path, "/")
		location.Path = ""
		location.RawPath = ""
		if name != "" {
			options.Set("database", name)
		}
	}
	if _, inURL := location.User.Password(); !inURL && !options.Has("password") {
		if user := cmp.Or(location.User.Username(), os.Getenv("SQLCMDUSER")); user != "" {
			location.User = url.UserPassword(user, os.Getenv("SQLCMDPASSWORD"))
		}
	}
	options.Set("app name", cmp.Or(options.Get("app name"), "rowdrift"))
	location.Host = cmp.Or(location.Host, "127.0.0.1")
	location.RawQuery = options.Encode()
	config, err := msdsn.Parse(location.String())
	if err != nil {
		return config, errors.New("the address has an invalid option: " + err.Error() + "; correct it")
	}
	// By itself the driver encrypts only the login. It checks no certificate unless the address has encrypt.
	if !options.Has("encrypt") {
		config.Encryption = msdsn.EncryptionRequired
	}
	return config, nil
}
