package storagetest

import (
	"context"
	"errors"
	"io"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
)

// The dummy account of Azurite.
const (
	Account    = "dummyaccount"
	AccountKey = "ZHVtbXkta2V5LW9mLXRoZS10ZXN0cw=="
)

// StartAzurite starts Microsoft's emulator of Azure Blob Storage. Its Env has the account's shared key.
func StartAzurite() (*Server, error) {
	ports, err := freePorts(1)
	if err != nil {
		return nil, err
	}
	endpoint := "http://127.0.0.1:" + ports[0] + "/" + Account
	credential, err := azblob.NewSharedKeyCredential(Account, AccountKey)
	if err != nil {
		return nil, err
	}
	options := &azblob.ClientOptions{ClientOptions: azcore.ClientOptions{Retry: policy.RetryOptions{MaxRetries: -1}}}
	client, err := azblob.NewClientWithSharedKeyCredential(endpoint, credential, options)
	if err != nil {
		return nil, err
	}
	s := &Server{Scheme: "az", Endpoint: endpoint, Client: azureClient{client}, Env: []string{
		"AZURE_STORAGE_ACCOUNT=" + Account, "AZURE_STORAGE_KEY=" + AccountKey, "AZURE_STORAGE_SERVICE_ENDPOINT=" + endpoint,
		"AZURE_STORAGE_CONNECTION_STRING=", "AZURE_SKIP_SIGNATURE=",
		// Without the key, this leaves only a service principal's variables to be tried.
		"AZURE_TOKEN_CREDENTIALS=EnvironmentCredential", "AZURE_TENANT_ID=",
	}}
	return s, s.start("azurite-blob", []string{"AZURITE_ACCOUNTS=" + Account + ":" + AccountKey},
		"--blobHost", "127.0.0.1", "--blobPort", ports[0], "--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck", "--silent")
}

type azureClient struct{ sdk *azblob.Client }

func (c azureClient) CreateBucket(ctx context.Context, name string) error {
	_, err := c.sdk.CreateContainer(ctx, name, nil)
	return err
}

func (c azureClient) Put(ctx context.Context, key string, content []byte) error {
	_, err := c.sdk.UploadBuffer(ctx, Bucket, key, content, nil)
	return err
}

func (c azureClient) Download(ctx context.Context, key string, to io.Writer) error {
	answer, err := c.sdk.DownloadStream(ctx, Bucket, key, nil)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, answer.Body)
	return errors.Join(err, answer.Body.Close())
}
