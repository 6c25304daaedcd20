package storagetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// The dummy keys of the S3 servers.
const (
	AccessKey = "DUMMYACCESSKEY"
	SecretKey = "dummy-secret-of-the-tests"
)

// S3Env is the Env for an endpoint that takes the dummy keys. Both s3:// and gs:// then lead to it.
func S3Env(endpoint string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + endpoint, "AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey, "AWS_REGION=us-east-1",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_ENDPOINT_URL_S3=" + endpoint, "AWS_PROFILE=", "AWS_SESSION_TOKEN=", "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=false",
		"GS_ENDPOINT_URL=" + endpoint, "GS_ACCESS_KEY_ID=" + AccessKey, "GS_SECRET_ACCESS_KEY=" + SecretKey,
	}
}

func newS3(port string) (*Server, *s3.Client) {
	endpoint := "http://127.0.0.1:" + port
	client := s3.New(s3.Options{
		BaseEndpoint: &endpoint, UsePathStyle: true, Region: "us-east-1", Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, ""),
	})
	return &Server{Scheme: "s3", Endpoint: endpoint, Env: S3Env(endpoint), Client: s3Client{client}}, client
}

type s3Client struct{ sdk *s3.Client }

func (c s3Client) CreateBucket(ctx context.Context, name string) error {
	_, err := c.sdk.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &name})
	return err
}

func (c s3Client) Put(ctx context.Context, key string, content []byte) error {
	_, err := c.sdk.PutObject(ctx, &s3.PutObjectInput{Bucket: new(Bucket), Key: &key, Body: bytes.NewReader(content)})
	return err
}

func (c s3Client) Download(ctx context.Context, key string, to io.Writer) error {
	answer, err := c.sdk.GetObject(ctx, &s3.GetObjectInput{Bucket: new(Bucket), Key: &key})
	if err != nil {
		return err
	}
	_, err = io.Copy(to, answer.Body)
	return errors.Join(err, answer.Body.Close())
}

// StartSeaweedFS starts an S3 server that enforces keys and conditional puts, with an Iceberg REST catalog.
func StartSeaweedFS() (*Server, error) {
	names := []string{"s3.port", "s3.port.iceberg", "master.port", "master.port.grpc", "filer.port", "filer.port.grpc", "volume.port", "volume.port.grpc", "s3.port.grpc"}
	ports, err := freePorts(len(names))
	if err != nil {
		return nil, err
	}
	s, client := newS3(ports[0])
	s.Catalog = "http://127.0.0.1:" + ports[1]
	s.shell = []string{"shell", "-master=127.0.0.1:" + ports[2] + "." + ports[3], "-filer=127.0.0.1:" + ports[4] + "." + ports[5]}
	args := []string{"server", "-dir=data", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-volume.max=500", "-volume.minFreeSpace=0", "-s3"}
	for i, name := range names {
		args = append(args, "-"+name+"="+ports[i])
		// It puts these in /tmp, whatever TMPDIR says.
		s.leftovers = append(s.leftovers, "/tmp/seaweedfs-*-"+ports[i]+".sock")
	}
	// By default a bucket gets seven volumes.
	env := []string{"AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey, "WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}
	if err := s.start("weed", env, args...); err != nil {
		return nil, err
	}
	// After its first write, a new server holds up all others for 15 seconds.
	err = s.await(func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		if err := errors.Join(s.Put(ctx, "ready", []byte("1")), s.Put(ctx, "ready", []byte("2"))); err != nil {
			return err
		}
		_, err := client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: new(Bucket), Key: new("ready")})
		return err
	})
	if err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

// CreateTableBucket adds a bucket to SeaweedFS's Catalog. Its name is also its prefix there, and s3://name/ its warehouse.
func (s *Server) CreateTableBucket(ctx context.Context, name string) error {
	cmd := exec.CommandContext(ctx, s.process.Path, s.shell...)
	cmd.Dir = s.dir
	cmd.Env = s.process.Env
	cmd.Stdin = strings.NewReader("s3tables.bucket -create -name " + name + " -account 000000000000\n")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

// StartRclone starts an S3 server that ignores conditional puts.
func StartRclone() (*Server, error) {
	ports, err := freePorts(1)
	if err != nil {
		return nil, err
	}
	s, _ := newS3(ports[0])
	return s, s.start("rclone", nil, "serve", "s3", "data", "--addr=127.0.0.1:"+ports[0], "--auth-key="+AccessKey+","+SecretKey)
}
