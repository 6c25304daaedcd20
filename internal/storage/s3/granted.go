package s3

import (
	"cmp"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/rowdrift/rowdrift/internal/storage/remote"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// Grant is the access to a bucket that a catalog gives out.
type Grant struct {
	KeyID, Secret, Token string
	// Region and Endpoint are taken from the environment if they are empty.
	Region, Endpoint string
}

// ConnectGranted returns a bucket without looking for the user's own credentials, which must not go to an endpoint
// that another has chosen.
func ConnectGranted(bucket string, grant Grant, limit wait.Limit) (*remote.Store, error) {
	settings := aws.Config{
		Region:      cmp.Or(grant.Region, os.Getenv("AWS_REGION")),
		Credentials: credentials.NewStaticCredentialsProvider(grant.KeyID, grant.Secret, grant.Token),
		HTTPClient:  remote.BucketClient(limit, nil, "AWS_ALLOW_HTTP"),
	}
	if endpoint := cmp.Or(grant.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL")); endpoint != "" {
		settings.BaseEndpoint = &endpoint
	}
	s := &service{bucket: bucket, schemes: []string{"s3", "s3a", "s3n"}, denied: "check the keys that the catalog gives out, which may have expired during the run"}
	return s.connect(settings, limit)
}
