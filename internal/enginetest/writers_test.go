//go:build unix

package enginetest_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	busyWriters, keysPerWriter = 3, 400
	// busyOverlap is the most that the column n rises while a transaction is open.
	busyOverlap = 200
	busyColumns = "id INTEGER PRIMARY KEY, v BIGINT NOT NULL, n BIGINT NOT NULL"
)

// workload changes the table s. Each version of a row has a v of its own, and is
// entered in the table ledger by the transaction that wrote it.
type workload struct {
	db                *database
	versions, commits atomic.Int64

	mutex sync.Mutex
	clock int64
	// began has the clock at the start of each writer's open transaction, or 0.
	began [busyWriters]int64
}

// start returns a function that ends the writers, and waits for them.
func (w *workload) start(ctx context.Context, seed uint64) (stop func()) {
	var stopped atomic.Bool
	var writers sync.WaitGroup
	for writer := range busyWriters {
		random := rand.New(rand.NewPCG(seed, uint64(writer)))
		writers.Go(func() {
			for !stopped.Load() {
				// A server that is being restarted fails any statement.
				if w.transact(ctx, writer, random) != nil {
					time.Sleep(50 * time.Millisecond)
				}
				w.mutex.Lock()
				w.began[writer] = 0
				w.mutex.Unlock()
				time.Sleep(time.Duration(random.IntN(10)) * time.Millisecond)
			}
		})
	}
	return func() {
		stopped.Store(true)
		writers.Wait()
	}
}

// stamp reads a clock that stands still rather than outrun an open transaction by more than the overlap.
func (w *workload) stamp(writer int) int64 {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if !slices.ContainsFunc(w.began[:], func(began int64) bool { return began > 0 && w.clock-began >= busyOverlap }) {
		w.clock++
	}
	if w.began[writer] == 0 {
		w.began[writer] = w.clock
	}
	return w.clock
}

func (w *workload) transact(ctx context.Context, writer int, random *rand.Rand) error {
	tx, err := w.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it may have been committed
	// No key is written twice in a transaction, so every version in the ledger was once visible.
	keys := random.Perm(keysPerWriter)
	for i := range 1 + random.IntN(4) {
		id := keys[2*i]*busyWriters + writer
		other := keys[2*i+1]*busyWriters + writer
		v := w.versions.Add(1)
		n := w.stamp(writer)
		statements := []string{"SAVEPOINT step", []string{
			fmt.Sprintf("INSERT INTO s VALUES (%d, %d, %d)", id, v, n),
			fmt.Sprintf("UPDATE s SET v = %d, n = %d WHERE id = %d", v, n, id),
			fmt.Sprintf("UPDATE s SET v = %d, n = %d, id = %d WHERE id = %d", v, n, other, id),
			fmt.Sprintf("DELETE FROM s WHERE id = %d", id),
		}[random.IntN(4)], fmt.Sprintf("INSERT INTO ledger SELECT id, v FROM s WHERE id IN (%d, %d) AND v = %d", id, other, v)}
		for _, statement := range statements {
			if _, err = tx.ExecContext(ctx, statement); err != nil {
				break
			}
		}
		if err != nil || random.IntN(10) == 0 {
			if _, err := tx.ExecContext(ctx, "ROLLBACK TO SAVEPOINT step"); err != nil {
				return err
			}
		}
	}
	switch luck := random.IntN(20); luck {
	case 0, 1:
		return tx.Rollback()
	case 2:
		time.Sleep(time.Duration(100+random.IntN(300)) * time.Millisecond)
	}
	if err = tx.Commit(); err == nil {
		w.commits.Add(1)
	}
	return err
}
