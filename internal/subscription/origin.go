package subscription

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
)

// Origin says where the source is found again.
type Origin struct {
	// Address has no password.
	Address string `json:"address"`
	// Folder is where a relative path starts, seen from the state file. So a run may
	// start anywhere, and the two files may move together.
	Folder string `json:"folder,omitempty"`
	// Supplied is set for rows that a program handed over, for which Address is only a name.
	Supplied bool `json:"supplied,omitempty"`
	// IsPartial is set for a web server's URL that has lost its user or its query, and so may name another table.
	IsPartial bool `json:"partial,omitempty"`
}

// OriginOf also reports whether it left out a secret.
func (s Store) OriginOf(location string, supplied bool) (origin Origin, hadSecret bool, err error) {
	if supplied {
		return Origin{Address: location, Supplied: true}, false, nil
	}
	if address.IsRemote(location) {
		origin, err = remoteOrigin(location)
		return origin, false, err
	}
	database, _, err := address.ParseDatabase(location)
	if err != nil {
		return origin, false, err
	}
	if database.URL != nil {
		_, fragment, _ := strings.Cut(location, "#")
		public, hadSecret := address.WithoutSecrets(*database.URL)
		return Origin{Address: public + "#" + fragment}, hadSecret, nil
	}
	if address.Scheme(location) != "" {
		_, location, _ = strings.Cut(location, "://")
	}
	if file, _ := address.ParseFile(location, address.FileOptions{}); filepath.IsAbs(location) || file.Path == address.Stdin {
		return Origin{Address: location}, false, nil
	}
	folder, err := filepath.Rel(s.folder(), realPath("."))
	if err != nil {
		// They are on different drives.
		folder = realPath(".")
	}
	return Origin{Address: location, Folder: filepath.ToSlash(folder)}, false, nil
}

func remoteOrigin(location string) (Origin, error) {
	withoutTime, _, _ := address.CutAsOf(location) // opening it reports a bad time
	file, err := address.ParseFile(withoutTime, address.FileOptions{})
	if err != nil {
		return Origin{}, err
	}
	if file.Web != nil && (file.Web.User != nil || file.Web.RawQuery != "") {
		return Origin{Address: file.Path, IsPartial: true}, nil
	}
	return Origin{Address: location}, nil
}

// Locate returns the source's address as seen from the working directory.
func (s Store) Locate(origin Origin) string {
	folder := filepath.FromSlash(origin.Folder)
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(s.folder(), folder)
	}
	if origin.Folder == "" || folder == realPath(".") {
		return origin.Address
	}
	return folder + string(os.PathSeparator) + origin.Address
}

func (s Store) folder() string { return realPath(filepath.Dir(s.Path)) }

func realPath(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
