package delta

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	"github.com/rowdrift/rowdrift/internal/storage"
)

// restore is a commit that has put back the rows of an earlier version.
type restore struct {
	// Version, or else Datetime in milliseconds, is what delta-rs was asked for.
	Version  json.Number `json:"version"`
	Datetime json.Number `json:"datetime"`
	// hasMetadata is set if the properties were put back too. Spark does that, and delta-rs 0.18 does not.
	hasMetadata bool
}

// Restored is the version whose rows a restore has put back.
type Restored struct {
	// Version is -1 if it cannot be told, or has left the log.
	Version    int64
	Properties map[string]string
}

// RestoredBetween looks at the last restore after one version and up to another, among the commits that the
// log still has. It returns nil unless there is one, and that has left the table's properties as they were.
func (h *Head) RestoredBetween(ctx context.Context, after, last int64) (*Restored, error) {
	for version := last; version > after; version-- {
		commit, found := h.log.commits[version]
		if !found {
			break
		}
		r, isKnown := h.restores[version]
		if !isKnown {
			var err error
			if r, err = h.log.readRestore(ctx, commit); err != nil {
				return nil, err
			}
			h.restores[version] = r
		}
		if r != nil && r.hasMetadata {
			break
		}
		if r != nil {
			return h.log.restoredBy(ctx, r, version)
		}
	}
	return nil, nil //nolint:nilnil // there is none
}

// readRestore returns nil for any other commit.
func (l *log) readRestore(ctx context.Context, commit storage.Object) (*restore, error) {
	var found *restore
	var hasMetadata bool
	err := l.readJSON(ctx, commit, func(a *action) error {
		hasMetadata = hasMetadata || a.Metadata != nil
		if a.CommitInfo != nil && string(a.CommitInfo.Operation) == `"RESTORE"` {
			found = &restore{}
			// Parameters that cannot be read leave the version unknown.
			_ = json.Unmarshal(a.CommitInfo.Parameters, found)
		}
		return nil
	})
	if found != nil {
		found.hasMetadata = hasMetadata
	}
	return found, err
}

// restoredBy checks the version by its files, since a time means another one once the log has been copied.
func (l *log) restoredBy(ctx context.Context, r *restore, version int64) (*Restored, error) {
	unknown := &Restored{Version: -1}
	wanted, err := r.Version.Int64()
	if milliseconds, timeErr := r.Datetime.Int64(); timeErr == nil {
		wanted, err = l.versionAt(ctx, time.UnixMilli(milliseconds))
	}
	if err != nil || wanted < 0 || wanted >= version || !l.hasVersion(wanted) || !l.hasVersion(version) {
		return unknown, ctx.Err()
	}
	before := l.newReplayer()
	if _, err := l.replay(ctx, wanted, before); err != nil {
		return nil, err
	}
	after := l.newReplayer()
	if _, err := l.replay(ctx, version, after); err != nil {
		return nil, err
	}
	if !maps.EqualFunc(before.live, after.live, func(*File, *File) bool { return true }) {
		return unknown, nil
	}
	return &Restored{Version: wanted, Properties: before.metadata.Configuration}, nil
}

func (l *log) hasVersion(version int64) bool {
	_, _, err := l.segment(version)
	return err == nil
}
