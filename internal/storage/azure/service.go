package azure

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/rowdrift/rowdrift/internal/storage"
	"github.com/rowdrift/rowdrift/internal/storage/remote"
)

// service is a remote.Service.
type service struct {
	client             *container.Client
	account, container string
}

// Locate also takes Hadoop's form, abfss://container@account.dfs.core.windows.net.
func (s *service) Locate(scheme, authority string) string {
	name, host, hasHost := strings.Cut(authority, "@")
	if !slices.Contains([]string{"az", "azure", "abfs", "abfss", "wasb", "wasbs"}, scheme) || hasHost && !strings.HasPrefix(host, s.account+".") {
		return ""
	}
	return name
}

func (s *service) List(ctx context.Context, prefix, token string, size *int32) (page storage.Listing, next string, err error) {
	options := &container.ListBlobsHierarchyOptions{Prefix: &prefix, MaxResults: size}
	if token != "" {
		options.Marker = &token
	}
	answer, err := s.client.NewListBlobsHierarchyPager("/", options).NextPage(ctx)
	if err != nil {
		return page, "", s.explain(err)
	}
	if answer.Segment == nil {
		return page, "", remote.ErrBadListing
	}
	for _, item := range answer.Segment.BlobItems {
		about := item.Properties
		if about == nil || about.ContentLength == nil {
			return page, "", remote.ErrBadListing
		}
		page.Objects = append(page.Objects, storage.Object{
			Name: valueOf(item.Name), Size: *about.ContentLength, Modified: valueOf(about.LastModified), Version: versionOf(about.ETag),
		})
	}
	for _, folder := range answer.Segment.BlobPrefixes {
		page.Folders = append(page.Folders, valueOf(folder.Name))
	}
	return page, valueOf(answer.NextMarker), nil
}

func valueOf[T any](pointer *T) (value T) {
	if pointer == nil {
		return value
	}
	return *pointer
}

func versionOf(etag *azcore.ETag) string { return remote.VersionOf(string(valueOf(etag))) }

func (s *service) Head(ctx context.Context, key string) (storage.Object, error) {
	answer, err := s.client.NewBlobClient(key).GetProperties(ctx, nil)
	if err != nil {
		return storage.Object{}, s.explain(err)
	}
	// With a hierarchical namespace, a folder is a blob too.
	for name, value := range answer.Metadata {
		if strings.EqualFold(name, "hdi_isfolder") && valueOf(value) == "true" {
			return storage.Object{}, fs.ErrNotExist
		}
	}
	if answer.ContentLength == nil {
		return storage.Object{}, remote.ErrNoSize
	}
	return storage.Object{Size: *answer.ContentLength, Modified: valueOf(answer.LastModified), Version: versionOf(answer.ETag)}, nil
}

func access(condition storage.Condition) *blob.AccessConditions {
	wanted := &blob.ModifiedAccessConditions{IfMatch: (*azcore.ETag)(remote.ETag(condition.Version))}
	if condition.IsAbsent {
		wanted.IfNoneMatch = new(azcore.ETagAny)
	}
	return &blob.AccessConditions{ModifiedAccessConditions: wanted}
}

func (s *service) Get(ctx context.Context, key string, wanted remote.Range) (remote.Body, error) {
	answer, err := s.client.NewBlobClient(key).DownloadStream(ctx, &blob.DownloadStreamOptions{
		Range:            blob.HTTPRange{Offset: wanted.Start, Count: wanted.End - wanted.Start},
		AccessConditions: access(storage.Condition{Version: wanted.Version}),
	})
	if err != nil {
		return remote.Body{}, s.explain(err)
	}
	return remote.Body{ReadCloser: answer.Body, Version: versionOf(answer.ETag), ContentRange: valueOf(answer.ContentRange), Length: answer.ContentLength}, nil
}

func (s *service) Put(ctx context.Context, key string, content []byte, condition storage.Condition) error {
	_, err := s.client.NewBlockBlobClient(key).Upload(ctx, streaming.NopCloser(bytes.NewReader(content)), &blockblob.UploadOptions{AccessConditions: access(condition)})
	return s.explain(err)
}

func (s *service) Delete(ctx context.Context, key string) error {
	_, err := s.client.NewBlobClient(key).Delete(ctx, nil)
	return s.explain(err)
}

func (s *service) BeginParts(_ context.Context, key string) (remote.Parts, error) {
	return &blocks{service: s, blob: s.client.NewBlockBlobClient(key), upload: rand.Text()}, nil
}

// blocks is an upload in parts. All writers of a blob share its blocks, so their names have that of the upload.
type blocks struct {
	service *service
	blob    *blockblob.Client
	upload  string
	sent    []string
}

func (b *blocks) Put(ctx context.Context, number int, content []byte) error {
	id := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%s%06d", b.upload, number))
	if _, err := b.blob.StageBlock(ctx, id, streaming.NopCloser(bytes.NewReader(content)), nil); err != nil {
		return b.service.explain(err)
	}
	b.sent = append(b.sent, id)
	return nil
}

func (b *blocks) Complete(ctx context.Context, condition storage.Condition) error {
	_, err := b.blob.CommitBlockList(ctx, b.sent, &blockblob.CommitBlockListOptions{AccessConditions: access(condition)})
	return b.service.explain(err)
}

// Abort has nothing to ask for. Azure drops the blocks with the next write of the blob, or after a week.
func (b *blocks) Abort(context.Context) {}

// explain turns an error of the SDK into one of package storage.
func (s *service) explain(err error) error {
	if err == nil {
		return nil
	}
	answer, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return remote.Unanswered(err)
	}
	switch answer.ErrorCode {
	case "ContainerNotFound":
		return &storage.Failure{Message: "the account has no container named " + s.container, Remedy: "check its name and the account, or create it"}
	case "BlobAlreadyExists", "InvalidBlockList":
		// Another writer's commit has dropped the blocks.
		return storage.ErrChanged
	case "LeaseIdMissing":
		return &storage.Failure{Message: "another program has a lease on the file", Remedy: "run again when that has ended"}
	}
	return remote.Refusal(answer.StatusCode, answer.ErrorCode, "check the credentials for Azure, and their rights to the container")
}
