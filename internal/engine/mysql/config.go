package mysql

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/rowdrift/rowdrift/internal/address"
)

// configure takes what the URL leaves open from ~/.my.cnf, then the environment.
func configure(database address.Database) (*mysql.Config, error) {
	location := database.URL
	file, err := clientOptions()
	if err != nil {
		return nil, err
	}
	query := location.Query()
	take := func(names ...string) (setting string) {
		for _, name := range names {
			setting = cmp.Or(setting, query.Get(name))
			query.Del(name)
		}
		return cmp.Or(setting, file[names[0]])
	}
	password, inURL := location.User.Password()
	fallback := cmp.Or(take("password"), os.Getenv("MYSQL_PWD"))
	if !inURL {
		password = fallback
	}
	user := cmp.Or(location.User.Username(), take("user"), os.Getenv("USER"))
	socket := take("socket")
	mode := take("ssl-mode", "sslmode")
	authority := take("ssl-ca")
	certificate := take("ssl-cert")
	key := take("ssl-key")
	// The driver's other options pass through, except those that change how values arrive.
	take("parseTime", "loc", "charset", "collation", "multiStatements", "tinyInt1IsBool")
	config, err := mysql.ParseDSN("/?" + query.Encode())
	if err != nil {
		return nil, fmt.Errorf("the address has an invalid option: %w; correct it", err)
	}
	host := cmp.Or(location.Hostname(), file["host"], os.Getenv("MYSQL_HOST"), "127.0.0.1")
	config.Net = "tcp"
	config.Addr = net.JoinHostPort(host, cmp.Or(location.Port(), file["port"], os.Getenv("MYSQL_TCP_PORT"), "3306"))
	if socket != "" && (location.Host == "" || location.Query().Has("socket")) {
		config.Net = "unix"
		config.Addr = socket
	}
	config.User = user
	config.Passwd = password
	config.DBName = strings.TrimPrefix(location.Path, "/")
	config.Timeout = cmp.Or(config.Timeout, database.Wait.Connecting())
	config.Logger = &mysql.NopLogger{}
	config.ClientFoundRows = true
	// The driver has derived these from its default host.
	config.TLS = nil
	if config.TLSConfig == "" {
		err = configureTLS(config, host, mode, authority, certificate, key)
	}
	return config, err
}

// configureTLS follows the options of the mysql client.
func configureTLS(config *mysql.Config, host, mode, authority, certificate, key string) error {
	settings := &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12}
	if authority != "" {
		pem, err := os.ReadFile(authority)
		settings.RootCAs = x509.NewCertPool()
		if err != nil || !settings.RootCAs.AppendCertsFromPEM(pem) {
			return fmt.Errorf("ssl-ca %s holds no certificate that can be read; check the path", authority)
		}
		mode = cmp.Or(mode, "verify-ca")
	}
	if certificate != "" {
		pair, err := tls.LoadX509KeyPair(certificate, key)
		if err != nil {
			return fmt.Errorf("cannot load ssl-cert and ssl-key: %w; check both files", err)
		}
		settings.Certificates = []tls.Certificate{pair}
	}
	switch strings.ReplaceAll(strings.ToLower(mode), "_", "-") {
	case "disabled", "disable":
		return nil
	case "", "preferred", "prefer":
		settings.InsecureSkipVerify = true
		config.AllowFallbackToPlaintext = true
	case "required", "require":
		settings.InsecureSkipVerify = true
	case "verify-ca":
		settings.InsecureSkipVerify = true
		settings.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state, settings.RootCAs) }
	case "verify-identity", "verify-full":
	default:
		return errors.New("ssl-mode is unknown; use disabled, preferred, required, verify_ca or verify_identity")
	}
	config.TLS = settings
	return nil
}

func verifyChain(state tls.ConnectionState, roots *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range state.PeerCertificates[1:] {
		options.Intermediates.AddCert(certificate)
	}
	_, err := state.PeerCertificates[0].Verify(options)
	return err
}
