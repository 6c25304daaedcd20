package cli

import (
	"context"
	"runtime/debug"
	"sync"

	"github.com/rowdrift/rowdrift/internal/machine"
	"github.com/rowdrift/rowdrift/internal/metrics"
)

// pooledMemory is the process's limit once jobs run side by side: the sum of theirs.
var pooledMemory memoryPool

type memoryPool struct {
	sync.Mutex
	started bool
	bytes   int64
}

func (p *memoryPool) start() {
	p.Lock()
	defer p.Unlock()
	p.started = true
}

// add raises the limit and reports true, unless the pool has not started.
func (p *memoryPool) add(bytes int64) bool {
	p.Lock()
	defer p.Unlock()
	if p.started {
		p.bytes += bytes
		debug.SetMemoryLimit(machine.Affordable(p.bytes))
	}
	return p.started
}

// listeners lets the jobs that name one address for --metrics share its server.
var listeners = listenerPool{servers: map[string]*metrics.Server{}, users: map[string]int{}}

type listenerPool struct {
	sync.Mutex
	servers map[string]*metrics.Server
	users   map[string]int
}

func (p *listenerPool) join(ctx context.Context, address string) (*metrics.Server, error) {
	p.Lock()
	defer p.Unlock()
	if p.users[address] == 0 {
		server, err := metrics.Listen(ctx, address)
		if err != nil {
			return nil, err
		}
		p.servers[address] = server
	}
	p.users[address]++
	return p.servers[address], nil
}

func (p *listenerPool) leave(address string) {
	p.Lock()
	defer p.Unlock()
	p.users[address]--
	if p.users[address] == 0 {
		p.servers[address].Close()
	}
}
