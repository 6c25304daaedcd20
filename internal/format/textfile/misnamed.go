package textfile

import (
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/rowdrift/rowdrift/internal/record"
)

var errIsUTF8 = errors.New("it is valid UTF-8")

// utf8Watch notices a UTF-8 file that --encoding declares to be something else, in which "é" would
// be read as "Ã©". It passes the bytes through, and returns an error instead of io.EOF if all
// of them were valid UTF-8 and some were not ASCII.
type utf8Watch struct {
	io.Reader
	encoding             string
	invalid, beyondASCII bool
	// unchecked is the start of a character whose rest has yet to be read.
	unchecked []byte
}

func (w *utf8Watch) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if !w.invalid {
		w.check(p[:n])
	}
	if errors.Is(err, io.EOF) && w.beyondASCII && !w.invalid && len(w.unchecked) == 0 {
		err = fmt.Errorf("%w, but --encoding %s holds for it too; add ?encoding=utf-8 to its name, "+
			"or ?encoding=%[2]s to the name of each file that has it in place of the flag", errIsUTF8, w.encoding)
	}
	return n, err
}

func (w *utf8Watch) check(data []byte) {
	for len(w.unchecked) > 0 && len(data) > 0 {
		w.unchecked = append(w.unchecked, data[0])
		data = data[1:]
		if utf8.FullRune(w.unchecked) {
			w.invalid = !utf8.Valid(w.unchecked)
			w.unchecked = w.unchecked[:0]
		}
	}
	if _, nonASCII := record.Classify(data); !nonASCII {
		return
	}
	w.beyondASCII = true
	whole := max(0, len(data)-utf8.UTFMax+1)
	for whole < len(data) && utf8.FullRune(data[whole:]) {
		whole++
	}
	w.invalid = w.invalid || !utf8.Valid(data[:whole])
	w.unchecked = append(w.unchecked, data[whole:]...)
}
