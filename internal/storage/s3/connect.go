// Package s3 reaches Amazon S3 and the stores that speak its protocol, Google Cloud Storage among them.
package s3

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/rowdrift/rowdrift/internal/storage"
	"github.com/rowdrift/rowdrift/internal/storage/remote"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// Connect returns a bucket, with the credentials, the region and the endpoint that AWS's own tools would use.
func Connect(ctx context.Context, bucket string, limit wait.Limit) (*remote.Store, error) {
	settings, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(limit.Connecting())), config.WithLogger(logging.Nop{}))
	if missing, ok := errors.AsType[config.SharedConfigProfileNotExistError](err); ok {
		return nil, &storage.Failure{Message: "AWS has no profile named " + missing.Profile, Remedy: "check AWS_PROFILE and ~/.aws/config"}
	}
	if err != nil {
		// The cause may quote a line of a file with keys.
		return nil, &storage.Failure{Message: "the settings for AWS cannot be read", Remedy: "check the AWS_ variables, ~/.aws/config and ~/.aws/credentials"}
	}
	if remote.IsSet("AWS_SKIP_SIGNATURE") {
		settings.Credentials = aws.AnonymousCredentials{}
	} else if _, err := settings.Credentials.Retrieve(ctx); err != nil {
		// The cause may quote what a credential_process printed.
		return nil, cmp.Or[error](ctx.Err(), errNoCredentials)
	}
	// This keeps the certificates of AWS_CA_BUNDLE.
	trust := settings.HTTPClient.(*awshttp.BuildableClient).GetTransport().TLSClientConfig
	trust.NextProtos = nil
	settings.HTTPClient = remote.BucketClient(limit, trust, "AWS_ALLOW_HTTP")
	s := &service{bucket: bucket, schemes: []string{"s3", "s3a", "s3n"}, denied: "check the credentials for AWS, and their rights to the bucket"}
	return s.connect(settings, limit)
}

var errNoCredentials = &storage.Failure{
	Message: "there are no valid credentials for AWS",
	Remedy:  "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or run aws sso login. For a public bucket, set AWS_SKIP_SIGNATURE=true",
}

// ConnectGoogle returns a bucket of Google Cloud Storage. It uses nothing of AWS's settings, so that no token of one
// cloud goes to the other.
func ConnectGoogle(bucket string, limit wait.Limit) (*remote.Store, error) {
	id := os.Getenv("GS_ACCESS_KEY_ID")
	secret := os.Getenv("GS_SECRET_ACCESS_KEY")
	if id == "" || secret == "" {
		return nil, &storage.Failure{Message: "there are no credentials for Google Cloud Storage", Remedy: "set GS_ACCESS_KEY_ID and GS_SECRET_ACCESS_KEY to an HMAC key"}
	}
	settings := aws.Config{
		Region:       "auto",
		Credentials:  credentials.NewStaticCredentialsProvider(id, secret, ""),
		BaseEndpoint: new(cmp.Or(os.Getenv("GS_ENDPOINT_URL"), "https://storage.googleapis.com")),
		HTTPClient:   remote.BucketClient(limit, nil, "GS_ALLOW_HTTP"),
		APIOptions:   []func(*middleware.Stack) error{suitGoogle},
	}
	s := &service{bucket: bucket, schemes: []string{"gs", "gcs"}, denied: "check GS_ACCESS_KEY_ID and GS_SECRET_ACCESS_KEY, and their rights to the bucket"}
	return s.connect(settings, limit)
}

// suitGoogle leaves out two things that the SDK adds. Google changes Accept-Encoding before it checks the signature,
// and refuses the parameter x-id.
func suitGoogle(stack *middleware.Stack) error {
	leaveOut := func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
		request := in.Request.(*smithyhttp.Request)
		request.Header.Del("Accept-Encoding")
		query := request.URL.Query()
		query.Del("x-id")
		request.URL.RawQuery = query.Encode()
		return next.HandleFinalize(ctx, in)
	}
	return stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("SuitGoogle", leaveOut), "Signing", middleware.Before)
}

func (s *service) connect(settings aws.Config, limit wait.Limit) (*remote.Store, error) {
	s.region.Store(new(cmp.Or(settings.Region, "us-east-1")))
	s.client = sdk.NewFromConfig(settings, func(options *sdk.Options) {
		options.Retryer = aws.NopRetryer{}
		options.RetryMaxAttempts = 0
		options.UsePathStyle = options.BaseEndpoint != nil
		// Many stores reject the newer checksums. Uploads have Content-MD5.
		options.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		options.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
	if endpoint := s.client.Options().BaseEndpoint; endpoint != nil {
		parsed, err := url.Parse(*endpoint)
		if err != nil || parsed.Scheme != "https" && parsed.Scheme != "http" || parsed.Host == "" || strings.ContainsAny(*endpoint, "@?#") {
			return nil, &storage.Failure{Message: "the endpoint in the environment is no plain URL", Remedy: "write it as https://host:port"}
		}
	}
	return &remote.Store{Service: s, Scheme: s.schemes[0], Bucket: s.bucket, Limit: limit}, nil
}
