package address

import (
	"path/filepath"
	"strings"
)

// Location identifies a database. It is the same for every user, set of options and working directory.
func (d Database) Location() string {
	if d.URL == nil {
		return File{Path: d.Path}.Location()
	}
	return strings.ToLower(d.URL.Host) + d.URL.Path
}

// Location is the file's URL or its full path, without symbolic links if it exists. It is empty for standard input.
func (f File) Location() string {
	if IsRemote(f.Path) {
		return strings.TrimSuffix(f.Path, "/")
	}
	full, err := filepath.Abs(f.Path)
	if err != nil || f.Path == Stdin {
		return ""
	}
	resolved, err := filepath.EvalSymlinks(full)
	if err != nil {
		return full
	}
	return resolved
}
