package rowdrift

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/rowdrift/rowdrift/internal/machine"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// Resources bound what a call uses. They never affect its result.
type Resources struct {
	// Memory is the heap, in bytes, beyond which work spills to disk. The default
	// is 512 MB and the least 16 MB. It counts live data: to have the garbage
	// collector keep to it too, set GOMEMLIMIT.
	Memory int64
	// TempDir takes what spills. The default is the system's.
	TempDir string
	// Workers is how many cores to use. The default is all.
	Workers int
	// Timeout is how long a server may stay silent without being seen at work, and how long a lock
	// is waited for. The defaults are one minute and ten minutes. A query that runs is never cut.
	Timeout time.Duration
}

const (
	defaultMemory = 512 << 20
	leastMemory   = 16 << 20
	leastTimeout  = 100 * time.Millisecond
)

func checkTimeout(timeout time.Duration) error {
	if timeout != 0 && timeout < leastTimeout {
		return fmt.Errorf("--timeout %s is too short to ask a server anything; give at least %s", timeout, leastTimeout)
	}
	return nil
}

// waiting needs a notify that is safe to call from any goroutine.
func (r Resources) waiting(notify func(string)) wait.Limit {
	return wait.Limit{Timeout: r.Timeout, Notify: notify}
}

func (r Resources) limits() (spill.Limits, error) {
	if err := checkTimeout(r.Timeout); err != nil {
		return spill.Limits{}, err
	}
	memory := cmp.Or(r.Memory, defaultMemory)
	switch {
	case memory < leastMemory:
		return spill.Limits{}, fmt.Errorf("--memory of %d bytes is too little; give at least %dMB", memory, leastMemory>>20)
	case r.Workers < 0:
		return spill.Limits{}, fmt.Errorf("-j %d is negative; give a number of workers, or 0 for one on each core", r.Workers)
	case r.TempDir != "":
		if info, err := os.Stat(r.TempDir); err != nil || !info.IsDir() {
			return spill.Limits{}, fmt.Errorf("--temp-dir %s is not a directory; create it, or name another", r.TempDir)
		}
	}
	return spill.Divide(machine.Affordable(memory), cmp.Or(r.Workers, runtime.GOMAXPROCS(0)), r.TempDir), nil
}
