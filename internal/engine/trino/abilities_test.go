package trino

import (
	"testing"

	"github.com/rowdrift/rowdrift/internal/enginetest/abilities"
)

func TestAbilitiesAreThosePromised(t *testing.T) {
	s := &session{}
	abilities.Check(t, "trino", s, writer{session: s}, dialect{})
}
