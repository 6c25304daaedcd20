package engine

// Abilities are the optional parts of a Session. A field is nil where the engine lacks the ability.
//
// Each engine fills them in its abilities.go. That assignment makes the compiler check
// the methods' signatures, which a type assertion would not. A caller tests the field:
//
//	if locker := session.Abilities().ReadLocker; locker != nil {
//		return locker.LockForRead(ctx, query)
//	}
//
// A Writer has the Abilities of the session that it is built on.
type Abilities struct {
	// For consistent reads.
	ReadLocker         ReadLocker
	IsolationInspector IsolationInspector

	// For --recheck.
	SnapshotRenewer SnapshotRenewer
	PositionReader  PositionReader

	// For listing tables.
	TableFinder        TableFinder
	NameSearcher       NameSearcher
	BaseTableLister    BaseTableLister
	ParentTableLister  ParentTableLister
	VirtualTableLister VirtualTableLister

	// For --ddl.
	DefinitionReader DefinitionReader
	CounterReader    CounterReader
	// For capturing changes.
	TableFingerprinter TableFingerprinter
	RowVersioner       RowVersioner
	LogReader          LogReader
	SlotManager        SlotManager

	// For refusing a run that would do harm.
	Locator              Locator
	RowSecurityInspector RowSecurityInspector
	RetentionInspector   RetentionInspector
}

// WriteAbilities are the optional parts of a Writer or a Merger, stated and tested as Abilities are.
type WriteAbilities struct {
	// For tables with foreign keys.
	ForeignKeyLister   ForeignKeyLister
	ReferenceLister    ReferenceLister
	ConstraintDeferrer ConstraintDeferrer

	// For sync --ddl.
	TableDefiner TableDefiner
	EnumDefiner  EnumDefiner

	// For following DDL in a log. Every Writer has it.
	ColumnAlterer ColumnAlterer

	// For tables without a key.
	RowAddresser RowAddresser

	// For runs at the same time.
	RunLocker        RunLocker
	CreateSerializer CreateSerializer

	// For tables that the server itself changes.
	TriggerInspector     TriggerInspector
	ReplicationInspector ReplicationInspector
	IdentityOverrider    IdentityOverrider
	AutoUpdateSuppressor AutoUpdateSuppressor

	// For speed.
	Reuser            Reuser
	LockedTableReader LockedTableReader
	ArrayBinder       ArrayBinder
	RowReplacer       RowReplacer
	PartialIndexer    PartialIndexer
	PrimaryKeyAdder   PrimaryKeyAdder
}

// DialectAbilities are the optional parts of a Dialect, stated and tested as Abilities are.
type DialectAbilities struct {
	Cluster        Cluster
	ColumnScripter ColumnScripter

	// For speed.
	RowJoiner RowJoiner
	RowFinder RowFinder

	// For Mixed columns.
	StyleFinder  StyleFinder
	MixedOrderer MixedOrderer
}
