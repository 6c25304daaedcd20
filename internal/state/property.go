package state

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// PropertyName names the table property in which a Delta table has its state. Unlike a commit's
// own notes, a property outlasts the checkpoints of every writer, and the cleaning of the log.
const PropertyName = "rowdrift.state"

const propertyVersion = 1

// Property is the JSON of that property.
type Property struct {
	Version int    `json:"version"`
	State   *State `json:"state"`
	// Commit is the table's version in which rows and State were last written together.
	Commit    int64     `json:"commit"`
	WrittenAt time.Time `json:"written_at"`
	// Segments are the files that have the observations, oldest first.
	Segments []Segment `json:"segments,omitempty"`
}

// Segment is a file of observed.Parts, one on each line, as JSON. It is never changed, but may be joined with others.
type Segment struct {
	Name string `json:"name"`
	// Start is where it begins, were all to be joined. Sum is its CRC-32.
	Start int64  `json:"start"`
	Size  int64  `json:"size"`
	Sum   uint32 `json:"crc32"`
	// Latest is that of the latest part.
	Latest int64 `json:"latest"`
}

// ParseProperty returns one without a State for empty text.
func ParseProperty(text string) (p Property, _ error) {
	if text == "" {
		return p, nil
	}
	err := json.Unmarshal([]byte(text), &p)
	if p.Version > propertyVersion {
		return Property{}, fmt.Errorf("its property %s has version %d, which is newer than this rowdrift; upgrade rowdrift", PropertyName, p.Version)
	}
	if err != nil || p.State == nil {
		return Property{}, fmt.Errorf("its property %s is damaged; unset that, and pass the options of the first run again", PropertyName)
	}
	return p, nil
}

// String returns it as it is stored.
func (p Property) String() string {
	p.Version = propertyVersion
	text, _ := json.Marshal(p) // it holds only strings, numbers, booleans and times of this era
	return string(text)
}

// DescribeInfo is Describe for a table that is in no database.
func (s *State) DescribeInfo(info *source.Info) {
	names := source.Names(info.Columns)
	if !slices.ContainsFunc(s.Key, func(name string) bool { return !slices.Contains(names, name) }) {
		info.Key = s.Key
	}
	for i := range info.Columns {
		column := &info.Columns[i]
		if kind, found := value.KindNamed(s.Kinds[column.Name]); found && column.Kind == table.Text && kind != table.Text {
			column.Untyped = true
		}
	}
}
