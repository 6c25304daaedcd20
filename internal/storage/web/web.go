// Package web reads one file from a server by https.
package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/storage"
	"github.com/rowdrift/rowdrift/internal/storage/remote"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// File is a storage.Opener for the object that Find returns.
type File struct {
	client   *http.Client
	location string
	limit    wait.Limit
	// whole is the answer to Find's request if the server sent the whole file, until that is streamed.
	whole *download
}

// Find asks for a file's first byte, since a URL that is signed for GET takes no HEAD. If the server has no ranges, or no
// ETag that pins them to one version, the object's Size is storage.UnknownSize, and it must then be streamed.
func Find(ctx context.Context, location *url.URL, limit wait.Limit) (*File, storage.Object, error) {
	return find(ctx, remote.Transport(limit, nil), location, limit)
}

func find(ctx context.Context, transport http.RoundTripper, location *url.URL, limit wait.Limit) (*File, storage.Object, error) {
	f := &File{client: &http.Client{Transport: transport, CheckRedirect: checkRedirect}, location: location.String(), limit: limit}
	object := storage.Object{Name: location.Path, Size: storage.UnknownSize}
	first, err := f.download(ctx, &remote.Range{End: 1})
	if errors.Is(err, storage.ErrChanged) {
		// An empty file has no first byte.
		return f, object, nil
	}
	if err != nil {
		return nil, object, err
	}
	if first.isWholeFile() {
		f.whole = first
		return f, object, nil
	}
	// Reading to the end keeps the connection for the next request.
	_, _ = io.CopyN(io.Discard, first, 2)
	var size int64
	_, err = fmt.Sscanf(first.answer.Header.Get("Content-Range"), "bytes 0-0/%d", &size)
	if etag := first.answer.Header.Get("ETag"); err == nil && size > 0 && len(etag) > 2 && strings.HasPrefix(etag, `"`) {
		object.Size = size
		object.Version = remote.VersionOf(etag)
	}
	return f, object, first.Close()
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	const mostRedirects = 10
	if next.URL.Scheme != "https" {
		return &storage.Failure{Message: "the server redirects to a URL that is not encrypted", Remedy: "name the file by an https:// URL of its own, or pipe it from curl"}
	}
	if len(earlier) > mostRedirects {
		return &storage.Failure{Message: "the server redirects again and again", Remedy: "check the URL, which must not need a browser's login"}
	}
	// It would tell the next server the query.
	next.Header.Del("Referer")
	return nil
}

// request asks for a range, or for the whole file if wanted is nil.
func (f *File) request(ctx context.Context, wanted *remote.Range) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, f.location, nil)
	if err != nil {
		return nil, errors.New("the URL is not valid; write any space in it as %20")
	}
	request.Header.Set("Accept-Encoding", "identity")
	request.Header.Set("User-Agent", "rowdrift")
	if wanted != nil {
		request.Header.Set("Range", wanted.Header())
	}
	if wanted != nil && wanted.Version != "" {
		request.Header.Set("If-Match", *remote.ETag(wanted.Version))
	}
	answer, err := f.client.Do(request)
	if err != nil {
		return nil, remote.Unanswered(err)
	}
	if answer.StatusCode == http.StatusOK || answer.StatusCode == http.StatusPartialContent && wanted != nil {
		return answer, nil
	}
	_ = answer.Body.Close()
	return nil, remote.Refusal(answer.StatusCode, "", "check the URL's password or signature, and that it has not expired")
}

// download is an answer that lasts until it is closed, and cannot be resumed.
type download struct {
	answer *http.Response
	cancel context.CancelFunc
}

func (f *File) download(ctx context.Context, wanted *remote.Range) (*download, error) {
	lifetime, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, cancel)()
	d := &download{cancel: cancel}
	err := remote.Retry(ctx, f.limit, func() (err error) {
		d.answer, err = f.request(lifetime, wanted) //nolint:bodyclose // Close does
		return err
	})
	if err != nil {
		cancel()
		return nil, err
	}
	if d.answer.ContentLength < 0 && !slices.Contains(d.answer.TransferEncoding, "chunked") {
		return nil, errors.Join(errNoEnd, d.Close())
	}
	return d, nil
}

var errNoEnd = &storage.Failure{
	Message: "the server marks the file's end only by hanging up, so a part of it would pass for the whole",
	Remedy:  "download it, check it, and name the copy",
}

// isWholeFile is for the answer to a request for the first byte. Some servers send a range with the status 200.
func (d *download) isWholeFile() bool {
	return d.answer.StatusCode == http.StatusOK && d.answer.Header.Get("Content-Range") == "" && d.answer.ContentLength != 1
}

func (d *download) Read(into []byte) (int, error) {
	n, err := d.answer.Body.Read(into)
	if err != nil && err != io.EOF {
		return n, remote.Unanswered(err)
	}
	return n, err
}

func (d *download) Close() error {
	d.cancel()
	return nil
}

func (f *File) pinned(ctx context.Context, object storage.Object) *remote.File {
	get := func(ctx context.Context, wanted remote.Range) (remote.Body, error) {
		answer, err := f.request(ctx, &wanted) //nolint:bodyclose // the caller does
		if err != nil {
			return remote.Body{}, err
		}
		body := remote.Body{ReadCloser: answer.Body, Version: remote.VersionOf(answer.Header.Get("ETag")), ContentRange: answer.Header.Get("Content-Range")}
		if answer.ContentLength >= 0 {
			body.Length = &answer.ContentLength
		}
		return body, nil
	}
	return &remote.File{Context: ctx, Limit: f.limit, Object: object, Get: get}
}

// Open needs an object whose Size is known.
func (f *File) Open(ctx context.Context, object storage.Object) (storage.Reader, error) {
	return f.pinned(ctx, object), nil
}

// Stream resumes only an object whose Size is known.
func (f *File) Stream(ctx context.Context, object storage.Object) (_ io.ReadCloser, err error) {
	if object.Size != storage.UnknownSize {
		return f.pinned(ctx, object).Stream(), nil
	}
	whole := f.whole
	f.whole = nil
	if whole == nil {
		if whole, err = f.download(ctx, nil); err != nil {
			return nil, err
		}
	}
	context.AfterFunc(ctx, whole.cancel)
	return whole, nil
}
