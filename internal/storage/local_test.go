package storage

import (
	"errors"
	"io/fs"
	"path/filepath"
	"testing"
)

// Windows calls such a name invalid rather than missing.
func TestANameWithAWildcardIsMissing(t *testing.T) {
	name := filepath.ToSlash(t.TempDir()) + "/**/*.csv"
	_, statErr := Local{}.Stat(t.Context(), name)
	_, listErr := Local{}.List(t.Context(), name)
	if !errors.Is(statErr, fs.ErrNotExist) || !errors.Is(listErr, fs.ErrNotExist) {
		t.Errorf("got %v and %v", statErr, listErr)
	}
}
