package cli

import (
	"errors"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/internal/machine"
)

func registerResourceFlags(flags *pflag.FlagSet, resources *rowdrift.Resources) {
	memory := &sizeValue{bytes: &resources.Memory}
	_ = memory.Set("512MB") // a valid size
	flags.Var(memory, "memory", "the `size` of the heap, beyond which work spills to disk")
	flags.StringVar(&resources.TempDir, "temp-dir", "", "the `directory` to spill to (default: the system's)")
	flags.IntVarP(&resources.Workers, "jobs", "j", 0, "the `number` of workers (default: one for each core)")
	registerTimeout(flags, &resources.Timeout)
}

func registerTimeout(flags *pflag.FlagSet, timeout *time.Duration) {
	flags.Var(timeoutValue{timeout}, "timeout", "the `duration` that a server may stay silent, or a lock be waited for (default: 1m, and 10m for a lock)")
}

// timeoutValue is a duration that refuses 0, which people would give for no limit.
type timeoutValue struct{ length *time.Duration }

func (v timeoutValue) Type() string { return "duration" }

func (v timeoutValue) String() string {
	if *v.length == 0 {
		return ""
	}
	return v.length.String()
}

func (v timeoutValue) Set(text string) error {
	length, err := time.ParseDuration(text)
	if err != nil || length <= 0 {
		return errors.New("give a duration such as 30s or 2h")
	}
	*v.length = length
	return nil
}

// limitRuntime makes the whole process keep to the resources, which a library must not do.
func limitRuntime(resources rowdrift.Resources) {
	if pooledMemory.add(resources.Memory) {
		return
	}
	debug.SetMemoryLimit(machine.Affordable(resources.Memory))
	if resources.Workers > 0 && resources.Workers < runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(resources.Workers)
	}
}

// sizeValue is a flag such as 512MB or 1.5GB, in units of 1024.
type sizeValue struct {
	bytes *int64
	text  string
}

func (v *sizeValue) String() string { return v.text }
func (v *sizeValue) Type() string   { return "size" }

func (v *sizeValue) Set(text string) error {
	lower := strings.ToLower(text)
	digits := strings.TrimRight(lower, "kmgtib ")
	unit := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(lower[len(digits):]), "b"), "i")
	scale, known := map[string]float64{"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}[unit]
	number, err := strconv.ParseFloat(digits, 64)
	if size := number * scale; err == nil && known && size >= 1 && size < 1<<60 {
		*v.bytes = int64(size)
		v.text = text
		return nil
	}
	return errors.New("give a size such as 512MB or 2GB")
}
