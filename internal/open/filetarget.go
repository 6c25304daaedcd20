package open

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/format/textfile"
	"github.com/rowdrift/rowdrift/internal/source"
)

// checkTargetEncoding refuses an --encoding that can only have been meant for the source.
// Rows in that encoding would be written between the target's rows in UTF-8.
func (r Request) checkTargetEncoding(ctx context.Context, at address.File) error {
	own, _ := address.ParseFile(r.Address, address.FileOptions{})
	named, err := textfile.NamedCharset(at.Encoding)
	if err != nil || named.Encoding == nil || own.Encoding != "" || !isUnmarkedUTF8(ctx, at.Path) {
		return err
	}
	return fmt.Errorf("it is valid UTF-8, but --encoding %s holds for the target too; name the target's own, as in %s",
		at.Encoding, display.ShellWord(at.Path+"?encoding=utf-8"))
}

// isUnmarkedUTF8 reports whether a file without a byte-order mark is valid UTF-8, and more than ASCII.
func isUnmarkedUTF8(ctx context.Context, path string) bool {
	file, err := textfile.Open(ctx, textfile.Options{Path: path})
	if err != nil {
		return false
	}
	defer file.Close()
	beyondASCII := false
	for file.Charset().Mark == "" {
		var block source.Block
		if err := file.Next(ctx, &block, 1<<20, cutLines); err != nil {
			return beyondASCII && err == io.EOF //nolint:errorlint // a failed read may wrap io.EOF
		}
		if block.Finish == nil {
			continue
		}
		if _, err := block.Finish(&block); err != nil {
			return false
		}
		beyondASCII = true
	}
	return false
}

func cutLines(data []byte, _ bool) int { return bytes.LastIndexAny(data, "\r\n") + 1 }
