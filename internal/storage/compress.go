package storage

import (
	"io"

	"github.com/rowdrift/rowdrift/internal/atomicfile"
)

// Compressed returns an upload that compresses what is written to it, if the name ends in .gz or .zst.
func Compressed(upload Upload, name string) Upload {
	compressor := atomicfile.Compressor(name, upload)
	if compressor == nil {
		return upload
	}
	return compressedUpload{upload, compressor}
}

type compressedUpload struct {
	Upload
	compressor io.WriteCloser
}

func (u compressedUpload) Write(data []byte) (int, error) { return u.compressor.Write(data) }

func (u compressedUpload) Commit() error {
	if err := u.compressor.Close(); err != nil {
		return err
	}
	return u.Upload.Commit()
}
