package state

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
)

// Capture is how far a source has been followed.
type Capture struct {
	// By is the value of --by.
	By string `json:"by"`
	// Source is its address, without a password.
	Source string `json:"source"`
	// Shape is a digest of all that Position depends on: the server, the table, its columns and the options.
	// It is empty once the target's rows no longer agree with Position.
	Shape string `json:"shape"`
	// Position means something only to the method and the engine that made it.
	Position string `json:"position"`
	// HasRows is set if a pass by log has left any row in the target.
	HasRows bool `json:"has_rows,omitempty"`
}

// ByLog is the value of --by that can keep a replication slot on the source.
const ByLog = "log"

// Void returns a Capture from which no pass resumes. That of a log keeps
// its source and position, since they name the slot that has to be dropped.
func (c Capture) Void() Capture {
	if c.By != ByLog {
		return Capture{}
	}
	c.Shape = ""
	return c
}

// ForgetCapture stores a target's state without its position, in the writer's transaction. The last run stays on record.
func (s *State) ForgetCapture(ctx context.Context, writer engine.Writer, target address.TableName) error {
	s.Capture = Capture{}
	dialect := writer.Dialect()
	return writer.Exec(ctx, "UPDATE "+Table(dialect, target)+" SET settings = "+dialect.Text(s.String())+" WHERE target = "+dialect.Text(target.Name))
}
