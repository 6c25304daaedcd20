package rowdrift

import (
	"time"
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
