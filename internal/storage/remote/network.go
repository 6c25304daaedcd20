package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"time"

	"github.com/rowdrift/rowdrift/internal/storage"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// Transport bounds each wait for the server, but not how long a transfer takes. config may be nil.
//
// It speaks HTTP/1.1, where a request has a connection to itself, so that a silent connection means a silent request.
func Transport(limit wait.Limit, config *tls.Config) *http.Transport {
	const mostIdle = 32
	dialer := net.Dialer{Timeout: limit.Connecting()}
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: limit.Connecting(),
		MaxIdleConnsPerHost: mostIdle,
		IdleConnTimeout:     15 * time.Second,
		// Sizes and ranges are those of the file as it is stored.
		DisableCompression: true,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return watchedConn{conn, limit.Silence()}, nil
		},
	}
}

// watchedConn fails a read or a write once no byte has moved either way for too long.
type watchedConn struct {
	net.Conn
	silence time.Duration
}

func (c watchedConn) Read(into []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence))
	return c.Conn.Read(into)
}

func (c watchedConn) Write(data []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence))
	return c.Conn.Write(data)
}

// BucketClient follows no redirect, and sends nothing unencrypted to another machine unless the variable allowHTTP says so.
func BucketClient(limit wait.Limit, config *tls.Config, allowHTTP string) *http.Client {
	return &http.Client{
		Transport:     encryptedOnly{Transport(limit, config), allowHTTP},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type encryptedOnly struct {
	transport http.RoundTripper
	allowHTTP string
}

func (e encryptedOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	host, _ := netip.ParseAddr(request.URL.Hostname())
	if request.URL.Scheme == "https" || host.IsLoopback() || request.URL.Hostname() == "localhost" || IsSet(e.allowHTTP) {
		return e.transport.RoundTrip(request)
	}
	return nil, &storage.Failure{
		Message: "the endpoint http://" + request.URL.Host + " is not encrypted, so data and tokens would travel in clear",
		Remedy:  "use https://, or set " + e.allowHTTP + "=true",
	}
}

// IsSet reports whether a switch in the environment is on.
func IsSet(variable string) bool {
	isOn, _ := strconv.ParseBool(os.Getenv(variable))
	return isOn
}

// Retry repeats a request that fails with a transient error, for about six seconds. One that meets with silence takes
// all the time that the limit allows, and so is repeated only once.
func Retry(ctx context.Context, limit wait.Limit, request func() error) error {
	const mostTries = 7
	pauses := wait.Doubling(100*time.Millisecond, 4*time.Second)
	var deadline time.Time
	for try := 1; ; try++ {
		err := request()
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		if try == 1 {
			deadline = time.Now().Add(limit.Connecting())
		}
		if !storage.IsTransient(err) || try == mostTries || time.Now().After(deadline) {
			return err
		}
		if err := wait.Pause(ctx, pauses.NextBackOff()); err != nil {
			return err
		}
	}
}

// Unanswered explains a request that got no whole answer. It leaves out the URL, which may be signed.
func Unanswered(err error) error {
	if failure, ok := errors.AsType[*storage.Failure](err); ok {
		return failure
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &storage.Failure{Message: untrusted.Error(), Remedy: "check the host, or name the certificate of its authority in SSL_CERT_FILE"}
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return &storage.Failure{Message: "cannot find the host " + lookup.Name, Remedy: "check its name and the network", IsTransient: !lookup.IsNotFound}
	}
	if _, isPlain := errors.AsType[tls.RecordHeaderError](err); isPlain || errors.Is(err, http.ErrSchemeMismatch) {
		return &storage.Failure{Message: "the server does not speak TLS", Remedy: "check the host and the port"}
	}
	failure := &storage.Failure{Message: "the connection was lost", Remedy: "check the server and the network, and run again", IsTransient: true}
	socket, isSocket := errors.AsType[*net.OpError](err)
	timeout, canTimeOut := errors.AsType[net.Error](err)
	switch {
	case isSocket && (socket.Op == "dial" || socket.Op == "proxyconnect"):
		failure.Message = "cannot connect: " + socket.Error()
		failure.Remedy = "check the host, the port and that the server is running"
	case canTimeOut && timeout.Timeout():
		failure.Message = "the server was silent for too long"
		failure.Remedy = "check the server and the network, or raise --timeout"
		failure.Cause = &wait.TimeoutError{}
	}
	return failure
}

// Refusal explains the status of an answer. code is the server's name for the error, or empty. Its own message is never
// shown, since that may repeat a key or a signature. denied is the remedy for a lack of rights.
func Refusal(status int, code, denied string) error {
	answer := fmt.Sprintf("%d %s", status, cmp.Or(plainWord(code), http.StatusText(status)))
	switch {
	case status == http.StatusNotFound:
		return fs.ErrNotExist
	case status == http.StatusPreconditionFailed || status == http.StatusRequestedRangeNotSatisfiable:
		return storage.ErrChanged
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return &storage.Failure{Message: "access is denied (" + answer + ")", Remedy: denied, Cause: fs.ErrPermission}
	case status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= 500 && status != http.StatusNotImplemented:
		return &storage.Failure{Message: "the server is overloaded or failing (" + answer + ")", Remedy: "run again later", IsTransient: true}
	}
	return &storage.Failure{Message: "the server refused the request (" + answer + ")", Remedy: "check the address, and what the server supports"}
}

// plainWord returns text if it has only letters, and else "".
func plainWord(text string) string {
	for _, r := range text {
		if (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') {
			return ""
		}
	}
	return text
}
