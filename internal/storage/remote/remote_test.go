package remote

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift/internal/storage"
)

var errSent = errors.New("sent")

// nowhere is a transport without a network.
type nowhere struct{}

func (nowhere) RoundTrip(*http.Request) (*http.Response, error) { return nil, errSent }

func TestNothingLeavesTheMachineInClearUnasked(t *testing.T) {
	isSent := func(location string) bool {
		_, err := encryptedOnly{nowhere{}, "TEST_ALLOW_HTTP"}.RoundTrip(httptest.NewRequest(http.MethodGet, location, nil)) //nolint:bodyclose // there is none
		return errors.Is(err, errSent)
	}
	for location, want := range map[string]bool{
		"https://store.invalid/a": true, "http://127.0.0.1:9000/a": true, "http://[::1]/a": true, "http://localhost/a": true,
		"http://store.invalid/a": false, "http://localhost.invalid/a": false, "http://192.0.2.1/a": false,
	} {
		if isSent(location) != want {
			t.Errorf("%s: sent is %t", location, !want)
		}
	}
	t.Setenv("TEST_ALLOW_HTTP", "true")
	if !isSent("http://store.invalid/a") {
		t.Error("the variable has no effect")
	}
}

func TestMarksOfFoldersAreNoFiles(t *testing.T) {
	s := &Store{Bucket: "b"}
	got, err := s.named("t/", storage.Listing{
		Objects: []storage.Object{{Name: "t/"}, {Name: "t/empty"}, {Name: "t/day=1"}, {Name: "t/day=2", Size: 1}},
		Folders: []string{"t/day=2/", "t/day=1/"},
	})
	want := storage.Listing{Objects: []storage.Object{{Name: "b/t/day=2", Size: 1}, {Name: "b/t/empty"}}, Folders: []string{"b/t/day=1", "b/t/day=2"}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, folder := range []string{"t//", "t/../", "t/./"} {
		if _, err := s.named("t/", storage.Listing{Folders: []string{folder}}); err == nil || !strings.Contains(err.Error(), "no path") {
			t.Errorf("%s: got %v", folder, err)
		}
	}
}

func TestAnAnswerIsHeldToTheRequest(t *testing.T) {
	s := &stream{file: &File{Object: storage.Object{Size: 10}}, left: Range{Version: "a", Start: 4, End: 10}}
	for _, c := range []struct {
		body Body
		want error
	}{
		{Body{Version: "a", ContentRange: "bytes 4-9/10"}, nil},
		{Body{Version: "b", ContentRange: "bytes 4-9/10"}, storage.ErrChanged},
		{Body{ContentRange: "bytes 4-9/11"}, storage.ErrChanged},
		{Body{Version: "a", ContentRange: "bytes 0-9/10"}, errWrongRange},
		{Body{Version: "a", Length: new(int64(10))}, errWrongRange},
		{Body{Version: "a"}, ErrNoSize},
		{Body{Version: "a", ContentRange: "rows"}, errWrongRange},
	} {
		if err := s.check(c.body); !errors.Is(err, c.want) {
			t.Errorf("%+v: got %v", c.body, err)
		}
	}
}
