package postgres

import (
	"context"
	"errors"

	"github.com/rowdrift/rowdrift/internal/engine"
)

var _ engine.ServerNamer = (*session)(nil)

// ServerName is the same on a standby as on its primary. Some hosted servers refuse the function.
func (s *session) ServerName(ctx context.Context) (string, error) {
	name, err := s.Try(ctx, "SELECT system_identifier || '/' || current_database() FROM pg_control_system()")
	if errors.Is(err, engine.ErrRefused) {
		return "", nil
	}
	return name, err
}
