package trino

import "github.com/rowdrift/rowdrift/internal/engine"

func (s *session) Abilities() engine.Abilities {
	return engine.Abilities{
		BaseTableLister: s,
	}
}

func (writer) WriteAbilities() engine.WriteAbilities {
	return engine.WriteAbilities{}
}

func (d dialect) Abilities() engine.DialectAbilities {
	return engine.DialectAbilities{
		Cluster: d,
	}
}
