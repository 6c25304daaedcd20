package lake

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/internal/value"
)

// editOperations are those that are about stored rows.
var editOperations = []plan.Operation{plan.Update, plan.Remove, plan.Reopen, plan.Discard, plan.Park, plan.Revise, plan.Spread}

func isRevision(op plan.Operation) bool {
	return op == plan.Discard || op == plan.Park || op == plan.Revise
}

// actionRows splits the rows of actions.
type actionRows struct{ plain, revision *record.Record }

func newActionRows(m *mapping.Mapping) actionRows {
	withIdentity := source.TypedLayout(len(m.Columns) + len(plan.Identity(m)))
	return actionRows{record.New(&m.Info.Layout), record.New(&withIdentity)}
}

// load returns a record that is valid until the next call.
func (r actionRows) load(op plan.Operation, raw []byte) *record.Record {
	row := r.plain
	if isRevision(op) {
		row = r.revision
	}
	row.Load(raw)
	return row
}

// edits is a hash table of a plan's actions, which may outgrow memory. Each is under a name that
// the row it is about can give: its operation, its key, and for a revision the version's identity.
type edits struct {
	plan  *plan.Plan
	space *spill.Space
	arena *spill.Arena
	seed  maphash.Seed
	// chains has the address of the last entry for each hash. An entry is its header, its name and its row.
	chains []uint64
	// mutex guards the closed versions in the entries.
	mutex sync.Mutex
}

// The offsets in an entry's header. Only a Reopen has a version and an end.
const (
	nextAt, nameSizeAt, rowSizeAt, versionAt, endedAt, endedNanosAt = 0, 8, 12, 16, 24, 32
	headerSize                                                      = 36
)

// entry is a view of one. It is nil for none.
type entry []byte

func (e entry) name() []byte { return e[headerSize:][:binary.LittleEndian.Uint32(e[nameSizeAt:])] }
func (e entry) row() []byte  { return e[headerSize+len(e.name()):] }

func (e entry) closed() target.ClosedVersions {
	seconds := int64(binary.LittleEndian.Uint64(e[endedAt:]))
	ended := time.Unix(time.Time{}.Unix()+seconds, int64(binary.LittleEndian.Uint32(e[endedNanosAt:]))).UTC()
	return target.ClosedVersions{Version: int64(binary.LittleEndian.Uint64(e[versionAt:])), Ended: ended}
}

func (e entry) setClosed(closed target.ClosedVersions) {
	binary.LittleEndian.PutUint64(e[versionAt:], uint64(closed.Version))
	binary.LittleEndian.PutUint64(e[endedAt:], uint64(closed.Ended.Unix()-time.Time{}.Unix()))
	binary.LittleEndian.PutUint32(e[endedNanosAt:], uint32(closed.Ended.Nanosecond()))
}

// newEdits returns edits that must be closed, also after an error.
func newEdits(ctx context.Context, l *layout, p *plan.Plan) (_ *edits, err error) {
	memory := p.Run.Limits.Memory
	e := &edits{plan: p, space: spill.NewSpace(p.Run.Limits.WithMemory(memory / 8)), arena: spill.NewArena(p.Run.Limits.WithMemory(memory / 16)), seed: maphash.MakeSeed()}
	count := p.Actions.Count(editOperations...)
	if e.chains, err = spill.Array[uint64](e.arena, 2<<bits.Len64(uint64(count))); err != nil || count == 0 {
		return e, err
	}
	ed := newEditor(l, e)
	row := make([]mapping.Cell, len(p.Columns))
	return e, p.Actions.EachOfAll(ctx, func(a plan.Action) error {
		if !slices.Contains(editOperations, a.Op) {
			return nil
		}
		name := ed.nameOfAction(a, row)
		if a.Op != plan.Reopen {
			e.add(name, a.Row)
		} else if e.find(name) == nil {
			e.add(name, nil)
		}
		return e.space.Err()
	})
}

func (e *edits) close() {
	e.space.Close()
	e.arena.Close()
}

func (e *edits) chainOf(name []byte) *uint64 {
	return &e.chains[maphash.Bytes(e.seed, name)&uint64(len(e.chains)-1)]
}

// add hides any earlier entry of the name.
func (e *edits) add(name, row []byte) {
	size := headerSize + len(name) + len(row)
	at := e.space.Allocate(size)
	added := e.space.View(at, size)
	chain := e.chainOf(name)
	binary.LittleEndian.PutUint64(added[nextAt:], *chain)
	binary.LittleEndian.PutUint32(added[nameSizeAt:], uint32(len(name)))
	binary.LittleEndian.PutUint32(added[rowSizeAt:], uint32(len(row)))
	copy(added[headerSize:], name)
	copy(added[headerSize+len(name):], row)
	*chain = uint64(at)
}

func (e *edits) find(name []byte) entry {
	for at := spill.Address(*e.chainOf(name)); at != 0; {
		header := e.space.View(at, headerSize)
		size := headerSize + binary.LittleEndian.Uint32(header[nameSizeAt:]) + binary.LittleEndian.Uint32(header[rowSizeAt:])
		if found := entry(e.space.View(at, int(size))); bytes.Equal(found.name(), name) {
			return found
		}
		at = spill.Address(binary.LittleEndian.Uint64(header[nextAt:]))
	}
	return nil
}

// addClosed notes one more version of the key that an entry reopens.
func (e *edits) addClosed(reopening entry, version int64, ended time.Time) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	known := reopening.closed()
	reopening.setClosed(target.ClosedVersions{Version: max(known.Version, version), Ended: value.Later(known.Ended, ended)})
}
