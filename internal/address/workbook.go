package address

import (
	"cmp"
	"strings"
)

// NamesEverySheet reports whether an address is that of all the sheets of a workbook. No sheet can be named *.
func NamesEverySheet(address string) bool {
	if _, isDatabase, _ := ParseDatabase(address); isDatabase {
		return false
	}
	file, _ := ParseFile(address, FileOptions{})
	return file.Part == "*"
}

// WithSheet turns the address of every sheet into that of one, with the same options.
func WithSheet(every, sheet string) string {
	file, _ := ParseFile(every, FileOptions{})
	location := cmp.Or(ownURL(every), every[:min(len(file.Path), len(every))])
	options := strings.Replace(strings.TrimPrefix(every, location), "#*", "", 1)
	return location + "#" + sheet + options
}
