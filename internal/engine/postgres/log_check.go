package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
)

// definition is what decoding needs to know of a table.
type definition struct {
	// leaves has the ids of the table itself, or of its partitions.
	leaves map[uint32]bool
	// types has the id of each column's type.
	types  []uint32
	digest string
}

func (l *changeLog) oid() string { return l.session.dialect.Text(l.table.From) + "::regclass" }

// tree selects the table and all its partitions.
func (l *changeLog) tree() string {
	return "(SELECT " + l.oid() + " UNION SELECT relid FROM pg_partition_tree(" + l.oid() + "))"
}

func (l *changeLog) checkServer(ctx context.Context) error {
	facts, err := engine.One(ctx, l.session, "SELECT current_setting('wal_level'), pg_is_in_recovery()::int, row_security_active("+l.oid()+")::int", 3)
	switch {
	case err != nil:
		return err
	case facts[1] == "1":
		return engine.LogUnusable("the server is a standby, where no publication can be made", "name the primary")
	case facts[0] != "logical":
		return engine.LogUnusable("wal_level is "+facts[0]+", but --by log needs logical", "run ALTER SYSTEM SET wal_level = logical and restart the server, or use --by rowversion")
	case facts[2] == "1":
		return engine.LogUnusable("row security hides rows from this user, but not from the log", "connect as a user with BYPASSRLS, or use --by rowversion")
	}
	return nil
}

// inspect refuses a table that cannot be followed, or that publishing would harm.
func (l *changeLog) inspect(ctx context.Context) (*definition, error) {
	// Without a replica identity, the server refuses updates and deletes of a published table.
	relations, err := engine.All(ctx, l.session, `SELECT c.oid, c.oid::regclass, c.relkind, c.relpersistence, c.relreplident,
			(c.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid))::int,
			(SELECT count(*) FROM pg_attribute WHERE attrelid = c.oid AND attgenerated = 'v'),
			i.indexrelid, (SELECT count(*) FROM pg_attribute WHERE attrelid = c.oid AND attname IN (`+l.keyNames()+`)
				AND attnum = ANY (i.indkey[0:i.indnkeyatts - 1]) AND attgenerated = ''),
			(SELECT count(*) FROM pg_attribute WHERE attrelid = c.oid AND attnum = ANY (i.indkey[0:i.indnkeyatts - 1]) AND attgenerated <> ''),
			(SELECT xmin::text FROM pg_inherits WHERE inhrelid = c.oid AND c.oid <> `+l.oid()+`)
		FROM pg_class c LEFT JOIN pg_index i ON i.indrelid = c.oid AND i.indimmediate AND i.indisvalid
			AND CASE c.relreplident WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident END
		WHERE c.oid IN `+l.tree()+` ORDER BY c.oid`, 11)
	if err != nil {
		return nil, err
	}
	found := &definition{leaves: map[uint32]bool{}}
	var facts [][]string
	for _, row := range relations {
		if err := l.checkRelation(row); err != nil {
			return nil, err
		}
		facts = append(facts, []string{row[0], row[10]})
		if row[2] == "r" {
			found.leaves[uint32(engine.Number(row[0]))] = true
		}
	}
	if err := l.checkKey(ctx); err != nil {
		return nil, err
	}
	if len(relations) > 1 {
		if err := l.checkFormulas(ctx); err != nil {
			return nil, err
		}
	}
	// ALTER TYPE … USING and a renamed label change values without logging them.
	columns, err := engine.All(ctx, l.session, `SELECT attname, atttypid, a.xmin::text,
			(SELECT array_agg(enumlabel ORDER BY e.oid) FROM pg_enum e WHERE enumtypid IN (t.oid, t.typelem, t.typbasetype))
		FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid WHERE attrelid = `+l.oid()+` AND attnum > 0 AND NOT attisdropped ORDER BY attnum`, 4)
	if err != nil {
		return nil, err
	}
	if !slices.EqualFunc(columns, l.table.Columns, func(row []string, column engine.Column) bool { return row[0] == column.Name }) {
		return nil, engine.ErrRebuilt
	}
	for _, row := range columns {
		found.types = append(found.types, uint32(engine.Number(row[1])))
	}
	found.digest = engine.Fingerprint(append(facts, columns...)...)
	return found, nil
}

func (l *changeLog) checkRelation(row []string) error {
	name := row[1]
	kind := row[2]
	persistence := row[3]
	identity := row[4]
	inherited := row[5] == "1"
	virtual := row[6] != "0"
	index := row[7]
	full := "run ALTER TABLE " + name + " REPLICA IDENTITY FULL"
	switch {
	case kind == "p":
		if index == "" {
			return engine.LogUnusable(name+" has no primary key, so publishing it would make updates and deletes fail in each new partition", "add one that is not deferrable")
		}
	case kind != "r":
		return engine.LogUnusable(name+" is a view or a foreign table, which has no log", "name a table, or use --by diff")
	case persistence != "p":
		return engine.LogUnusable(name+" is unlogged", "run ALTER TABLE "+name+" SET LOGGED, or use --by rowversion")
	case inherited:
		return engine.LogUnusable("other tables inherit from "+name+", and its key does not cover their rows", "follow each of them, or use --by rowversion")
	case identity == "f" && virtual, row[9] != "0":
		return engine.LogUnusable("the replica identity of "+name+" has a generated column, which the log lacks", "give it a replica identity of plain columns")
	case identity == "f":
	case index == "":
		return engine.LogUnusable(name+" has no replica identity, so publishing it would make its own updates and deletes fail",
			"give it a primary key that is not deferrable and REPLICA IDENTITY DEFAULT, or "+full)
	case engine.Number(row[8]) < int64(len(l.key)):
		return engine.LogUnusable("the key is not within the replica identity of "+name+", so the log does not say which row is deleted", "choose the primary key, or "+full)
	}
	return nil
}

func (l *changeLog) keyNames() string {
	var names []string
	for _, i := range l.key {
		names = append(names, l.session.dialect.Text(l.table.Columns[i].Name))
	}
	return strings.Join(names, ", ")
}

// checkKey makes sure that no two rows share a key even within a transaction, where one would be taken for the other.
func (l *changeLog) checkKey(ctx context.Context) error {
	for _, i := range l.key {
		if column := l.table.Columns[i]; column.Generated {
			return engine.LogUnusable(fmt.Sprintf("key column %q is generated, so the log lacks it", column.Name), "choose another key")
		}
	}
	indexes, err := engine.All(ctx, l.session, `SELECT 1 FROM pg_index WHERE indrelid = `+l.oid()+` AND indisunique AND indimmediate AND indisvalid AND indpred IS NULL
		AND indkey[0:indnkeyatts - 1] <@ ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = indrelid AND attname IN (`+l.keyNames()+`))`, 1)
	if err == nil && len(indexes) == 0 {
		return engine.LogUnusable("no unique index keeps the key from repeating within a transaction", "add one that is not deferrable, or use --by rowversion")
	}
	return err
}

// checkFormulas refuses partitions that define a generated column differently. The decoder computes such
// columns by the parent's expression.
func (l *changeLog) checkFormulas(ctx context.Context) error {
	columns, err := engine.All(ctx, l.session, `SELECT attname FROM pg_attribute JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
		WHERE attrelid IN `+l.tree()+` AND attgenerated <> '' GROUP BY 1 HAVING count(DISTINCT pg_get_expr(adbin, adrelid)) > 1`, 1)
	if err == nil && len(columns) > 0 {
		return engine.LogUnusable(fmt.Sprintf("its partitions have different formulas for column %q, which the log lacks", columns[0][0]), "follow each of them, or use --by rowversion")
	}
	return err
}
