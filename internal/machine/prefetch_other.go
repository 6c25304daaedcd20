//go:build !(amd64 || arm64) || purego

package machine

import "unsafe"

func prefetch(unsafe.Pointer, int) {}

// pending has an address in each cache line that was asked for. Go has no way to prefetch, so Flush reads them all
// in a loop tight enough for the misses to overlap.
type pending struct {
	lines [512]*byte
	count uint
	// sum keeps the compiler from dropping the reads.
	sum byte
}

func (p *pending) add(start unsafe.Pointer, size int) {
	const cacheLine = 64
	for at := 0; at < size-1; at += cacheLine {
		p.addLine(unsafe.Add(start, at))
	}
	if size > 0 {
		p.addLine(unsafe.Add(start, size-1))
	}
}

func (p *pending) addLine(address unsafe.Pointer) {
	if p.count < uint(len(p.lines)) {
		p.lines[p.count] = (*byte)(address)
		p.count++
	}
}

func (p *pending) flush() {
	sum := p.sum
	for _, line := range p.lines[:p.count] {
		sum += *line
	}
	p.sum = sum
	p.count = 0
}
