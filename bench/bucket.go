package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rowdrift/rowdrift/internal/storage/storagetest"
)

// bucketCase compares two folders in a local S3 server. Its baseline is to download them, and compare them on the disk.
func (b *bench) bucketCase(folders [2]string, want counts) error {
	server, err := storagetest.StartSeaweedFS()
	if err != nil {
		return err
	}
	defer server.Stop()
	keys := [2]string{"old", "new"}
	for i, folder := range folders {
		if err := server.Upload(b.ctx, folder, keys[i]); err != nil {
			return err
		}
	}
	copies, err := os.MkdirTemp(b.dir, "download")
	if err != nil {
		return err
	}
	defer os.RemoveAll(copies) //nolint:errcheck // it is only in the way
	inBucket := slices.Concat(command{"env"}, server.Env, b.diff(server.URL(keys[0]), server.URL(keys[1])))
	if err := b.checkOps(inBucket, want); err != nil {
		return err
	}
	runs := 0
	download := func() error {
		// Writing over a file takes longer than writing a new one.
		runs++
		return b.download(server, keys, filepath.Join(copies, fmt.Sprint(runs)))
	}
	times, err := b.medians(b.job(inBucket), b.job(b.diff(folders[0], folders[1])), download)
	if err != nil {
		return err
	}
	baseline := times[1] + times[2]
	printRow("The same in the local S3 server", seconds(times[0]), "The same on disk, plus a parallel download",
		seconds(times[1])+" + "+seconds(times[2]), fmt.Sprintf("%.2fx the time", times[0].Seconds()/baseline.Seconds()), "No slower")
	return nil
}

// download takes one request of AWS's SDK for each file, and lists nothing.
func (b *bench) download(server *storagetest.Server, folders [2]string, dir string) error {
	if err := os.Mkdir(dir, 0o750); err != nil {
		return err
	}
	var files errgroup.Group
	files.SetLimit(8)
	for _, folder := range folders {
		for part := range folderFiles {
			files.Go(func() error {
				file, err := os.Create(filepath.Join(dir, folder+"-"+partName(part)))
				if err != nil {
					return err
				}
				return errors.Join(server.Download(b.ctx, folder+"/"+partName(part), file), file.Close())
			})
		}
	}
	return files.Wait()
}
