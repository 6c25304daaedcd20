package machine

import (
	"bytes"
	"math"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// adviseHugePages is a hint: without it, random access is only slower.
func adviseHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }

// Release unmaps pages of a mapped file until they are read again.
func Release(mapped []byte) { _ = unix.Madvise(mapped, unix.MADV_DONTNEED) }

// CacheSize returns how many bytes of files the system can be expected to keep in memory.
func CacheSize() int64 {
	info, _ := os.ReadFile("/proc/meminfo")
	_, after, found := bytes.Cut(info, []byte("MemAvailable:"))
	if !found {
		return assumedCache
	}
	size := leadingNumber(after) << 10
	limits := []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}
	groups, _ := os.ReadFile("/proc/self/cgroup")
	if _, group, found := strings.Cut(string(groups), "0::"); found {
		for group = strings.TrimSpace(group); len(group) > 1; group = path.Dir(group) {
			limits = append(limits, path.Join("/sys/fs/cgroup", group, "memory.max"))
		}
	}
	for _, file := range limits {
		content, _ := os.ReadFile(file)
		if limit := leadingNumber(content); limit > 0 {
			size = min(size, limit)
		}
	}
	return size
}

// Affordable lowers a bound on the heap to what "ulimit -d" leaves room for, since
// the runtime cannot survive an allocation that fails.
func Affordable(heap int64) int64 { return min(heap, max(dataRoom()/2, leastHeap)) }

const leastHeap = 16 << 20

// dataRoom is what "ulimit -d" leaves of the data segment. It is read only once, since freed heap pages still count
// as used.
var dataRoom = sync.OnceValue(func() int64 {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_DATA, &limit); err != nil || limit.Cur > math.MaxInt64 {
		return math.MaxInt64
	}
	status, _ := os.ReadFile("/proc/self/status")
	_, used, _ := bytes.Cut(status, []byte("VmData:"))
	return int64(limit.Cur) - leadingNumber(used)<<10
})

// leadingNumber returns 0 if there is none.
func leadingNumber(text []byte) int64 {
	for field := range bytes.FieldsSeq(text) {
		number, _ := strconv.ParseInt(string(field), 10, 64)
		return number
	}
	return 0
}
