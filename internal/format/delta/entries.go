package delta

import (
	"maps"
	"slices"
	"time"
)

// entry is an action as it is written: a line of a commit, or a row of a checkpoint.
type entry struct {
	CommitInfo *commitInfo  `json:"commitInfo,omitempty" parquet:"-"`
	Txn        *transaction `json:"txn,omitempty" parquet:"txn,optional"`
	Add        *addEntry    `json:"add,omitempty" parquet:"add,optional"`
	Remove     *removeEntry `json:"remove,omitempty" parquet:"remove,optional"`
	Metadata   *metadata    `json:"metaData,omitempty" parquet:"metaData,optional"`
	Protocol   *protocol    `json:"protocol,omitempty" parquet:"protocol,optional"`
}

type commitInfo struct {
	At         int64             `json:"timestamp"`
	Operation  string            `json:"operation"`
	Parameters map[string]string `json:"operationParameters"`
	Metrics    map[string]string `json:"operationMetrics,omitempty"`
	Engine     string            `json:"engineInfo"`
	ID         string            `json:"txnId"`
}

type addEntry struct {
	Path            string             `json:"path" parquet:"path"`
	PartitionValues map[string]*string `json:"partitionValues" parquet:"partitionValues"`
	Size            int64              `json:"size" parquet:"size"`
	ModifiedAt      int64              `json:"modificationTime" parquet:"modificationTime"`
	DataChange      bool               `json:"dataChange" parquet:"dataChange"`
	Stats           string             `json:"stats,omitempty" parquet:"stats,optional"`
	Tags            map[string]string  `json:"tags,omitempty" parquet:"tags,optional"`
	DeletionVector  *vectorEntry       `json:"deletionVector,omitempty" parquet:"deletionVector,optional"`
}

type removeEntry struct {
	Path            string             `json:"path" parquet:"path"`
	RemovedAt       int64              `json:"deletionTimestamp" parquet:"deletionTimestamp"`
	DataChange      bool               `json:"dataChange" parquet:"dataChange"`
	IsExtended      bool               `json:"extendedFileMetadata" parquet:"extendedFileMetadata"`
	PartitionValues map[string]*string `json:"partitionValues,omitzero" parquet:"partitionValues,optional"`
	Size            int64              `json:"size" parquet:"size"`
	DeletionVector  *vectorEntry       `json:"deletionVector,omitempty" parquet:"deletionVector,optional"`
}

type vectorEntry struct {
	Storage string `json:"storageType" parquet:"storageType"`
	Where   string `json:"pathOrInlineDv" parquet:"pathOrInlineDv"`
	// Offset is absent for a vector that is inline. In a file, none starts at 0.
	Offset int32 `json:"offset,omitempty" parquet:"offset,optional"`
	Size   int32 `json:"sizeInBytes" parquet:"sizeInBytes"`
	Rows   int64 `json:"cardinality" parquet:"cardinality"`
}

func (a *fileAction) asAdd(changesData bool) entry {
	return entry{Add: &addEntry{
		Path: a.Path, PartitionValues: withNulls(a.PartitionValues), Size: a.Size, ModifiedAt: a.ModifiedAt,
		DataChange: changesData, Stats: a.Stats.text, Tags: a.Tags, DeletionVector: a.DeletionVector.asEntry(),
	}}
}

func (a *fileAction) asRemove(at time.Time, changesData bool) entry {
	removed := &removeEntry{Path: a.Path, RemovedAt: at.UnixMilli(), DataChange: changesData, Size: a.Size, DeletionVector: a.DeletionVector.asEntry()}
	// They are optional here, and with a NULL among them delta-rs 1.5 cannot vacuum the table.
	if a.Size > 0 && a.PartitionValues != nil && !slices.Contains(slices.Collect(maps.Values(a.PartitionValues)), "") {
		removed.IsExtended = true
		removed.PartitionValues = withNulls(a.PartitionValues)
	}
	return entry{Remove: removed}
}

func withNulls(values map[string]string) map[string]*string {
	stored := map[string]*string{}
	for name, text := range values {
		stored[name] = nil
		if text != "" {
			stored[name] = &text
		}
	}
	return stored
}

func (v deletionVector) asEntry() *vectorEntry {
	if v.Storage == "" {
		return nil
	}
	return &vectorEntry{Storage: v.Storage, Where: v.Where, Offset: int32(v.Offset), Size: int32(v.Size), Rows: v.Rows}
}
