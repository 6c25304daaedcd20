package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/rowdrift/rowdrift/internal/job"
	"github.com/rowdrift/rowdrift/internal/machine"
)

// prepare checks a Spec before any file is created for it. It sends the run's hints to the
// console, and makes the whole process keep to its resources, which a library must not do.
func prepare(spec *job.Spec, messages *console) error {
	if err := spec.Check(); err != nil {
		return err
	}
	spec.Notify = messages.note
	limitRuntime(spec.Resources)
	return nil
}

func limitRuntime(resources job.Resources) {
	memory := cmp.Or(resources.Memory, job.DefaultMemory)
	if pooledMemory.add(memory) {
		return
	}
	debug.SetMemoryLimit(machine.Affordable(memory))
	if resources.Workers > 0 && resources.Workers < runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(resources.Workers)
	}
}
