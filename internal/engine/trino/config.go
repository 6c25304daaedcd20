package trino

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trinodb/trino-go-client/trino"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/display"
)

// secretOptions are those whose values an error must not repeat.
var secretOptions = []string{"accessToken", "extra_credentials"}

// options lists ssl and the driver's own options. The driver would ignore a misspelled one, and might then
// connect without TLS.
var options = append([]string{
	"ssl", "schema", "source", "session_properties", "roles", "clientTags", "client_info", "trace_token", "resourceEstimates",
	"SSLCertPath", "SSLClientCertPath", "SSLClientKeyPath", "SSLVerification", "httpProxy", "socksProxy",
	"KerberosEnabled", "KerberosKeytabPath", "KerberosPrincipal", "KerberosRealm", "KerberosConfigPath", "KerberosRemoteServiceName",
	"KerberosCredentialCachePath", "KerberosServicePrincipalPattern", "KerberosUseCanonicalHostname",
	"externalAuthentication", "externalAuthenticationTimeout", "query_timeout", "request_retry_timeout", "request_retry_max_attempts",
}, secretOptions...)

func configure(database address.Database) (*trino.Config, error) {
	location := *database.URL
	given := database.URL.Query()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(options, name) {
			return nil, fmt.Errorf("the address has the unknown option %q; %s", name, display.Suggest(name, options))
		}
	}
	if err := setSchemeAndLogin(&location, given); err != nil {
		return nil, err
	}
	config, err := trino.ParseDSN(location.String())
	if err == nil {
		_, err = trino.NewConnector(config)
	}
	switch {
	case err != nil && slices.ContainsFunc(secretOptions, given.Has):
		return nil, errors.New("the address has an invalid option; correct it")
	case err != nil:
		return nil, fmt.Errorf("the address has an invalid setting: %s; correct it", strings.TrimPrefix(err.Error(), "trino: "))
	case config.Catalog == "":
		return nil, errors.New("the address names no catalog; write it as trino://user@host:8080/catalog#schema.table")
	case config.Schema == "" && database.Query == "" && database.CandidateNames()[0].Schema == "":
		return nil, errors.New("the address names no schema; write it as trino://user@host:8080/catalog#schema.table")
	}
	config.Catalog = strings.ToLower(config.Catalog)
	config.Schema = strings.ToLower(config.Schema)
	config.TimeZone = "UTC"
	config.Source = cmp.Or(given.Get("source"), "rowdrift")
	// The driver would end a query after ten hours.
	config.QueryTimeout = cmp.Or(config.QueryTimeout, new(time.Duration(math.MaxInt64)))
	return config, limitRequestTime(config, database.Wait.Silence())
}

// setSchemeAndLogin chooses between HTTP and HTTPS, and fills in the port, the user and the password.
func setSchemeAndLogin(location *url.URL, given url.Values) (err error) {
	user := cmp.Or(location.User.Username(), os.Getenv("USER"), os.Getenv("USERNAME"))
	password, hasPassword := location.User.Password()
	hasSecret := hasPassword || given.Has("accessToken")
	tls := hasSecret || location.Port() == "443" || location.Port() == "8443"
	if given.Has("ssl") {
		if tls, err = strconv.ParseBool(given.Get("ssl")); err != nil {
			return errors.New("the option ssl is neither true nor false; correct it")
		}
	}
	switch {
	case location.Hostname() == "":
		return errors.New("the address names no host; write it as trino://user@host:8080/catalog#schema.table")
	case hasSecret && !tls:
		return errors.New("a password or a token is sent only over TLS; leave it out, or leave out ssl=false")
	case tls:
		location.Scheme = "https"
		password = cmp.Or(password, os.Getenv("TRINO_PASSWORD"))
	default:
		location.Scheme = "http"
		if location.Port() == "" {
			location.Host += ":8080"
		}
	}
	location.User = url.User(user)
	if password != "" {
		location.User = url.UserPassword(user, password)
	}
	return nil
}
