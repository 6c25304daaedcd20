package jobfile

import (
	"net/url"
	"regexp"
	"strings"
	"sync"
)

// These compile on first use, which spares the start-up of every other command.
var (
	wordPattern     = lazyPattern(`^[\pL\pN_][\pL\pN_. -]{0,63}$`)
	variablePattern = lazyPattern(`^[A-Za-z_]\w*$`)
	// beforePassword matches a URL up to the colon after its user.
	beforePassword = lazyPattern(`^\w+://[^/:#]*:$`)
)

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// isWord reports whether a text is safe to repeat: an address with a password is none.
func isWord(text string) bool { return wordPattern().MatchString(text) }

// text returns a scalar with its variables filled in. $${ stands for ${.
func (r *reader) text(n *node) (string, error) {
	switch n.kind {
	case nothing:
		return "", errorAt(n.line, "a value is missing; give one, or '' for empty text")
	case list, mapping:
		return "", errorAt(n.line, "one value belongs here, and not a list or keys")
	}
	var filled strings.Builder
	rest := n.text
	for {
		before, after, found := strings.Cut(rest, "${")
		filled.WriteString(before)
		if !found {
			return filled.String(), nil
		}
		if strings.HasSuffix(before, "$") {
			filled.WriteByte('{')
			rest = after
			continue
		}
		name, afterName, closed := strings.Cut(after, "}")
		if !closed || !variablePattern().MatchString(name) {
			return "", errorAt(n.line, "${ must start a variable, as in ${PASSWORD}; write $${ for those two signs themselves")
		}
		value, err := r.variable(name, n.line)
		if err != nil {
			return "", err
		}
		isWholePassword := strings.HasPrefix(afterName, "@") && beforePassword().MatchString(filled.String())
		if isWholePassword {
			value = strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
		}
		filled.WriteString(value)
		rest = afterName
	}
}

func (r *reader) variable(name string, line int) (string, error) {
	if value, isSet := r.lookupEnv(name); isSet {
		return value, nil
	}
	if _, found := r.connections[name]; found {
		return "", errorAt(line, "the variable %s is not set; a table of that connection is written %[1]s#TABLE", name)
	}
	return "", errorAt(line, "the variable %s is not set; export it before the run", name)
}
