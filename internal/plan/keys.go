package plan

import "github.com/rowdrift/rowdrift/internal/mapping"

// Keys are those whose rows are to be looked up in a target, each as the target stores it. They must be closed.
type Keys struct {
	// Actions has a Remove for each key, since such an action holds nothing else.
	Actions *Actions
	worker  *Worker
}

// NewKeys returns none yet.
func (p *Planner) NewKeys() *Keys {
	return &Keys{Actions: NewActions(p.mapping.Run.Limits.TempDir), worker: p.NewWorker(Order{})}
}

// Count returns their number, with repeats.
func (k *Keys) Count() int64 { return k.Actions.Counts[Remove] }

// Close releases the disk space.
func (k *Keys) Close() { k.Actions.Close() }

// Add takes the key of one of the source's rows.
func (k *Keys) Add(row []byte) error {
	w := k.worker
	w.Begin(nil, false)
	w.addVersion()
	w.Incoming.Load(row)
	for _, index := range w.Key {
		w.take(index)
	}
	return k.addLast()
}

// AddStored takes the key of one of the target's rows.
func (k *Keys) AddStored(row []byte) error {
	w := k.worker
	w.Begin(nil, false)
	w.storedRow.Load(row)
	mapping.ReadRow(w.addVersion(), w.storedRow)
	return k.addLast()
}

// addLast leaves out a key that the target could not hold, and so does not have. A file is read whole, and needs none.
func (k *Keys) addLast() error {
	w := k.worker
	if w.Target.IsFile {
		return nil
	}
	w.encoded = w.appendAction(w.encoded[:0], Remove, 0, w.Last())
	if w.err != nil {
		return nil
	}
	return k.Actions.Add(w.encoded, true)
}
