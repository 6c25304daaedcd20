package rest

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"

	"github.com/rowdrift/rowdrift/internal/format/iceberg"
	"github.com/rowdrift/rowdrift/internal/storage/remote"
	"github.com/rowdrift/rowdrift/internal/wait"
)

const (
	tokenVariable     = "ICEBERG_TOKEN"
	clientVariable    = "ICEBERG_CLIENT_ID"
	secretVariable    = "ICEBERG_CLIENT_SECRET" //nolint:gosec // it is a name
	allowHTTPVariable = "ICEBERG_ALLOW_HTTP"
)

// client follows no redirect, which could take a secret to another host. It shows nothing of what a server says but
// the status and the name of the error, since a message may repeat a secret.
type client struct {
	at    Address
	limit wait.Limit
	http  *http.Client
	token string
}

// variable returns the name that a variable has under the address's login.
func (a Address) variable(name string) string {
	if a.login == "" {
		return name
	}
	return strings.Replace(name, "_", "_"+a.login+"_", 1)
}

func connect(ctx context.Context, at Address, limit wait.Limit) (*client, error) {
	c := &client{at: at, limit: limit, http: remote.BucketClient(limit, nil, allowHTTPVariable)}
	c.token = strings.TrimSpace(os.Getenv(at.variable(tokenVariable)))
	secret := os.Getenv(at.variable(secretVariable))
	switch {
	case c.token != "" && secret != "":
		return nil, fmt.Errorf("both %s and %s are set; unset one", at.variable(tokenVariable), at.variable(secretVariable))
	case secret != "":
		if err := c.logIn(ctx, os.Getenv(at.variable(clientVariable)), secret); err != nil {
			return nil, err
		}
	case c.token != "":
	case at.login != "" || at.oauthServer != "":
		return nil, errors.New("the address asks for a login, and the environment has none; set " + c.variables())
	default:
		// With no secret to send, ssl=false is enough.
		c.http.Transport = remote.Transport(limit, nil)
	}
	if strings.ContainsFunc(c.token, unicode.IsControl) {
		return nil, errors.New("the token has a line break or another control character; check " + c.variables())
	}
	return c, nil
}

func (c *client) variables() string {
	return fmt.Sprintf("%s, or %s and %s", c.at.variable(tokenVariable), c.at.variable(clientVariable), c.at.variable(secretVariable))
}

func (c *client) url(route string) string {
	return strings.TrimSuffix(c.at.base.String(), "/") + "/v1/" + route
}

// logIn gets a token for OAuth's client credentials. It is used at once, and so is never renewed.
func (c *client) logIn(ctx context.Context, id, secret string) error {
	form := url.Values{"grant_type": {"client_credentials"}, "client_secret": {secret}, "scope": {cmp.Or(c.at.scope, "catalog")}}
	if id != "" {
		form.Set("client_id", id)
	}
	var reply struct {
		Token string `json:"access_token"`
	}
	err := c.request(ctx, http.MethodPost, cmp.Or(c.at.oauthServer, c.url("oauth/tokens")), form.Encode(), &reply)
	switch {
	case errors.Is(err, fs.ErrNotExist) || err == nil && reply.Token == "":
		return errors.New("the server gives out no tokens at that address; name the one that does with ?oauth-server=https://host/path")
	case err != nil:
		return fmt.Errorf("cannot log in: %w", err)
	}
	c.token = reply.Token
	return nil
}

func (c *client) get(ctx context.Context, route string, reply any) error {
	return c.request(ctx, http.MethodGet, c.url(route), "", reply)
}

// request decodes the answer into reply.
func (c *client) request(ctx context.Context, method, location, form string, reply any) error {
	var body []byte
	err := remote.Retry(ctx, c.limit, func() error {
		request, err := http.NewRequestWithContext(ctx, method, location, strings.NewReader(form))
		if err != nil {
			return errors.New("the prefix makes no valid URL; check it")
		}
		body, err = c.send(request)
		return err
	})
	if err != nil {
		return err
	}
	if err := iceberg.CheckLimits(body); err != nil {
		return err
	}
	if json.Unmarshal(body, reply) != nil {
		// The cause may quote a secret.
		return errors.New("the answer is not that of an Iceberg REST catalog; check the host, the port and the path")
	}
	return nil
}

func (c *client) send(request *http.Request) ([]byte, error) {
	request.Header.Set("Accept", "application/json")
	if request.Method == http.MethodPost {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	} else {
		request.Header.Set("X-Iceberg-Access-Delegation", "vended-credentials")
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if _, isPlain := errors.AsType[tls.RecordHeaderError](err); isPlain || errors.Is(err, http.ErrSchemeMismatch) {
		return nil, errors.New("the server does not speak TLS; check the port, or add ?ssl=false")
	}
	if err != nil {
		return nil, remote.Unanswered(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, iceberg.MaxMetadataSize+1))
	if err != nil {
		return nil, remote.Unanswered(err)
	}
	if response.StatusCode != http.StatusOK {
		return nil, c.refusal(request, response.StatusCode, body)
	}
	return body, nil
}

func (c *client) refusal(request *http.Request, status int, body []byte) error {
	const tokenExpired = 419
	var reply struct {
		Error struct {
			Type string `json:"type"`
		} `json:"error"`
	}
	_ = json.Unmarshal(body, &reply) // the status is enough
	kind := reply.Error.Type
	if !strings.HasSuffix(kind, "Exception") {
		kind = ""
	}
	denied := "check " + c.variables() + ", and the rights to the table"
	switch {
	case status/100 == 3:
		return fmt.Errorf("the server answers with a redirect (%d), which is not followed; name the catalog by its own address", status)
	case status == tokenExpired:
		return errors.New("the token has expired; set a new one in " + c.at.variable(tokenVariable))
	case request.Method == http.MethodPost && (status == http.StatusBadRequest || status == http.StatusUnauthorized):
		return fmt.Errorf("the server refused the client (%d); check %s, %s and the option scope", status, c.at.variable(clientVariable), c.at.variable(secretVariable))
	case status == http.StatusBadRequest:
		return errors.New("the server refused the request (400); check the options warehouse and prefix, and the table's name")
	}
	return remote.Refusal(status, kind, denied)
}
