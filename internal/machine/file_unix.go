//go:build unix

package machine

import (
	"os"
	"syscall"
)

// FileNumber returns the file's inode number, which tells it from a file that replaces it. It is 0 on an error.
func FileNumber(path string) uint64 {
	if info, err := os.Stat(path); err == nil {
		if system, ok := info.Sys().(*syscall.Stat_t); ok {
			return system.Ino
		}
	}
	return 0
}
