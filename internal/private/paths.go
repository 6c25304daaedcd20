package private

import (
	"errors"
	"net/url"
	"regexp"
	"sync"

	"github.com/rowdrift/rowdrift/table"
)

// partitionFolder matches a name such as ssn=123/ in a path, or in a message that has one.
var partitionFolder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([^/=]+)=[^/]*/`) })

// transformSuffix matches what Iceberg adds to a column's name for a partition that is derived from it, as in born_day.
var transformSuffix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`_(year|month|day|hour|trunc|bucket)(_\d+)?$`) })

var icebergPartition = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/data/([^/=]+=[^/]*/)+\d{5,}[-_][^/]*\.parquet`) })

// HideInPaths cuts the values of private columns out of the names of files in some text.
func (r *Rules) HideInPaths(text string) string {
	if r == nil {
		return text
	}
	// Below its data folder, Iceberg may name a partition as it likes, or as its column was once called. Its files' own names are unique.
	isIceberg := icebergPartition().MatchString(text)
	var hidden []byte
	for {
		at := partitionFolder().FindStringSubmatchIndex(text)
		if at == nil {
			return string(hidden) + text
		}
		nameEnd := at[3]
		hidden = append(hidden, text[:nameEnd+1]...)
		rest := text[nameEnd+1:]
		name := text[at[2]:nameEnd]
		if isIceberg || r.endsInPrivateName(name) || r.endsInPrivateName(transformSuffix().ReplaceAllString(name, "")) {
			hidden = append(hidden, "…/"...)
			rest = text[at[1]:]
		}
		text = rest
	}
}

// endsInPrivateName is for text that may have some words of a message before a folder's name.
func (r *Rules) endsInPrivateName(text string) bool {
	for start := range len(text) {
		if start > 0 && text[start-1] != ' ' && text[start-1] != '"' && text[start-1] != '\'' {
			continue
		}
		column, err := url.PathUnescape(text[start:])
		if r.Method(text[start:]) != "" || err == nil && r.Method(column) != "" {
			return true
		}
	}
	return false
}

// HideInError applies HideInPaths to an error, which may be nil.
func (r *Rules) HideInError(err error) error {
	if r == nil || err == nil {
		return err
	}
	if failed, namesFile := errors.AsType[*table.ReadError](err); namesFile {
		failed.Table = r.HideInPaths(failed.Table)
		failed.Err = r.hideInText(failed.Err)
	}
	return r.hideInText(err)
}

// hideInText drops the causes of an error that shows a value, since they would too.
func (r *Rules) hideInText(err error) error {
	if hidden := r.HideInPaths(err.Error()); hidden != err.Error() {
		return errors.New(hidden)
	}
	return err
}
