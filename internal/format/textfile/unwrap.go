package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/transform"
)

// text is a file's content without compression, encoding or byte-order mark.
type text struct {
	io.Reader
	// plain is set when the content is the file's own bytes, from start on.
	plain bool
	start int
	// certain is set when the encoding is settled.
	certain    bool
	compressed bool
}

const (
	sniffSize = 4 << 10
	// largestWindow is zstd's own default bound on what a frame may make a reader allocate.
	largestWindow = 128 << 20
)

func unwrap(reader io.Reader, options Options) (*text, error) {
	buffered, head, err := sniff(reader)
	if err != nil {
		return nil, err
	}
	decompressed, err := decompress(buffered, head)
	if err != nil {
		return nil, explainRead(err)
	}
	if decompressed != nil {
		if buffered, head, err = sniff(decompressed); err != nil {
			return nil, err
		}
	}
	if options.Binary != nil && options.Binary(head) {
		return &text{Reader: buffered, plain: decompressed == nil}, nil
	}
	decoder, mark, err := chooseDecoder(head, options)
	if err != nil {
		return nil, err
	}
	_, _ = buffered.Discard(mark) // head holds the mark
	if decoder != nil {
		return &text{Reader: transform.NewReader(buffered, decoder), certain: true, compressed: decompressed != nil}, nil
	}
	return &text{Reader: buffered, plain: decompressed == nil, start: mark, certain: mark > 0, compressed: decompressed != nil}, nil
}

func sniff(reader io.Reader) (*bufio.Reader, []byte, error) {
	buffered := bufio.NewReaderSize(reader, sniffSize)
	head, err := buffered.Peek(sniffSize)
	return buffered, head, explainRead(err)
}

// decompress returns nil for data that is not compressed.
func decompress(reader io.Reader, head []byte) (io.Reader, error) {
	skippableFrame := len(head) >= 4 && head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18"
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return gzip.NewReader(reader)
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")) || skippableFrame:
		// With one decoder nothing runs in the background, so there is nothing to close.
		return zstd.NewReader(reader, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(largestWindow))
	}
	return nil, nil
}

// chooseDecoder returns nil for UTF-8, and the length of the byte-order mark.
// A mark wins over a named encoding.
func chooseDecoder(head []byte, options Options) (decoder transform.Transformer, mark int, err error) {
	if options.Encoding != "" {
		if decoder, err = namedDecoder(options.Encoding, head); err != nil {
			return nil, 0, err
		}
	}
	switch {
	case bytes.HasPrefix(head, []byte("\xef\xbb\xbf")):
		return nil, 3, nil
	case bytes.HasPrefix(head, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(head, []byte("\x00\x00\xfe\xff")):
		return nil, 0, errors.New("the file is UTF-32, which cannot be read; save it as UTF-8")
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		return utf16Decoder{}, 2, nil
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		return utf16Decoder{bigEndian: true}, 2, nil
	}
	if err := refuseKnownBinary(head); err != nil || options.Encoding != "" {
		return decoder, 0, err
	}
	if guess, found := guessUTF16(head); found {
		options.Notify("read as UTF-16, though it has no byte-order mark; pass --encoding if that is wrong")
		return guess, 0, nil
	}
	return nil, 0, refuseUnknownBinary(head)
}

var knownBinary = []struct{ magic, what, remedy string }{
	{"PK\x03\x04", "a zip archive or a workbook", "unpack it, or add ?format=xlsx to its name"},
	{"\xd0\xcf\x11\xe0", "an old .xls workbook or an encrypted one", "save it as .xlsx without a password, or as CSV"},
	{"PAR1\x15", "Parquet", "add ?format=parquet to its name"},
	{"SQLite format 3\x00", "a SQLite database", "name one of its tables"},
	{"BZh91AY&SY", "compressed with bzip2", "pipe it through bzcat"},
	{"\xfd7zXZ\x00", "compressed with xz", "pipe it through xzcat"},
	{"%PDF-", "a PDF document", "export the table as CSV"},
}

func refuseKnownBinary(head []byte) error {
	for _, kind := range knownBinary {
		if bytes.HasPrefix(head, []byte(kind.magic)) {
			return fmt.Errorf("the file is not text but %s; %s", kind.what, kind.remedy)
		}
	}
	return nil
}

func refuseUnknownBinary(head []byte) error {
	var controls, high int
	for _, b := range head {
		switch {
		case b >= utf8.RuneSelf:
			high++
		// 1, and 0x1c to 0x1f, serve as delimiters.
		case b < 0x1b && b != 1 && b != '\t' && b != '\n' && b != '\r':
			controls++
		}
	}
	// EBCDIC has its letters and digits above 0x7f, and no use for an ASCII line feed.
	whole := bytes.TrimRightFunc(head, func(r rune) bool { return r == utf8.RuneError })
	// Short cells leave fewer of those, but then it lacks ASCII's separators and has line ends of its own.
	foreign := high > len(head)/4 && !bytes.ContainsAny(head, " ,;\t0123456789") && bytes.ContainsAny(head, "\x15\x25")
	if (high > len(head)/2 || foreign) && !bytes.ContainsRune(head, '\n') && !utf8.Valid(whole) {
		return errors.New("the file is not text in UTF-8, UTF-16 or Windows-1252; if it is EBCDIC, pass --encoding ibm037 or ibm500")
	}
	if controls > 4 && controls > len(head)/20 {
		return errors.New("the file holds binary data rather than text; check that it is the right file, or pass --encoding to read it anyway")
	}
	return nil
}
