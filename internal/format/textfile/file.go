// Package textfile reads a file or a pipe as blocks of UTF-8, whatever its
// compression and encoding.
package textfile

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync/atomic"

	"github.com/edsrzf/mmap-go"

	"github.com/rowdrift/rowdrift/internal/machine"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/storage"
)

// Options say what to open. Reader, if set, is read in place of Path, and so is the Object of a Store.
type Options struct {
	Path   string
	Reader io.Reader
	Store  storage.Opener
	Object storage.Object
	// Encoding is UTF-8 when empty. A byte-order mark overrules it.
	Encoding string
	// SharesEncoding is set if Encoding was named for all files of a run. A file that turns out to be
	// UTF-8 is then refused.
	SharesEncoding bool
	// IsTarget keeps messages from suggesting --encoding, which would apply to the source too.
	IsTarget bool
	// Binary, if set, reports from a file's first bytes that it must not be decoded.
	Binary func(head []byte) bool
}

// File is an open text file. One that is plain on disk is mapped; any other is streamed.
type File struct {
	file *os.File
	// opened is the file's state when it was opened, or nil if it is empty or not a regular file.
	opened fs.FileInfo
	// size is 0 unless the file can be read again.
	size int64
	// interrupt ends the requests for an Object.
	interrupt context.CancelFunc
	mapped    mmap.MMap
	released  int
	ahead     *lookAhead
	// unread is all that is left of a mapped file, or what a stream has read ahead.
	unread     []byte
	stream     *readAhead
	consumed   atomic.Int64
	charset    source.Charset
	compressed bool
	entry      string
	options    Options
}

// Open returns a File that must be closed.
func Open(ctx context.Context, options Options) (*File, error) {
	f := &File{options: options}
	var lifetime context.Context
	lifetime, f.interrupt = context.WithCancel(context.WithoutCancel(ctx))
	// Opening a pipe and reading its first bytes can block for any length of time.
	opened := make(chan error, 1)
	go func() { opened <- f.open(lifetime) }()
	select {
	case err := <-opened:
		if err != nil {
			_ = f.Close()
			return nil, err
		}
		return f, nil
	case <-ctx.Done():
		f.interrupt()
		go func() {
			<-opened
			_ = f.Close()
		}()
		return nil, ctx.Err()
	}
}

// openContent returns the file's bytes, or those of the one file in it if it is a zip archive.
func (f *File) openContent(lifetime context.Context) (io.Reader, error) {
	if f.options.Reader != nil {
		return countingReader{f.options.Reader, &f.consumed}, nil
	}
	if f.options.Store != nil {
		return f.openObject(lifetime)
	}
	if err := f.openPath(f.options.Path); err != nil {
		return nil, err
	}
	if f.opened != nil && startsAsZip(f.file) {
		if unzipped, err := f.unzip(f.file); unzipped != nil || err != nil {
			return unzipped, err
		}
	}
	return countingReader{f.file, &f.consumed}, nil
}

func (f *File) open(lifetime context.Context) error {
	reader, err := f.openContent(lifetime)
	if err != nil {
		return err
	}
	text, err := unwrap(reader, f.options)
	if err != nil {
		return err
	}
	f.compressed = text.compressed || f.entry != ""
	f.charset = text.charset
	if text.plain && f.opened != nil && f.entry == "" {
		// Some file systems cannot map; streaming works on all.
		f.mapped, err = mmap.Map(f.file, mmap.RDONLY, 0)
		if err == nil {
			f.unread = f.mapped[min(len(f.charset.BOM), len(f.mapped)):len(f.mapped):len(f.mapped)]
			f.ahead = &lookAhead{data: f.mapped}
			f.consumed.Store(0)
			return nil
		}
	}
	f.stream = startReadAhead(text)
	return nil
}

// CanReopen reports whether the file can be read a second time.
func (f *File) CanReopen() bool { return f.size > 0 }

// Reopen returns the file from its start, and must be closed.
func (f *File) Reopen(ctx context.Context) (*File, error) {
	options := f.options
	if f.file != nil && f.entry == "" {
		options.Reader = io.NewSectionReader(f.file, 0, f.size)
	}
	options.Binary = nil
	return Open(ctx, options)
}

func (f *File) openPath(path string) (err error) {
	if f.file, err = os.Open(path); err != nil {
		return explainOpen(err)
	}
	info, err := f.file.Stat()
	switch {
	case err != nil:
		return explainOpen(err)
	case info.IsDir():
		return errors.New("is a directory; name a file in it")
	case info.Mode().IsRegular() && info.Size() > 0:
		f.opened = info
		f.size = info.Size()
	}
	return nil
}

func explainOpen(err error) error { return storage.Explain("open the file", err) }

// Peek returns up to size bytes without consuming them, and whether they are the
// last. They are in UTF-8 if they pass Validate.
func (f *File) Peek(ctx context.Context, size int) (data []byte, last bool, err error) {
	if f.stream != nil && len(f.unread) < size {
		if f.unread, err = f.stream.fill(ctx, f.unread, size); err != nil {
			return nil, false, err
		}
	}
	return f.unread[:min(size, len(f.unread))], len(f.unread) < size, nil
}

// Discard consumes bytes that Peek returned.
func (f *File) Discard(size int) {
	f.unread = f.unread[size:]
	if f.stream == nil {
		f.consumed.Add(int64(size))
	}
}

// Cutter returns the length of the whole records in data, or 0 if there is none.
type Cutter func(data []byte, quotes bool) int

// Next fills block with about size bytes that end where cut says, or returns io.EOF.
func (f *File) Next(ctx context.Context, block *source.Block, size int, cut Cutter) error {
	if f.mapped != nil && block.LowMemory {
		f.releasePassed()
	}
	buffer := block.Buffer[:0]
	if cap(buffer) > 4*size {
		buffer = nil
	}
	for ; ; size = min(2*size, record.MaxSize+len("\r\n")+1) {
		data, err := f.window(ctx, &buffer, size)
		if err != nil {
			return err
		}
		if len(data) == 0 {
			return io.EOF
		}
		quotes, nonASCII := f.classify(data)
		end := len(data)
		if end == size {
			end = cut(data, quotes)
		}
		if end == 0 && size > record.MaxSize+len("\r\n") {
			return record.ErrTooLong
		}
		if end == 0 {
			continue
		}
		f.consume(data, end)
		*block = source.Block{Data: data[:end], Stable: f.stream == nil, Buffer: buffer}
		block.Finish = f.finisher(size, nonASCII)
		return nil
	}
}

// position is how much of a mapped file has been consumed.
func (f *File) position() int { return len(f.mapped) - len(f.unread) }

func (f *File) classify(window []byte) (quotes, nonASCII bool) {
	if f.ahead == nil {
		return record.Classify(window)
	}
	return f.ahead.classify(f.position(), f.position()+len(window))
}

// finisher returns the Finish of the block that was just consumed.
func (f *File) finisher(size int, nonASCII bool) func(*source.Block) (line int, err error) {
	var start, end int
	if f.ahead != nil {
		start, end = f.ahead.assign(f.position(), size)
	}
	if start == end && !nonASCII {
		return nil
	}
	return func(block *source.Block) (line int, err error) {
		if start < end {
			f.ahead.classify(start, end)
		}
		if !nonASCII {
			return 0, nil
		}
		return f.Validate(block.Data)
	}
}

// releasePassed takes the pages that are well behind out of the resident set.
// A worker that still reads one only has it mapped again.
func (f *File) releasePassed() {
	const step = 8 << 20
	if passed := (f.position() - step/2) &^ (step - 1); passed > f.released {
		machine.Release(f.mapped[f.released:passed])
		f.released = passed
	}
}

// window returns the next size bytes, or fewer at the end. A stream moves them
// to buffer, after those that an earlier call for the same block put there.
func (f *File) window(ctx context.Context, buffer *[]byte, size int) (data []byte, err error) {
	if f.stream == nil {
		return f.unread[:min(size, len(f.unread))], nil
	}
	taken := min(size-len(*buffer), len(f.unread))
	*buffer = append(*buffer, f.unread[:taken]...)
	f.unread = f.unread[taken:]
	*buffer, err = f.stream.fill(ctx, *buffer, size)
	return *buffer, err
}

// consume keeps window[end:] for the next block.
func (f *File) consume(window []byte, end int) {
	if f.stream == nil {
		f.Discard(end)
		return
	}
	f.unread = append(append([]byte(nil), window[end:]...), f.unread...)
}

// IsCompressed reports whether the file is compressed, in which case reading it detects truncation.
func (f *File) IsCompressed() bool { return f.compressed }

// Charset returns how the file stores its text.
func (f *File) Charset() source.Charset { return f.charset }

// Progress returns the bytes consumed of the file as stored, and its size if known.
func (f *File) Progress() (done, total int64) {
	return f.consumed.Load(), f.size
}

// Verify fails if the file was written to since it was opened. A Store holds each read to one version by itself.
func (f *File) Verify() error {
	if f.opened == nil {
		return nil
	}
	now, err := f.file.Stat()
	if err != nil || now.Size() != f.opened.Size() || !now.ModTime().Equal(f.opened.ModTime()) {
		return errors.New("the file changed while it was being read; run again once nothing writes to it")
	}
	return nil
}

// Close releases the file. A Reader from the options is left open.
func (f *File) Close() (err error) {
	f.interrupt()
	if f.stream != nil {
		f.stream.stop()
	}
	if f.mapped != nil {
		err = f.mapped.Unmap()
	}
	if f.file != nil {
		err = errors.Join(err, f.file.Close())
	}
	return err
}

type countingReader struct {
	reader io.Reader
	count  *atomic.Int64
}

func (c countingReader) Read(p []byte) (int, error) {
	n, err := c.reader.Read(p)
	c.count.Add(int64(n))
	return n, err
}
