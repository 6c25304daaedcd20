package json

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

var (
	errCutShort = errors.New("the data stops in the middle of a row; check that the file was not cut short")
	errTooDeep  = fmt.Errorf("a value is nested deeper than the limit of %d levels; flatten it, or store it as a string", maxDepth)
	errTooWide  = fmt.Errorf("the objects have more than the limit of %d different fields; nest fields whose names are data under one name", maxColumns)
)

const aName = "a field's name in double quotes"

// offsetOf returns the offset of a decoder's error in an input of the given size.
func offsetOf(err error, size int) int {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok || errors.Is(err, io.ErrUnexpectedEOF) {
		return size
	}
	return int(syntax.ByteOffset)
}

var surrogate = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\\u[dD][89a-fA-F][[:xdigit:]]{2}`) })

// explain rewords a decoder's error, and adds a remedy. rest is the input from the error on.
// The library tells most of its errors apart only by their text. For one that is not
// recognised here, the message says that a value was expected.
func explain(err error, rest []byte) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok || len(rest) == 0 {
		return errCutShort
	}
	says := func(phrase string) bool { return strings.Contains(syntax.Err.Error(), phrase) }
	wanted := "a value"
	switch {
	case errors.Is(err, jsontext.ErrDuplicateName):
		return duplicateField(syntax.JSONPointer.LastToken())
	case says("invalid UTF-8"):
		return errors.New("a string is not valid UTF-8; export the records in that encoding")
	case says("non-control character"):
		return fmt.Errorf("a string holds the control character %q; close the string, or escape the character", firstRune(rest))
	case says("in string") && surrogate().Match(rest):
		return fmt.Errorf("%s is half of a surrogate pair, and no character; repair the string", strings.ToLower(string(surrogate().Find(rest))))
	case says("in string"):
		return errors.New(`a backslash in a string starts no escape; write a backslash as \\`)
	case says("after object name"):
		wanted = `":"`
	case says("after object value"):
		wanted = `"," or "}"`
	case says("after array element"):
		wanted = `"," or "]"`
	case says("at start of string"):
		wanted = aName
	}
	return expected(wanted, rest)
}

func expected(what string, rest []byte) error {
	if len(rest) == 0 {
		return errCutShort
	}
	return fmt.Errorf("expected %s, found %q; repair the JSON here or just before", what, firstRune(rest))
}

func duplicateField(name string) error {
	return fmt.Errorf("field %.200q appears twice in one object; rename or remove one of the two", name)
}

func firstRune(text []byte) rune {
	r, _ := utf8.DecodeRune(text)
	return r
}
