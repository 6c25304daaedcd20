package mysql

import "github.com/rowdrift/rowdrift/internal/engine"

func (s *session) Abilities() engine.Abilities {
	return engine.Abilities{
		ReadLocker:         s,
		NameSearcher:       s,
		BaseTableLister:    s,
		SnapshotRenewer:    s,
		PositionReader:     s,
		DefinitionReader:   s,
		TableFingerprinter: s,
		LogReader:          s,
		Locator:            s,
		CounterReader:      s,
	}
}

func (w writer) WriteAbilities() engine.WriteAbilities {
	return engine.WriteAbilities{
		ForeignKeyLister:     w,
		ReferenceLister:      w,
		Reuser:               w,
		ColumnAlterer:        w,
		RowAddresser:         w,
		TableDefiner:         w,
		RunLocker:            w,
		CreateSerializer:     w,
		TriggerInspector:     w,
		ReplicationInspector: w,
		AutoUpdateSuppressor: w,
	}
}

func (d dialect) Abilities() engine.DialectAbilities {
	return engine.DialectAbilities{
		ColumnScripter: d,
		RowFinder:      d,
	}
}
