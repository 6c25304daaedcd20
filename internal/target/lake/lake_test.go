package lake

import (
	"context"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"strings"
	"testing"
	"time"

	dt "github.com/rowdrift/rowdrift/internal/format/delta/deltatest"
	"github.com/rowdrift/rowdrift/internal/format/formattest"
	"github.com/rowdrift/rowdrift/internal/observed"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/storage"
)

// openWith opens a table that has a state, and some files in its own folder.
func openWith(t *testing.T, property string, files map[string]string) (*Target, error) {
	d := dt.New(t)
	d.Commit(dt.Protocol(), dt.Metadata(dt.Struct(dt.Field("id", "long")), fmt.Sprintf(`"configuration":{%q:%q}`, state.PropertyName, property)))
	for name, content := range files {
		d.Write(ownFolder+"/"+name, []byte(content))
	}
	connect := func(context.Context) (storage.Store, string, error) {
		return storage.Local{}, filepath.ToSlash(d.Dir), nil
	}
	return Open(t.Context(), Request{Connect: connect, Info: formattest.Info, Limits: formattest.Limits()[0]})
}

func propertyWith(name string, start int64, content string) string {
	segment := state.Segment{Name: name, Start: start, Size: int64(len(content)), Sum: crc32.ChecksumIEEE([]byte(content))}
	return state.Property{State: &state.State{Settings: state.Settings{SCD: 2, Key: []string{"id"}}}, Segments: []state.Segment{segment}}.String()
}

func partOf(contents string) string {
	return fmt.Sprintf(`{"run":1,"part":0,"version":1,"latest":0,"contents":%q}`+"\n", contents)
}

func TestSegmentIsFoundWhereItWasJoined(t *testing.T) {
	own, other := partOf("right"), partOf("wrong")
	start := int64(len(other))
	for _, test := range []struct {
		files map[string]string
		want  string
	}{
		{map[string]string{"observed-own.jsonl": own}, "right"},
		{map[string]string{"observed-own.jsonl": other}, "is damaged"},
		{map[string]string{"observed-own.jsonl": own[1:]}, "is damaged"},
		{map[string]string{"observed-0-a.jsonl": other + other + own, "observed-0-b.jsonl": other + own + other}, "right"},
		{map[string]string{fmt.Sprintf("observed-%d-a.jsonl", start): own + other, "slots.json": "{}"}, "right"},
		{map[string]string{"observed-0-a.jsonl": other + other}, "none"},
		{nil, "none"},
	} {
		target, err := openWith(t, propertyWith("own", start, own), test.files)
		if err != nil {
			t.Fatal(err)
		}
		got := "none"
		s := &shelf{target: target, segments: target.property.Segments}
		err = s.Each(t.Context(), observed.Filter{LastRun: 1}, func(part *observed.Part) error {
			got = part.Contents
			return nil
		})
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%q: got %s, want %s", test.files, got, test.want)
		}
	}
}

// FuzzOwnFiles looks for a state, a segment or a list of slots that makes a run panic.
func FuzzOwnFiles(f *testing.F) {
	segment := partOf("[]") + `{"run":1,"part":1,"version":1,"contents":"KLUv/QQAAQAAmenYUQ=="}`
	f.Add(propertyWith("0-a", 0, segment), segment, `{"version":1,"slots":[{"name":"rowdrift_0"}]}`)
	f.Add(propertyWith("../../b", 1, segment[1:]), segment, `{"version":2}`)
	f.Fuzz(func(t *testing.T, property, segment, slots string) {
		for _, property := range []string{property, propertyWith("0-a", 0, segment)} {
			target, err := openWith(t, property, map[string]string{"observed-0-a.jsonl": segment, "slots.json": slots})
			if err != nil {
				continue
			}
			_, _, _ = target.Entry(t.Context())
			store := observed.Store{Shelf: &shelf{target: target, segments: target.property.Segments}, Runs: 1}
			_, _ = store.Extracts(t.Context(), time.Time{})
			_ = store.EachNote(t.Context(), time.Time{}, func(*observed.Note, []byte) error { return nil })
		}
	})
}
