package address

import (
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/value"
)

// AsOf is the options of an address that ask for a history as it was at one time.
type AsOf struct {
	// Given is the time as it was written. It is empty if the address has none.
	Given string
	Time  time.Time
	// InclusiveEnds is nil unless the address says whether a version still holds at its end.
	InclusiveEnds *bool
}

// HasAsOf reports whether an address has the option as-of, valid or not.
func HasAsOf(address string) bool {
	_, asOf, err := CutAsOf(address)
	return asOf.Given != "" || err != nil
}

// CutAsOf takes as-of and inclusive-ends out of the options that end an address, of a table or of a file.
// A file that exists under the literal name wins. No error repeats any part of the address.
func CutAsOf(address string) (rest string, asOf AsOf, err error) {
	mark := strings.LastIndexByte(address, '?')
	options := address[mark+1:]
	isInQuery := strings.HasSuffix(strings.TrimSpace(options), ")")
	if mark < len(ownURL(address)) || isInQuery || !strings.Contains("&"+strings.ReplaceAll(options, "_", "-"), "&as-of=") || exists(address) {
		return address, AsOf{}, nil
	}
	var others []string
	for setting := range strings.SplitSeq(options, "&") {
		name, text, _ := strings.Cut(setting, "=")
		if unescaped, err := url.PathUnescape(text); err == nil {
			text = unescaped
		}
		switch strings.ReplaceAll(name, "_", "-") {
		case "as-of":
			err = asOf.setTime(text)
		case "inclusive-ends":
			err = asOf.setInclusiveEnds(text)
		default:
			others = append(others, setting)
		}
		if err != nil {
			return address, AsOf{}, err
		}
	}
	if len(others) == 0 {
		return address[:mark], asOf, nil
	}
	return address[:mark+1] + strings.Join(others, "&"), asOf, nil
}

func (a *AsOf) setTime(text string) (err error) {
	if a.Given != "" {
		return errors.New("the address gives as-of twice, and it takes one value; leave one out")
	}
	a.Given = text
	if a.Time, err = value.ParseTime([]byte(text)); err != nil {
		return errors.New("as-of in an address takes a time, and comes last; write it as in dw.db#customers?as-of=2026-01-31 or ?as-of=2026-01-31T18:00:00+01:00")
	}
	return nil
}

func (a *AsOf) setInclusiveEnds(text string) error {
	isInclusive, err := parseSwitch(text)
	if err != nil {
		return errors.New("inclusive-ends in an address takes true or false")
	}
	a.InclusiveEnds = &isInclusive
	return nil
}
