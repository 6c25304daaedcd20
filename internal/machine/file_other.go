//go:build !unix

package machine

// FileNumber returns 0, since this system has no inode numbers.
func FileNumber(string) uint64 { return 0 }
