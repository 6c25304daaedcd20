//go:build unix

package enginetest

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"time"
)

// CPUTime is what the server has used so far, with those of its child processes that have ended. It needs Linux.
func (s *Server) CPUTime() (time.Duration, error) {
	const tick = 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.process.Process.Pid))
	if err != nil {
		return 0, err
	}
	afterName := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	var total time.Duration
	// These are utime, stime, cutime and cstime.
	for _, field := range afterName[11:15] {
		ticks, err := strconv.Atoi(string(field))
		if err != nil {
			return 0, err
		}
		total += time.Duration(ticks) * tick
	}
	return total, nil
}
