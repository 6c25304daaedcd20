package delta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/rowdrift/rowdrift/internal/storage"
)

const day = 24 * time.Hour

// Checkpoint writes one of the Head's version if that is due, and then deletes the part of the log that has expired.
func (h *Head) Checkpoint(ctx context.Context) error {
	if !h.needsCheckpoint() {
		return nil
	}
	l := h.log
	name := l.nameOf(l.latest, "checkpoint.parquet")
	count, err := h.writeCheckpoint(ctx, name)
	if errors.Is(err, fs.ErrExist) {
		// Another writer's may not be whole, so nothing is to rest on it.
		return nil
	}
	if err != nil {
		return err
	}
	written, err := l.store.Stat(ctx, name)
	if err != nil {
		return err
	}
	l.checkpoints[l.latest] = []storage.Object{written}
	pointer := fmt.Appendf(nil, `{"version":%d,"size":%d}`+"\n", l.latest, count)
	if err := storage.Write(ctx, l.store, path.Join(l.root, logFolder, "_last_checkpoint"), storage.Condition{}, pointer); err != nil {
		return err
	}
	return h.expireLog(ctx)
}

// needsCheckpoint spaces large ones out, so that writing them costs each commit about the same.
func (h *Head) needsCheckpoint() bool {
	const usualInterval, actionsPerCommit = 10, 1000
	interval, err := strconv.Atoi(h.Property("delta.checkpointInterval"))
	if err != nil || interval < 1 {
		interval = max(usualInterval, (len(h.replayer.live)+len(h.replayer.removed))/actionsPerCommit)
	}
	var last int64
	for version := range h.log.checkpoints {
		last = max(last, version)
	}
	// Such a table asks for a form of checkpoint that is left to its other writers.
	return h.log.latest-last >= int64(interval) && !h.isEnabled("delta.checkpoint.writeStatsAsStruct")
}

// writeCheckpoint returns the number of its actions.
func (h *Head) writeCheckpoint(ctx context.Context, name string) (count int, _ error) {
	const rowsPerGroup = 10_000
	upload, err := h.log.store.Create(ctx, name, storage.Condition{IsAbsent: true})
	if err != nil {
		return 0, err
	}
	defer upload.Discard()
	rows := pq.NewGenericWriter[entry](upload, pq.Compression(&pq.Snappy), pq.MaxRowsPerRowGroup(rowsPerGroup), pq.DataPageVersion(1), pq.DefaultEncoding(&pq.Plain))
	for e := range h.eachEntry {
		if _, err := rows.Write([]entry{e}); err != nil {
			return 0, err
		}
		count++
	}
	if err := rows.Close(); err != nil {
		return 0, err
	}
	return count, upload.Commit()
}

// eachEntry gives the actions of a checkpoint, and forgets the removed files that VACUUM no longer has to spare.
func (h *Head) eachEntry(yield func(entry) bool) {
	r := h.replayer
	if !yield(entry{Protocol: r.protocol.inCheckpoint()}) || !yield(entry{Metadata: r.metadata}) {
		return
	}
	for _, txn := range r.transactions {
		if !yield(entry{Txn: txn}) {
			return
		}
	}
	for _, file := range r.files {
		if !yield(file.asAdd(false)) {
			return
		}
	}
	retention := h.retention("delta.deletedFileRetentionDuration", 7*day)
	for key, file := range r.removed {
		at := time.UnixMilli(file.RemovedAt)
		if r.live[key] != nil || time.Since(at) > retention {
			delete(r.removed, key)
		} else if !yield(file.asRemove(at, false)) {
			return
		}
	}
}

// inCheckpoint has lists of features for just the versions that take them. Some writers add or drop empty ones, and some readers refuse that.
func (p protocol) inCheckpoint() *protocol {
	p.ReaderFeatures = listIf(p.ReaderVersion == featuresVersion, p.ReaderFeatures)
	p.WriterFeatures = listIf(p.WriterVersion == writerFeaturesVersion, p.WriterFeatures)
	return &p
}

func listIf(isListed bool, features []string) []string {
	if !isListed {
		return nil
	}
	return append([]string{}, features...)
}

// retention reads a property such as "interval 30 days". One that cannot be read keeps everything.
func (h *Head) retention(property string, usual time.Duration) time.Duration {
	units := map[string]time.Duration{"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": day, "week": 7 * day}
	words := strings.Fields(strings.TrimPrefix(strings.ToLower(h.Property(property)), "interval"))
	if len(words) == 0 {
		return usual
	}
	count, err := strconv.ParseInt(words[0], 10, 64)
	unit := units[strings.TrimSuffix(words[len(words)-1], "s")]
	if err != nil || len(words) != 2 || unit == 0 || count < 0 || count > int64(math.MaxInt64/unit) {
		return math.MaxInt64
	}
	return time.Duration(count) * unit
}

// expireLog deletes what comes before the last checkpoint that is older than the log's retention, so that
// every version within that can still be read. It goes from the oldest on, and so never leaves a gap.
func (h *Head) expireLog(ctx context.Context) error {
	const mostVersions = 1000
	if !strings.EqualFold(cmp.Or(h.Property("delta.enableExpiredLogCleanup"), "true"), "true") {
		return nil
	}
	l := h.log
	// A writer that has stalled for longer could commit a version again whose file is gone.
	retention := max(h.retention("delta.logRetentionDuration", 30*day), day)
	var firstKept int64
	for version, parts := range l.checkpoints {
		if time.Since(parts[0].Modified) > retention {
			firstKept = max(firstKept, version)
		}
	}
	versions := slices.Sorted(maps.Keys(l.commits))
	for _, version := range versions[:min(len(versions), mostVersions)] {
		if version >= firstKept {
			break
		}
		for _, object := range append(l.checkpoints[version], l.commits[version]) {
			if err := l.store.Remove(ctx, object.Name); err != nil {
				return err
			}
		}
		delete(l.checkpoints, version)
		delete(l.commits, version)
		delete(h.restores, version)
	}
	return nil
}
