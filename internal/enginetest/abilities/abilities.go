// Package abilities checks an engine against what the docs promise of it. It needs no server.
package abilities

import (
	"reflect"
	"slices"
	"testing"

	"github.com/rowdrift/rowdrift/internal/engine"
)

// The engines, by their folders.
const (
	mysql     = "mysql"
	oracle    = "oracle"
	postgres  = "postgres"
	sqlite    = "sqlite"
	sqlserver = "sqlserver"
	trino     = "trino"
)

// promise is what users rely on an ability for, and the engines in which they may.
type promise struct {
	feature string
	engines []string
}

// promises has an entry for each ability, by the name of its field.
var promises = map[string]promise{
	"ReadLocker":           {"a table that is being reloaded is not read as empty", []string{mysql, oracle, postgres}},
	"IsolationInspector":   {"a row that a scan without a snapshot missed is not deleted", []string{sqlserver}},
	"SnapshotRenewer":      {"--recheck sees later commits", []string{mysql, oracle, postgres, sqlite, sqlserver}},
	"PositionReader":       {"--recheck waits for a replica's position", []string{mysql, postgres}},
	"TableFinder":          {"status finds the targets in every schema", []string{oracle, postgres, sqlserver}},
	"NameSearcher":         {"a run over many tables does not list them all for each", []string{mysql, postgres}},
	"BaseTableLister":      {"a run over a schema leaves out views", []string{mysql, oracle, postgres, sqlite, sqlserver, trino}},
	"ParentTableLister":    {"a run over a schema reads inherited rows once", []string{postgres}},
	"VirtualTableLister":   {"a hint names each virtual table that is left out", []string{sqlite}},
	"DefinitionReader":     {"--ddl", []string{mysql, oracle, postgres, sqlite, sqlserver}},
	"TableFingerprinter":   {"a pass compares everything after the source was replaced", []string{mysql, oracle, postgres, sqlite, sqlserver}},
	"RowVersioner":         {"--by rowversion", []string{oracle, postgres, sqlserver}},
	"LogReader":            {"--by log", []string{mysql, postgres}},
	"CounterReader":        {"sync --ddl moves a schema's sequences in a few queries", []string{mysql, oracle, postgres, sqlite, sqlserver}},
	"SlotManager":          {"detach drops the replication slot", []string{postgres}},
	"Locator":              {"a copy of a target does not take the original's slot", []string{mysql, postgres, sqlite}},
	"RowSecurityInspector": {"a sync stops when row security has changed", []string{oracle, postgres, sqlserver}},
	"RetentionInspector":   {"apply stops when CDC has purged unread changes", []string{sqlserver}},

	"ForeignKeyLister":     {"tables are written in the order of their foreign keys", []string{mysql, oracle, postgres, sqlite, sqlserver}},
	"ReferenceLister":      {"cascaded deletes are counted and guarded", []string{mysql, oracle, postgres, sqlserver}},
	"ConstraintDeferrer":   {"a cycle of deferrable foreign keys can be written", []string{postgres}},
	"ColumnAlterer":        {"a column that a log renames or widens is changed in the target", []string{mysql, oracle, postgres, sqlite, sqlserver}},
	"TableDefiner":         {"sync --ddl", []string{mysql, postgres, sqlite}},
	"EnumDefiner":          {"sync --ddl creates the types of enums", []string{postgres}},
	"RunLocker":            {"runs on the same tables wait for each other", []string{mysql, oracle, postgres, sqlite, sqlserver}},
	"CreateSerializer":     {"first runs on one database do not deadlock", []string{mysql}},
	"TriggerInspector":     {"rows are read back only where the target has triggers", []string{mysql, oracle, postgres, sqlite, sqlserver}},
	"ReplicationInspector": {"a table that replication is writing is refused", []string{mysql, postgres}},
	"IdentityOverrider":    {"an identity column takes the source's values", []string{postgres}},
	"AutoUpdateSuppressor": {"a column with ON UPDATE keeps the source's value", []string{mysql}},
	"Reuser":               {"a log is followed over one connection to the target", []string{mysql, postgres, sqlite}},
	"ArrayBinder":          {"a small batch creates no temporary table", []string{postgres}},
	"RowAddresser":         {"a table without a key can be a mirror", []string{postgres, mysql, sqlite}},
	"PartialIndexer":       {"a long history is read by an index of its current versions", []string{postgres}},
	"PrimaryKeyAdder":      {"a new table is filled while its source is read", []string{postgres}},
	"RowReplacer":          {"a mirror takes a backlog without looking its rows up", []string{postgres, sqlite}},
	"LockedTableReader":    {"a large target is read over two connections", []string{postgres}},

	"Cluster":        {"a sync runs inside the cluster", []string{trino}},
	"ColumnScripter": {"--format sql checks values against their columns", []string{mysql, oracle, postgres, sqlite, sqlserver}},
	"RowJoiner":      {"checksums are cheaper between two servers of one engine", []string{postgres, sqlserver}},
	"RowFinder":      {"a pass by column scans the source once", []string{mysql}},
	"StyleFinder":    {"text such as 1,5 is compared by its column's style", []string{sqlite}},
	"MixedOrderer":   {"--by column works on a column without a type", []string{sqlite}},
}

// Check fails a test if an engine lacks an ability that is promised for it, or has one that is not listed. It
// also fails if the engine has an ability's methods but does not state it. The values need not be connected.
func Check(t *testing.T, folder string, session engine.Session, writer engine.TableCreator, dialect engine.Dialect) {
	t.Helper()
	check(t, folder, reflect.TypeOf(session), reflect.ValueOf(session.Abilities()))
	check(t, folder, reflect.TypeOf(writer), reflect.ValueOf(writer.Abilities()))
	check(t, folder, reflect.TypeOf(writer), reflect.ValueOf(writer.WriteAbilities()))
	check(t, folder, reflect.TypeOf(dialect), reflect.ValueOf(dialect.Abilities()))
}

func check(t *testing.T, folder string, owner reflect.Type, stated reflect.Value) {
	t.Helper()
	for i := range stated.NumField() {
		field := stated.Type().Field(i)
		promised := promises[field.Name]
		isPromised := slices.Contains(promised.engines, folder)
		isStated := !stated.Field(i).IsNil()
		switch {
		case isPromised && !isStated:
			t.Errorf("%s has lost its %s, and with it this: %s", owner, field.Name, promised.feature)
		case isStated && !isPromised:
			t.Errorf("%s is a %s; add %s to that ability's promise, and to the docs", owner, field.Name, folder)
		case !isStated && owner.Implements(field.Type):
			t.Errorf("%s has the methods of %s, which nothing calls until abilities.go states it", owner, field.Name)
		}
	}
}
