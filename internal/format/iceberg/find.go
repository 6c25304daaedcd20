package iceberg

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/rowdrift/rowdrift/internal/storage"
)

const (
	metadataFolder = "metadata"
	metadataSuffix = ".metadata.json"
	hintFile       = "version-hint.text"
)

// metadataNumber reads the name of a metadata file: 00003-UUID.metadata.json, or v3.metadata.json in a table without a
// catalog. Either may have .gz before the suffix or after it. The number is -1 if the name has none.
func metadataNumber(name string) (number int, hasNoCatalog, isMetadata bool) {
	stem, isMetadata := strings.CutSuffix(strings.TrimSuffix(path.Base(name), ".gz"), metadataSuffix)
	stem = strings.TrimSuffix(stem, ".gz")
	digits, hasNoCatalog := strings.CutPrefix(stem, "v")
	if !hasNoCatalog {
		const uuidLength = 36
		var id string
		digits, id, _ = strings.Cut(stem, "-")
		if len(id) != uuidLength {
			return -1, false, isMetadata
		}
	}
	number, err := strconv.Atoi(digits)
	if err != nil || number < 0 {
		return -1, false, isMetadata
	}
	return number, hasNoCatalog, isMetadata
}

// IsMetadataFile reports whether a path is named as Iceberg names its metadata. Any orders.metadata.json is not.
func IsMetadataFile(name string) bool {
	number, _, isMetadata := metadataNumber(name)
	return isMetadata && (number >= 0 || path.Base(path.Dir(name)) == metadataFolder)
}

// FindMetadata returns the name of the current metadata file of the table in a folder, or "" if it is no Iceberg table.
//
// Only a table without a catalog shows that in its folder, where the making of the next vN is the commit. With a
// catalog, the file with the highest number may be that of a commit that failed.
func FindMetadata(ctx context.Context, store storage.Store, root string) (string, error) {
	folder := path.Join(root, metadataFolder)
	listing, err := store.List(ctx, folder)
	if storage.IsTransient(err) {
		return "", storage.Explain("list "+store.URL(folder), err)
	}
	var last []string
	highest := -1
	isSure := slices.ContainsFunc(listing.Objects, func(o storage.Object) bool { return path.Base(o.Name) == hintFile })
	for _, object := range listing.Objects {
		number, hasNoCatalog, isMetadata := metadataNumber(object.Name)
		if !isMetadata || strings.HasPrefix(path.Base(object.Name), ".") {
			continue
		}
		// A writer without a catalog first writes its file under a name without a number.
		isSure = isSure && (hasNoCatalog || number < 0)
		if number > highest {
			highest = number
			last = nil
		}
		if number == highest {
			last = append(last, object.Name)
		}
	}
	switch {
	case len(last) == 0:
		return "", nil
	case !isSure || len(last) > 1 || highest < 0:
		return "", fmt.Errorf("it is an Iceberg table, and only its catalog knows which metadata file is the current one; "+
			"name the table as iceberg://host:port#namespace.table, or name a metadata file, such as %s", store.URL(last[0]))
	}
	return followHint(ctx, store, last[0])
}

// followHint returns the later of the hinted file and the last one that was listed. A writer updates the hint after its
// commit, so it may lag, or be of a commit since the listing.
func followHint(ctx context.Context, store storage.Store, last string) (string, error) {
	const longest = 32
	folder := path.Dir(last)
	name := path.Join(folder, hintFile)
	object, err := store.Stat(ctx, name)
	if err != nil {
		return "", storage.Explain("open "+store.URL(name), err)
	}
	var text []byte
	err = readObject(ctx, store, object, func(content io.Reader) (err error) {
		text, err = io.ReadAll(io.LimitReader(content, longest))
		return err
	})
	if err != nil {
		return "", err
	}
	highest, _, _ := metadataNumber(last)
	hinted, err := strconv.Atoi(strings.TrimSpace(string(text)))
	switch {
	case err != nil:
		return "", fmt.Errorf("its %s holds no number; name a metadata file, such as %s", hintFile, store.URL(last))
	case hinted <= highest:
		return last, nil
	}
	_, suffix, _ := strings.Cut(path.Base(last), ".")
	return path.Join(folder, fmt.Sprintf("v%d.%s", hinted, suffix)), nil
}

// readMetadataFile goes by the content to tell whether it is compressed.
func readMetadataFile(ctx context.Context, stores Stores, location string) (text []byte, err error) {
	store, name, err := stores(ctx, location)
	if err != nil {
		return nil, err
	}
	object, err := store.Stat(ctx, name)
	if err != nil {
		return nil, storage.Explain("open the file", err)
	}
	err = readObject(ctx, store, object, func(content io.Reader) (err error) {
		if content, err = decompressed(content); err == nil {
			text, err = io.ReadAll(io.LimitReader(content, MaxMetadataSize+1))
		}
		if err != nil {
			return fmt.Errorf("it cannot be decompressed (%w); check that the file is whole", err)
		}
		return nil
	})
	return text, err
}

func decompressed(content io.Reader) (io.Reader, error) {
	const gzipMagic = "\x1f\x8b"
	buffered := bufio.NewReader(content)
	if head, _ := buffered.Peek(len(gzipMagic)); string(head) == gzipMagic {
		return gzip.NewReader(buffered)
	}
	return buffered, nil
}
