package private

import (
	"errors"
	"net/url"
	"strings"

	"github.com/rowdrift/rowdrift/table"
)

// hideInPath cuts the values of private columns out of a file's name, where a folder such as ssn=123 holds one.
func (r *Rules) hideInPath(file string) string {
	names := strings.Split(file, "/")
	for i, name := range names[:len(names)-1] {
		written, _, isPartition := strings.Cut(name, "=")
		column, err := url.PathUnescape(written)
		if err != nil {
			column = written
		}
		if isPartition && r.Method(column) != "" {
			names[i] = written + "=…"
		}
	}
	return strings.Join(names, "/")
}

// hideInError applies hideInPath to the file that an error names. The error may be nil.
func (r *Rules) hideInError(err error) error {
	if failed, namesFile := errors.AsType[*table.ReadError](err); namesFile {
		failed.Table = r.hideInPath(failed.Table)
	}
	return err
}
