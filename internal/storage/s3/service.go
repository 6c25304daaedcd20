package s3

import (
	"bytes"
	"context"
	"crypto/md5" //nolint:gosec // the protocol's check against damage
	"encoding/base64"
	"net/url"
	"slices"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/rowdrift/rowdrift/internal/storage"
	"github.com/rowdrift/rowdrift/internal/storage/remote"
)

// service is a remote.Service.
type service struct {
	client *sdk.Client
	bucket string
	// schemes has the one that users write first.
	schemes []string
	// denied is the remedy for a lack of rights.
	denied string
	// region changes if the server names another.
	region atomic.Pointer[string]
}

func (s *service) inRegion(options *sdk.Options) { options.Region = *s.region.Load() }

func (s *service) Locate(scheme, authority string) string {
	if !slices.Contains(s.schemes, scheme) {
		return ""
	}
	return authority
}

func (s *service) List(ctx context.Context, prefix, token string, size *int32) (page storage.Listing, next string, err error) {
	// XML cannot hold every character of a key.
	request := &sdk.ListObjectsV2Input{Bucket: &s.bucket, Prefix: &prefix, Delimiter: new("/"), EncodingType: types.EncodingTypeUrl, MaxKeys: size}
	if token != "" {
		request.ContinuationToken = &token
	}
	answer, err := s.client.ListObjectsV2(ctx, request, s.inRegion)
	if err != nil {
		return page, "", s.explain(err)
	}
	// The SDK takes an empty answer, or any other XML, for a last page without files.
	if answer.IsTruncated == nil && answer.Name == nil {
		return page, "", remote.ErrBadListing
	}
	decode := func(key *string) string {
		decoded, err := url.QueryUnescape(aws.ToString(key))
		if err != nil || answer.EncodingType != types.EncodingTypeUrl {
			return aws.ToString(key)
		}
		return decoded
	}
	for _, listed := range answer.Contents {
		page.Objects = append(page.Objects, storage.Object{
			Name: decode(listed.Key), Size: aws.ToInt64(listed.Size), Modified: aws.ToTime(listed.LastModified), Version: versionOf(listed.ETag),
		})
	}
	for _, folder := range answer.CommonPrefixes {
		page.Folders = append(page.Folders, decode(folder.Prefix))
	}
	if !aws.ToBool(answer.IsTruncated) {
		return page, "", nil
	}
	if aws.ToString(answer.NextContinuationToken) == "" {
		return page, "", remote.ErrBadListing
	}
	return page, *answer.NextContinuationToken, nil
}

func versionOf(etag *string) string { return remote.VersionOf(aws.ToString(etag)) }

func (s *service) Head(ctx context.Context, key string) (storage.Object, error) {
	answer, err := s.client.HeadObject(ctx, &sdk.HeadObjectInput{Bucket: &s.bucket, Key: &key}, s.inRegion)
	if err != nil {
		return storage.Object{}, s.explain(err)
	}
	if answer.ContentLength == nil {
		return storage.Object{}, remote.ErrNoSize
	}
	return storage.Object{Size: *answer.ContentLength, Modified: aws.ToTime(answer.LastModified), Version: versionOf(answer.ETag)}, nil
}

func (s *service) Get(ctx context.Context, key string, wanted remote.Range) (remote.Body, error) {
	request := &sdk.GetObjectInput{Bucket: &s.bucket, Key: &key, Range: new(wanted.Header()), IfMatch: remote.ETag(wanted.Version)}
	answer, err := s.client.GetObject(ctx, request, s.inRegion)
	if err != nil {
		return remote.Body{}, s.explain(err)
	}
	return remote.Body{ReadCloser: answer.Body, Version: versionOf(answer.ETag), ContentRange: aws.ToString(answer.ContentRange), Length: answer.ContentLength}, nil
}

func (s *service) Put(ctx context.Context, key string, content []byte, condition storage.Condition) error {
	_, err := s.client.PutObject(ctx, &sdk.PutObjectInput{
		Bucket: &s.bucket, Key: &key, Body: bytes.NewReader(content), ContentMD5: checksum(content),
		IfMatch: remote.ETag(condition.Version), IfNoneMatch: ifNoneMatch(condition),
	}, s.inRegion)
	return s.explain(err)
}

func checksum(content []byte) *string {
	sum := md5.Sum(content) //nolint:gosec // see the import
	return new(base64.StdEncoding.EncodeToString(sum[:]))
}

func ifNoneMatch(condition storage.Condition) *string {
	if condition.IsAbsent {
		return new("*")
	}
	return nil
}

func (s *service) Delete(ctx context.Context, key string) error {
	_, err := s.client.DeleteObject(ctx, &sdk.DeleteObjectInput{Bucket: &s.bucket, Key: &key}, s.inRegion)
	return s.explain(err)
}

func (s *service) BeginParts(ctx context.Context, key string) (remote.Parts, error) {
	answer, err := s.client.CreateMultipartUpload(ctx, &sdk.CreateMultipartUploadInput{Bucket: &s.bucket, Key: &key}, s.inRegion)
	if err != nil {
		return nil, s.explain(err)
	}
	return &parts{service: s, key: &key, id: answer.UploadId}, nil
}

// parts is a multipart upload.
type parts struct {
	service *service
	key, id *string
	sent    []types.CompletedPart
}

func (p *parts) Put(ctx context.Context, number int, content []byte) error {
	s := p.service
	request := &sdk.UploadPartInput{
		Bucket: &s.bucket, Key: p.key, UploadId: p.id, PartNumber: new(int32(number)), Body: bytes.NewReader(content), ContentMD5: checksum(content),
	}
	answer, err := s.client.UploadPart(ctx, request, s.inRegion)
	if err != nil {
		return s.explain(err)
	}
	p.sent = append(p.sent, types.CompletedPart{PartNumber: request.PartNumber, ETag: answer.ETag})
	return nil
}

func (p *parts) Complete(ctx context.Context, condition storage.Condition) error {
	s := p.service
	_, err := s.client.CompleteMultipartUpload(ctx, &sdk.CompleteMultipartUploadInput{
		Bucket: &s.bucket, Key: p.key, UploadId: p.id, MultipartUpload: &types.CompletedMultipartUpload{Parts: p.sent},
		IfMatch: remote.ETag(condition.Version), IfNoneMatch: ifNoneMatch(condition),
	}, s.inRegion)
	return s.explain(err)
}

func (p *parts) Abort(ctx context.Context) {
	s := p.service
	_, _ = s.client.AbortMultipartUpload(ctx, &sdk.AbortMultipartUploadInput{Bucket: &s.bucket, Key: p.key, UploadId: p.id}, s.inRegion)
}
