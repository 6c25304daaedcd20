// Package azure reaches the containers of Azure Blob Storage.
package azure

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/rowdrift/rowdrift/internal/storage"
	"github.com/rowdrift/rowdrift/internal/storage/remote"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// Connect returns a container of the account that the environment names.
func Connect(ctx context.Context, name string, limit wait.Limit) (*remote.Store, error) {
	options := &container.ClientOptions{ClientOptions: azcore.ClientOptions{
		Transport: remote.BucketClient(limit, nil, "AZURE_ALLOW_HTTP"),
		Retry:     policy.RetryOptions{MaxRetries: -1},
	}}
	client, err := newClient(ctx, name, limit, options)
	if err != nil {
		return nil, err
	}
	location, err := url.Parse(client.URL())
	if err != nil || location.Scheme != "https" && location.Scheme != "http" || location.Host == "" {
		return nil, &storage.Failure{Message: "the account, the endpoint and the token for Azure make no URL", Remedy: "check the AZURE_STORAGE_ variables"}
	}
	// An emulator has the account in the path.
	account, _, isEmulated := strings.Cut(strings.TrimPrefix(location.Path, "/"), "/")
	if !isEmulated {
		account, _, _ = strings.Cut(location.Host, ".")
	}
	return &remote.Store{Service: &service{client: client, account: account, container: name}, Scheme: "az", Bucket: name, Limit: limit}, nil
}

// newClient repeats no error of the SDK, since those quote what they cannot parse. Each setting has the name that the
// Azure CLI gives it, and that of the lake tools.
func newClient(ctx context.Context, name string, limit wait.Limit, options *container.ClientOptions) (*container.Client, error) {
	if settings := os.Getenv("AZURE_STORAGE_CONNECTION_STRING"); settings != "" {
		client, err := container.NewClientFromConnectionString(settings, name, options)
		if err != nil {
			return nil, &storage.Failure{Message: "AZURE_STORAGE_CONNECTION_STRING is not valid", Remedy: "copy all of it from the account's access keys, in quotes"}
		}
		return client, nil
	}
	account := cmp.Or(os.Getenv("AZURE_STORAGE_ACCOUNT"), os.Getenv("AZURE_STORAGE_ACCOUNT_NAME"))
	if account == "" {
		return nil, &storage.Failure{Message: "no account of Azure is named", Remedy: "set AZURE_STORAGE_ACCOUNT or AZURE_STORAGE_CONNECTION_STRING"}
	}
	endpoint := cmp.Or(os.Getenv("AZURE_STORAGE_SERVICE_ENDPOINT"), os.Getenv("AZURE_STORAGE_ENDPOINT"), "https://"+account+".blob.core.windows.net")
	location := strings.TrimSuffix(endpoint, "/") + "/" + name
	key := cmp.Or(os.Getenv("AZURE_STORAGE_KEY"), os.Getenv("AZURE_STORAGE_ACCOUNT_KEY"))
	token := strings.TrimPrefix(os.Getenv("AZURE_STORAGE_SAS_TOKEN"), "?")
	switch {
	case remote.IsSet("AZURE_SKIP_SIGNATURE"):
		return container.NewClientWithNoCredential(location, options)
	case key != "":
		credential, err := container.NewSharedKeyCredential(account, key)
		if err != nil {
			return nil, &storage.Failure{Message: "the key for Azure is not in base64", Remedy: "set AZURE_STORAGE_KEY to one of the account's access keys"}
		}
		return container.NewClientWithSharedKeyCredential(location, credential, options)
	case token != "":
		return container.NewClientWithNoCredential(location+"?"+token, options)
	}
	credential, err := identity(ctx, limit)
	if err != nil {
		return nil, cmp.Or[error](ctx.Err(), errNoCredentials)
	}
	return container.NewClient(location, credential, options)
}

var errNoCredentials = &storage.Failure{
	Message: "there are no valid credentials for Azure",
	Remedy:  "set AZURE_STORAGE_KEY or AZURE_STORAGE_SAS_TOKEN, or run az login. For a public container, set AZURE_SKIP_SIGNATURE=true",
}

// identity returns a credential of Microsoft Entra that has given a token.
func identity(ctx context.Context, limit wait.Limit) (azcore.TokenCredential, error) {
	credential, err := azidentity.NewDefaultAzureCredential(nil)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, limit.Silence())
	defer cancel()
	_, err = credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{"https://storage.azure.com/.default"}})
	return credential, err
}
