package rowdrift_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift"
)

func newFile(t *testing.T, content string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "target.csv")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// expectFile also checks that nothing else is left in the file's directory.
func expectFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("the file holds %q, %v; want %q", got, err, want)
	}
	if entries, err := os.ReadDir(filepath.Dir(path)); err != nil || len(entries) != 1 {
		t.Errorf("its directory holds %v, %v", entries, err)
	}
}

func TestFileKeepsItsFormAndTakesTheSourcesOrder(t *testing.T) {
	path := newFile(t, "\ufeffid;v\r\n3;\"c\"\r\n2;b\r\n1;a\r\n")
	if err := syncCSVText(t, "id,v 4,d 1,x;y 3,c", path, keyedBy("id")); err != nil {
		t.Fatal(err)
	}
	expectFile(t, path, "\ufeffid;v\r\n4;d\r\n1;\"x;y\"\r\n3;c\r\n")
}

func TestFileWithoutChangesIsNotReplaced(t *testing.T) {
	path := newFile(t, "id,v\n1,a\n")
	before, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := syncCSVText(t, "id,v 1,a", path, keyedBy("id")); err != nil {
		t.Fatal(err)
	}
	if after, err := os.Stat(path); err != nil || !os.SameFile(before, after) {
		t.Errorf("it is another file: %v", err)
	}
}

// editingReader makes an edit when it is first read. A sync has opened its target by then.
type editingReader struct {
	io.Reader
	edit func()
}

func (r *editingReader) Read(p []byte) (int, error) {
	if r.edit != nil {
		r.edit()
		r.edit = nil
	}
	return r.Reader.Read(p)
}

func TestFileThatIsEditedDuringTheRunIsNotReplaced(t *testing.T) {
	const edited = "id,v\n1,a\n2,typed by hand\n"
	path := newFile(t, "id,v\n1,a\n")
	rows := &editingReader{strings.NewReader("id,v\n1,b\n"), func() {
		// Windows lets nobody truncate a mapped file, as os.WriteFile would.
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err == nil {
			_, err = file.WriteString(edited)
			err = errors.Join(err, file.Close())
		}
		if err != nil {
			t.Error(err)
		}
	}}
	_, err := rowdrift.Sync(t.Context(), rowdrift.Reader("in.csv", rows), path, keyedBy("id"))
	expectError(t, err, "changed")
	expectFile(t, path, edited)
}
