package postgres

import "github.com/rowdrift/rowdrift/internal/engine"

func (s *session) Abilities() engine.Abilities {
	return engine.Abilities{
		ReadLocker:           s,
		TableFinder:          s,
		NameSearcher:         s,
		BaseTableLister:      s,
		ParentTableLister:    s,
		SnapshotRenewer:      s,
		PositionReader:       s,
		DefinitionReader:     s,
		TableFingerprinter:   s,
		RowVersioner:         s,
		LogReader:            s,
		SlotManager:          s,
		Locator:              s,
		CounterReader:        s,
		RowSecurityInspector: s,
	}
}

func (w writer) WriteAbilities() engine.WriteAbilities {
	return engine.WriteAbilities{
		ForeignKeyLister:     w,
		ReferenceLister:      w,
		ConstraintDeferrer:   w,
		Reuser:               w,
		ColumnAlterer:        w,
		RowAddresser:         w,
		TableDefiner:         w,
		EnumDefiner:          w,
		RunLocker:            w,
		TriggerInspector:     w,
		ReplicationInspector: w,
		IdentityOverrider:    w,
		LockedTableReader:    w,
		ArrayBinder:          w,
		RowReplacer:          w,
		PartialIndexer:       w,
		PrimaryKeyAdder:      w,
	}
}

func (d dialect) Abilities() engine.DialectAbilities {
	return engine.DialectAbilities{
		ColumnScripter: d,
		RowJoiner:      d,
	}
}
