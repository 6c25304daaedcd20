package machine

import (
	"os"
	"path/filepath"
	"testing"
)

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFileNumberTellsAFileFromItsReplacement(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "a"), "old")
	before := FileNumber(path)
	if again := FileNumber(write(t, path, "rewritten")); before == 0 || again != before {
		t.Errorf("one file has the numbers %d and %d", before, again)
	}
	if err := os.Rename(write(t, path+".new", "new"), path); err != nil || FileNumber(path) == before {
		t.Errorf("the replacement has the same number: %v", err)
	}
}

func TestASharedFileCanBeRemoved(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "a"), "text")
	file, err := OpenShared(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Remove(path); err != nil {
		t.Error(err)
	}
	_ = file.Close()
}

func TestOnlyAnEmptyFileIsRemoved(t *testing.T) {
	for _, content := range []string{"", "text"} {
		path := write(t, filepath.Join(t.TempDir(), "a"), content)
		RemoveIfEmpty(path)
		if _, err := os.Stat(path); os.IsNotExist(err) != (content == "") {
			t.Errorf("with %q: %v", content, err)
		}
	}
}
