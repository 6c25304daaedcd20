package engine

import (
	"regexp"
	"sync"
)

// constantDefault matches a literal as catalogs print it, as in ('gold'), ((-1)) or 'gold'::character varying.
var constantDefault = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?is)^[(\s]*` +
		`(\w*'([^'\\]|''|\\.)*'|\w*'([^']|'')*'|"[^"]*"|[-+]?\s*[0-9.]+(e[-+]?[0-9]+)?|0x[0-9a-f]*|true|false|null|(date|timestamp)\s*'[^']*'|array\[\])?` +
		`([)\s]*::[\w\s."\[\]]+(\([0-9,]+\)[\w\s\[\]]*)?)*[)\s]*$`)
})

// IsExpression reports whether the SQL of a column's default, which may be empty, is more than a constant.
func IsExpression(defaultSQL string) bool { return !constantDefault().MatchString(defaultSQL) }
