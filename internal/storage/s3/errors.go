package s3

import (
	"errors"
	"net/http"
	"strings"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/rowdrift/rowdrift/internal/storage"
	"github.com/rowdrift/rowdrift/internal/storage/remote"
)

// explain turns an error of the SDK into one of package storage.
func (s *service) explain(err error) error {
	if err == nil {
		return nil
	}
	if _, wasSent := errors.AsType[*smithyhttp.RequestSendError](err); wasSent {
		return remote.Unanswered(err)
	}
	answer, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok {
		return &storage.Failure{Message: "the request cannot be signed or sent", Remedy: "check the bucket's name, the region, and that the credentials have not expired"}
	}
	status := answer.HTTPStatusCode()
	code := ""
	if named, ok := errors.AsType[smithy.APIError](err); ok {
		code = named.ErrorCode()
	}
	// An answer names the bucket's region if the request was signed for another.
	region := answer.Response.Header.Get("X-Amz-Bucket-Region")
	if region != "" && (status == http.StatusMovedPermanently || status == http.StatusTemporaryRedirect || status == http.StatusBadRequest) {
		signedFor := answer.Response.Request.Header.Get("Authorization")
		if *s.region.Swap(&region) != region || signedFor != "" && !strings.Contains(signedFor, "/"+region+"/") {
			return &storage.Failure{Message: "the bucket is in another region", Remedy: remedyRegion, IsTransient: true}
		}
	}
	switch {
	case code == "NoSuchBucket":
		return &storage.Failure{Message: "there is no bucket named " + s.bucket, Remedy: "check its name and the endpoint, or create it"}
	case code == "NoSuchUpload":
		return &storage.Failure{Message: "the server no longer has the upload, and may have completed it", Remedy: "run again"}
	case status == http.StatusMovedPermanently, code == "AuthorizationHeaderMalformed", code == "IllegalLocationConstraintException":
		return &storage.Failure{Message: "the bucket is not in the region " + *s.region.Load(), Remedy: remedyRegion}
	case code == "ExpiredToken", code == "InvalidToken":
		return remote.Refusal(http.StatusForbidden, code, "renew the credentials")
	case code == "RequestTimeTooSkewed":
		return remote.Refusal(http.StatusForbidden, code, "set this machine's clock")
	case status == http.StatusConflict && (code == "ConditionalRequestConflict" || code == "OperationAborted"):
		// Another write to the key is under way, and may yet fail. A second try gets a plain answer.
		return &storage.Failure{Message: "another program is writing the same file", Remedy: "run again", IsTransient: true}
	case code == "PreconditionFailed":
		return storage.ErrChanged
	case code == "RequestTimeout", status < http.StatusMultipleChoices:
		// An answer that began well may break off, or end in an error.
		return remote.Unanswered(err)
	}
	return remote.Refusal(status, code, s.denied)
}

const remedyRegion = "set AWS_REGION to the bucket's own"
