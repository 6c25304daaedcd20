package iceberg

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/display"
)

// metadata is what a metadata file says of a table.
type metadata struct {
	FormatVersion int               `json:"format-version"`
	UUID          string            `json:"table-uuid"`
	Location      string            `json:"location"`
	Properties    map[string]string `json:"properties"`

	Schemas         []dataType      `json:"schemas"`
	CurrentSchemaID *int            `json:"current-schema-id"`
	Specs           []partitionSpec `json:"partition-specs"`
	// Version 1 may have only these two.
	OnlySchema *dataType        `json:"schema"`
	OnlySpec   []partitionField `json:"partition-spec"`

	Snapshots         []*snapshot `json:"snapshots"`
	CurrentSnapshotID *int64      `json:"current-snapshot-id"`
	Refs              map[string]struct {
		SnapshotID int64  `json:"snapshot-id"`
		Type       string `json:"type"`
	} `json:"refs"`
	// Log says which snapshot was the current one from when.
	Log []struct {
		SnapshotID   int64 `json:"snapshot-id"`
		Milliseconds int64 `json:"timestamp-ms"`
	} `json:"snapshot-log"`
}

type snapshot struct {
	ID           int64  `json:"snapshot-id"`
	SchemaID     *int   `json:"schema-id"`
	ManifestList string `json:"manifest-list"`
	KeyID        string `json:"key-id"`
	Summary      struct {
		DataFiles string `json:"total-data-files"`
	} `json:"summary"`
}

type partitionSpec struct {
	ID     int32            `json:"spec-id"`
	Fields []partitionField `json:"fields"`
}

type partitionField struct {
	SourceID  int32   `json:"source-id"`
	SourceIDs []int32 `json:"source-ids"`
	Transform string  `json:"transform"`
}

const (
	latestFormat = 3
	// MaxMetadataSize is the limit on the JSON of a table's metadata.
	MaxMetadataSize = 128 << 20
	maxJSONDepth    = 300
	// maxJSONTokens bounds the memory of what is decoded. A snapshot takes about 50.
	maxJSONTokens = 10_000_000
)

var errJSONLimit = fmt.Errorf("its metadata exceeds the limit of %d MB, %d levels or %d million tokens of JSON; expire old snapshots",
	MaxMetadataSize>>20, maxJSONDepth, maxJSONTokens/1_000_000)

// CheckLimits refuses JSON that would take too much memory to decode. It leaves any fault in the text to the decoding.
func CheckLimits(text []byte) error {
	if len(text) > MaxMetadataSize {
		return errJSONLimit
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text))
	for tokens := 0; tokens <= maxJSONTokens && decoder.StackDepth() <= maxJSONDepth; tokens++ {
		if _, err := decoder.ReadToken(); err != nil {
			return nil //nolint:nilerr // the decoding stops at the same place
		}
	}
	return errJSONLimit
}

func damaged(format string, values ...any) error {
	return fmt.Errorf("the Iceberg table is damaged: %w; restore it from a copy, or read an earlier ?snapshot=", fmt.Errorf(format, values...))
}

func notImplemented(what string) error {
	return fmt.Errorf("it needs %s, which is not implemented; read the table through Trino, or export it as Parquet", what)
}

func parseMetadata(text []byte) (*metadata, error) {
	if err := CheckLimits(text); err != nil {
		return nil, err
	}
	m := &metadata{}
	err := json.Unmarshal(text, m)
	// A later version may not fit these fields.
	switch {
	case m.FormatVersion > latestFormat:
		return nil, notImplemented(fmt.Sprint("format version ", m.FormatVersion))
	case err != nil:
		return nil, fmt.Errorf("its metadata cannot be read (%w); check that the file is whole", err)
	case m.FormatVersion < 1:
		return nil, errors.New("it has no format-version, so it is not Iceberg's metadata; to read it as rows, add ?format=json")
	case m.Properties["encryption.key-id"] != "":
		return nil, errEncrypted
	case slices.Contains(m.Snapshots, nil):
		return nil, damaged("one of its snapshots is null")
	}
	if len(m.Specs) == 0 && m.FormatVersion == 1 {
		m.Specs = []partitionSpec{{Fields: m.OnlySpec}}
	}
	return m, nil
}

var errEncrypted = notImplemented("encryption")

// choose returns the snapshot that an address asks for, and the schema to read it with. The snapshot is nil for a
// table that has none yet. As in Spark, the head of a branch has the table's current schema, and any other snapshot
// the one that it was written with.
func (m *metadata) choose(wanted address.Snapshot) (*snapshot, *dataType, error) {
	id, isHead, err := m.snapshotID(wanted)
	if err != nil {
		return nil, nil, err
	}
	if id == nil {
		root, err := m.schema(m.CurrentSchemaID)
		return nil, root, err
	}
	at := slices.IndexFunc(m.Snapshots, func(s *snapshot) bool { return s.ID == *id })
	switch {
	case at < 0 && isHead:
		return nil, nil, damaged("its metadata lacks snapshot %d", *id)
	case at < 0:
		return nil, nil, fmt.Errorf("it has no snapshot %d, which may have expired; %s", *id, m.suggestSnapshot())
	}
	chosen := m.Snapshots[at]
	schemaID := chosen.SchemaID
	if isHead || schemaID == nil {
		schemaID = m.CurrentSchemaID
	}
	root, err := m.schema(schemaID)
	return chosen, root, err
}

const mainBranch = "main"

func (m *metadata) snapshotID(wanted address.Snapshot) (id *int64, isHead bool, err error) {
	ref, isRef := m.Refs[wanted.Name]
	number, err := strconv.ParseInt(wanted.Name, 10, 64)
	isNumber := err == nil
	isID := isNumber && slices.ContainsFunc(m.Snapshots, func(s *snapshot) bool { return s.ID == number })
	switch {
	case wanted.Version != nil:
		return nil, false, errors.New("version is for a Delta table, and this is an Iceberg table; give a ?snapshot= or a ?timestamp=")
	case wanted.Timestamp != nil:
		id, err = m.snapshotAt(*wanted.Timestamp)
		return id, false, err
	case wanted.Name == "" || wanted.Name == mainBranch:
		id, err = m.currentID()
		return id, true, err
	case isID || isNumber && !isRef:
		return &number, false, nil
	case isRef:
		return &ref.SnapshotID, ref.Type == "branch", nil
	}
	return nil, false, fmt.Errorf("it has no branch or tag %q; %s", wanted.Name, m.suggestRef(wanted.Name))
}

func (m *metadata) currentID() (*int64, error) {
	id := m.CurrentSnapshotID
	// Java writes -1 for none.
	if id != nil && *id == -1 {
		id = nil
	}
	main, hasMain := m.Refs[mainBranch]
	if hasMain && (id == nil || *id != main.SnapshotID) {
		return nil, damaged("its current snapshot is not that of its branch main")
	}
	return id, nil
}

// snapshotAt goes by the log and not by the snapshots' own times, which know nothing of rollbacks and branches.
func (m *metadata) snapshotAt(at time.Time) (*int64, error) {
	for _, entry := range slices.Backward(m.Log) {
		if !time.UnixMilli(entry.Milliseconds).After(at) {
			return &entry.SnapshotID, nil
		}
	}
	if len(m.Log) == 0 {
		return nil, errors.New("it has no snapshot-log to tell a time by; give a ?snapshot=")
	}
	first := time.UnixMilli(m.Log[0].Milliseconds).UTC()
	return nil, fmt.Errorf("it has no snapshot as old as that; the first in its log is of %s", first.Format(time.RFC3339Nano))
}

// suggestSnapshot names the latest snapshots, since users can hardly guess an id.
func (m *metadata) suggestSnapshot() string {
	const most = 3
	var latest []string
	for _, entry := range m.Log[max(len(m.Log)-most, 0):] {
		latest = append(latest, fmt.Sprintf("%d (%s)", entry.SnapshotID, time.UnixMilli(entry.Milliseconds).UTC().Format(time.RFC3339)))
	}
	if len(latest) == 0 {
		return "check the id"
	}
	return "the latest are " + strings.Join(latest, ", ")
}

func (m *metadata) suggestRef(name string) string {
	if len(m.Refs) == 0 {
		return "give the id of a snapshot"
	}
	return display.Suggest(name, slices.Sorted(maps.Keys(m.Refs)))
}

func (m *metadata) schema(id *int) (*dataType, error) {
	for i := range m.Schemas {
		if id != nil && m.Schemas[i].SchemaID == *id {
			return &m.Schemas[i], nil
		}
	}
	if len(m.Schemas) == 0 && m.OnlySchema != nil {
		return m.OnlySchema, nil
	}
	return nil, damaged("its metadata lacks the schema of the snapshot")
}

func (m *metadata) spec(id int32) (partitionSpec, error) {
	at := slices.IndexFunc(m.Specs, func(spec partitionSpec) bool { return spec.ID == id })
	if at < 0 {
		return partitionSpec{}, damaged("its metadata lacks the partition spec %d", id)
	}
	return m.Specs[at], nil
}

// identitySource returns the id of the field that a partition field is a plain copy of.
func (f partitionField) identitySource() (id int32, isIdentity bool) {
	if len(f.SourceIDs) > 0 {
		return f.SourceIDs[0], f.Transform == "identity"
	}
	return f.SourceID, f.Transform == "identity"
}
