package delta

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// action is a line of a commit, or a row of a checkpoint. The kinds that are left out do not bear on a table's rows,
// unless the protocol names a feature for them.
type action struct {
	Add      *fileAction `json:"add"`
	Remove   *fileAction `json:"remove"`
	Sidecar  *fileAction `json:"sidecar"`
	Metadata *metadata   `json:"metaData"`
	Protocol *protocol   `json:"protocol"`
	// Txn is how far a stream of another writer has come. It only has to be kept.
	Txn        *transaction `json:"txn"`
	CommitInfo *struct {
		InCommitTimestamp *int64 `json:"inCommitTimestamp"`
		// These may be any JSON.
		Operation  json.RawMessage `json:"operation"`
		Parameters json.RawMessage `json:"operationParameters"`
		ID         json.RawMessage `json:"txnId"`
	} `json:"commitInfo"`
}

type transaction struct {
	AppID       string `json:"appId" parquet:"appId"`
	Version     int64  `json:"version" parquet:"version"`
	LastUpdated *int64 `json:"lastUpdated" parquet:"lastUpdated,optional"`
}

type fileAction struct {
	Path string `json:"path"`
	// PartitionValues has an empty value for NULL.
	PartitionValues map[string]string `json:"partitionValues"`
	Size            int64             `json:"size"`
	ModifiedAt      int64             `json:"modificationTime"`
	Stats           statistics        `json:"stats"`
	DeletionVector  deletionVector    `json:"deletionVector"`
	Tags            map[string]string `json:"tags"`
	RemovedAt       int64             `json:"deletionTimestamp"`
}

// metadata and protocol are also written, to commits and to checkpoints.
type metadata struct {
	ID          string  `json:"id" parquet:"id"`
	Name        *string `json:"name,omitempty" parquet:"name,optional"`
	Description *string `json:"description,omitempty" parquet:"description,optional"`
	Format      struct {
		Provider string            `json:"provider" parquet:"provider"`
		Options  map[string]string `json:"options" parquet:"options"`
	} `json:"format" parquet:"format"`
	Schema           string            `json:"schemaString" parquet:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns" parquet:"partitionColumns,list"`
	Configuration    map[string]string `json:"configuration" parquet:"configuration"`
	CreatedAt        *int64            `json:"createdTime,omitempty" parquet:"createdTime,optional"`
}

type protocol struct {
	ReaderVersion  int32    `json:"minReaderVersion" parquet:"minReaderVersion"`
	WriterVersion  int32    `json:"minWriterVersion" parquet:"minWriterVersion"`
	ReaderFeatures []string `json:"readerFeatures,omitempty" parquet:"readerFeatures,optional,list"`
	WriterFeatures []string `json:"writerFeatures,omitempty" parquet:"writerFeatures,optional,list"`
}

const (
	// In version 2 a reader must map columns, and from version 3 the protocol lists what it must do.
	mappingVersion  = 2
	featuresVersion = 3
	columnMapping   = "columnMapping"
	timestampNtz    = "timestampNtz"
)

var readerFeatures = []string{
	columnMapping, "deletionVectors", timestampNtz, "typeWidening", "typeWidening-preview", "v2Checkpoint", "vacuumProtocolCheck",
}

// outsideCommits are listed for writers only, but put commits where a listing of the log does not find them.
var outsideCommits = []string{"coordinatedCommits-preview", "managedCommit-preview"}

func (p *protocol) check() error {
	if p.ReaderVersion < 1 || p.ReaderVersion > featuresVersion {
		return notImplemented(fmt.Sprintf("version %d of Delta's reader protocol", p.ReaderVersion))
	}
	var unknown []string
	for _, feature := range p.ReaderFeatures {
		if !slices.Contains(readerFeatures, feature) {
			unknown = append(unknown, feature)
		}
	}
	for _, feature := range p.WriterFeatures {
		if slices.Contains(outsideCommits, feature) {
			unknown = append(unknown, feature)
		}
	}
	if len(unknown) > 0 {
		return notImplemented("the Delta feature " + strings.Join(unknown, " and "))
	}
	return nil
}

func (p *protocol) mapsColumns() bool {
	return p.ReaderVersion == mappingVersion || slices.Contains(p.ReaderFeatures, columnMapping)
}

func notImplemented(what string) error {
	return fmt.Errorf("it needs %s, which is not implemented; export the table as Parquet", what)
}
