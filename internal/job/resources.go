package job

import (
	"cmp"
	"runtime"
	"time"

	"github.com/rowdrift/rowdrift/internal/machine"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// Resources bound what a run uses. They never affect its result.
type Resources struct {
	Memory  int64
	TempDir string
	Workers int
	Timeout time.Duration
}

// DefaultMemory is the heap, in bytes, of a run that names none.
const DefaultMemory = 512 << 20

const (
	minMemory  = 16 << 20
	minTimeout = 100 * time.Millisecond
)

func (r Resources) memory() int64 { return machine.Affordable(cmp.Or(r.Memory, DefaultMemory)) }

func (r Resources) workers() int { return cmp.Or(r.Workers, runtime.GOMAXPROCS(0)) }

func (r Resources) limits() spill.Limits { return spill.Divide(r.memory(), r.workers(), r.TempDir) }

// waitLimit needs a notify that is safe to call from any goroutine.
func (r Resources) waitLimit(notify func(string)) wait.Limit {
	return wait.Limit{Timeout: r.Timeout, Notify: notify}
}

// splitMemory divides the memory between finding changes and sorting them.
func (s Spec) splitMemory(limits spill.Limits) (finding, sorting spill.Limits) {
	sorting = limits.WithMemory(0)
	if s.Sort {
		sorting.Memory = limits.Memory / 3
	}
	return limits.WithMemory(limits.Memory - sorting.Memory), sorting
}
