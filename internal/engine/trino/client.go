package trino

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/trinodb/trino-go-client/trino"
)

// dialer lets the driver retry only a server that was reached before, so that a wrong address fails at once.
type dialer struct{ wasReached atomic.Bool }

func (d *dialer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	switch {
	case err == nil:
		d.wasReached.Store(true)
	case !d.wasReached.Load() && ctx.Err() == nil:
		// The driver decides whether to retry by the error's type, so hide the type.
		err = errors.New(err.Error())
	}
	return conn, err
}

// limitRequestTime gives the driver an HTTP client with a timeout for each request. That does not limit a
// query's running time, because the coordinator answers each poll within a few seconds.
func limitRequestTime(config *trino.Config, silence time.Duration) error {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: new(dialer).dial, ForceAttemptHTTP2: true, IdleConnTimeout: 90 * time.Second}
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
	// A request is sent again for as long as a server may be silent, however many tries that makes.
	config.RequestRetryMaxAttempts = cmp.Or(config.RequestRetryMaxAttempts, new(math.MaxInt32))
	config.RequestRetryTimeout = cmp.Or(config.RequestRetryTimeout, &silence)

	// The transport has these now, and the driver refuses them beside a client.
	config.HTTPProxy = ""
	config.SOCKSProxy = ""
	config.SSLCertPath = ""
	config.SSLClientCertPath = ""
	config.SSLClientKeyPath = ""
	config.SSLVerification = ""
	return nil
}
