package storage_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rowdrift/rowdrift/internal/storage"
	"github.com/rowdrift/rowdrift/internal/storage/remote"
	"github.com/rowdrift/rowdrift/internal/storage/s3"
	"github.com/rowdrift/rowdrift/internal/storage/storagetest"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// fault answers a request. count is its number from 1 up, and server is the real one.
type fault func(w http.ResponseWriter, r *http.Request, count int32, server http.Handler)

// behind returns the same place as it is seen through a faulty proxy.
func (p place) behind(endpoint string, timeout time.Duration, answer fault) place {
	direct, err := url.Parse(endpoint)
	check(p.T, err)
	server := httputil.NewSingleHostReverseProxy(direct)
	var requests atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { answer(w, r, requests.Add(1), server) }))
	p.Cleanup(proxy.Close)
	p.Setenv("AWS_ENDPOINT_URL_S3", proxy.URL)
	p.store, err = s3.Connect(p.Context(), storagetest.Bucket, wait.Limit{Timeout: timeout})
	check(p.T, err)
	return p
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_, _ = io.WriteString(w, "<Error><Code>"+code+"</Code><Message>"+storagetest.AccessKey+"</Message></Error>")
}

// cutShort passes on only the start of an answer.
func cutShort(w http.ResponseWriter, r *http.Request, server http.Handler, size int) {
	whole := httptest.NewRecorder()
	server.ServeHTTP(whole, r)
	for name, values := range whole.Header() {
		w.Header()[name] = values
	}
	w.WriteHeader(whole.Code)
	_, _ = w.Write(whole.Body.Next(size))
	w.(http.Flusher).Flush()
}

func faultsOfReads(endpoint string) map[string]func(place) {
	return map[string]func(place){
		"resuming": func(p place) {
			content := noise(100_000)
			p.put("file", content)
			p.behind(endpoint, 2*time.Second, func(w http.ResponseWriter, r *http.Request, count int32, server http.Handler) {
				cutShort(w, r, server, 9_000)
				if count == 3 {
					<-r.Context().Done()
				}
			}).wantContent("file", content)
		},
		"changed while resuming": func(p place) {
			object := p.put("file", noise(1000))
			faulty := p.behind(endpoint, 0, func(w http.ResponseWriter, r *http.Request, _ int32, server http.Handler) {
				cutShort(w, r, server, 500)
				_ = p.write("file", storage.Condition{}, make([]byte, 1000))
			})
			_, err := storage.ReadAll(p.Context(), faulty.store, object)
			wantError(p.T, "reading", err, storage.ErrChanged)
		},
		"never whole": func(p place) {
			object := p.put("file", noise(1000))
			faulty := p.behind(endpoint, time.Second, func(w http.ResponseWriter, r *http.Request, count int32, server http.Handler) {
				cutShort(w, r, server, map[int32]int{1: 500}[count])
			})
			if _, err := storage.ReadAll(p.Context(), faulty.store, object); !storage.IsTransient(err) || errors.Is(err, io.EOF) {
				p.Errorf("got %v", err)
			}
		},
		"page that is no listing": func(p place) {
			for _, name := range []string{"a", "b", "c"} {
				p.put(name, []byte(name))
			}
			const endless = "<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>%d</NextContinuationToken></ListBucketResult>"
			for _, pages := range [][2]string{{}, {"<html><body>Back soon</body></html>"}, {fmt.Sprintf(endless, 1), fmt.Sprintf(endless, 2)}} {
				faulty := p.behind(endpoint, 0, func(w http.ResponseWriter, r *http.Request, count int32, server http.Handler) {
					if count == 1 {
						server.ServeHTTP(w, r)
						return
					}
					_, _ = io.WriteString(w, pages[count%2])
				})
				faulty.store.(*remote.Store).PageSize = new(int32(2))
				_, err := faulty.store.List(p.Context(), p.folder)
				wantError(p.T, "listing with "+pages[0], err, remote.ErrBadListing)
			}
		},
		"decompressed on the way": func(p place) {
			object := p.put("file", noise(1000))
			faulty := p.behind(endpoint, 0, func(w http.ResponseWriter, _ *http.Request, _ int32, _ http.Handler) {
				w.(http.Flusher).Flush()
				_, _ = w.Write(make([]byte, 5000))
			})
			_, err := storage.ReadAll(p.Context(), faulty.store, object)
			wantError(p.T, "reading", err, remote.ErrNoSize)
		},
		"listed by its whole name": func(p place) {
			p.put("file.more", []byte("x"))
			store := p.store.(*remote.Store)
			if !store.IsListed(p.Context(), p.name("file.more")) || store.IsListed(p.Context(), p.name("file")) {
				p.Error("IsListed does not go by the whole name")
			}
		},
		"silence": func(p place) {
			faulty := p.behind(endpoint, time.Second/2, func(_ http.ResponseWriter, r *http.Request, _ int32, _ http.Handler) { <-r.Context().Done() })
			if _, err := faulty.store.List(p.Context(), p.folder); !storage.IsTransient(err) || !strings.Contains(err.Error(), "--timeout") {
				p.Errorf("got %v", err)
			}
		},
	}
}

func faultsOfWrites(endpoint string) map[string]func(place) {
	return map[string]func(place){
		"overload and conflict": func(p place) {
			faulty := p.behind(endpoint, 0, func(w http.ResponseWriter, r *http.Request, count int32, server http.Handler) {
				switch count {
				case 1:
					refuse(w, http.StatusServiceUnavailable, "SlowDown")
				case 2:
					refuse(w, http.StatusConflict, "ConditionalRequestConflict")
				default:
					server.ServeHTTP(w, r)
				}
			})
			check(p.T, faulty.write("file", storage.Condition{IsAbsent: true}, []byte("ours")))
			p.wantContent("file", []byte("ours"))
		},
		"conflict that is lost": func(p place) {
			faulty := p.behind(endpoint, 0, func(w http.ResponseWriter, r *http.Request, count int32, server http.Handler) {
				if count > 1 {
					server.ServeHTTP(w, r)
					return
				}
				_ = p.write("file", storage.Condition{}, []byte("them"))
				refuse(w, http.StatusConflict, "ConditionalRequestConflict")
			})
			wantError(p.T, "writing", faulty.write("file", storage.Condition{IsAbsent: true}, []byte("ours")), fs.ErrExist)
			p.wantContent("file", []byte("them"))
		},
		"lost reply": func(p place) {
			for name, content := range map[string][]byte{"small": noise(10), "large": noise(inParts)} {
				var isLost atomic.Bool
				faulty := p.behind(endpoint, 0, func(w http.ResponseWriter, r *http.Request, _ int32, server http.Handler) {
					if r.Header.Get("If-None-Match") != "" && strings.HasSuffix(r.URL.Path, name) && !isLost.Swap(true) {
						server.ServeHTTP(httptest.NewRecorder(), r)
						panic(http.ErrAbortHandler)
					}
					server.ServeHTTP(w, r)
				})
				check(p.T, faulty.write(name, storage.Condition{IsAbsent: true}, content))
				p.wantContent(name, content)
			}
		},
		"refused part": func(p place) {
			var isAborted atomic.Bool
			faulty := p.behind(endpoint, 0, func(w http.ResponseWriter, r *http.Request, _ int32, server http.Handler) {
				isAborted.Store(r.Method == http.MethodDelete)
				if r.URL.Query().Get("partNumber") == "1" {
					_, _ = io.Copy(io.Discard, r.Body)
					refuse(w, http.StatusForbidden, "AccessDenied")
					return
				}
				server.ServeHTTP(w, r)
			})
			err := faulty.write("file", storage.Condition{}, noise(inParts))
			if !errors.Is(err, fs.ErrPermission) || strings.Contains(err.Error(), storagetest.AccessKey) || !isAborted.Load() {
				p.Errorf("got %v, and aborted is %t", err, isAborted.Load())
			}
			_, err = p.store.Stat(p.Context(), p.name("file"))
			wantError(p.T, "Stat", err, fs.ErrNotExist)
		},
		"another region": func(p place) {
			object := p.put("file", []byte("there"))
			for _, region := range []string{"eu-west-1", ""} {
				faulty := p.behind(endpoint, 0, func(w http.ResponseWriter, r *http.Request, _ int32, server http.Handler) {
					if strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/") {
						server.ServeHTTP(w, r)
						return
					}
					w.Header().Set("X-Amz-Bucket-Region", region)
					refuse(w, http.StatusMovedPermanently, "PermanentRedirect")
				})
				got, err := storage.ReadAll(p.Context(), faulty.store, object)
				if region != "" && !bytes.Equal(got, []byte("there")) || region == "" && (err == nil || !strings.Contains(err.Error(), "set AWS_REGION")) {
					p.Errorf("told %q: got %q, %v", region, got, err)
				}
			}
		},
	}
}
