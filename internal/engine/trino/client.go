package trino

import (
	"cmp"
	"net/http"
	"net/url"
	"time"

	"github.com/trinodb/trino-go-client/trino"
)

// boundRequests gives the driver a client that waits only so long for each answer. The coordinator
// answers a poll within a few seconds however long the query takes, so no query is cut for running.
func boundRequests(config *trino.Config, silence time.Duration) error {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: 90 * time.Second}
	var err error
	if transport.TLSClientConfig, err = config.TLSConfig(); err != nil {
		return err
	}
	switch {
	case config.HTTPProxy != "":
		transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: config.HTTPProxy})
	case config.SOCKSProxy != "":
		transport.Proxy = http.ProxyURL(&url.URL{Scheme: "socks5", Host: config.SOCKSProxy})
	}
	config.HTTPClient = &http.Client{Transport: transport, Timeout: silence}
	// The driver would otherwise send a poll that timed out again and again.
	config.RequestRetryTimeout = cmp.Or(config.RequestRetryTimeout, &silence)

	// The transport has these now, and the driver refuses them beside a client.
	config.HTTPProxy, config.SOCKSProxy = "", ""
	config.SSLCertPath, config.SSLClientCertPath, config.SSLClientKeyPath, config.SSLVerification = "", "", "", ""
	return nil
}
