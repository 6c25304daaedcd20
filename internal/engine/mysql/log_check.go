package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
)

// show returns the first row, if any, of a statement whose columns depend on the server's version.
func (s *session) show(ctx context.Context, statement string) (cells []sql.NullString, err error) {
	defer s.conn.Line.Use()()
	rows, err := s.conn.QueryContext(ctx, statement)
	if err != nil {
		return nil, s.explain(ctx, err)
	}
	defer rows.Close() //nolint:errcheck // Err reports it
	names, err := rows.Columns()
	if err == nil && rows.Next() {
		cells = make([]sql.NullString, len(names))
		into := make([]any, len(names))
		for i := range cells {
			into[i] = &cells[i]
		}
		err = rows.Scan(into...)
	}
	return cells, s.explain(ctx, errors.Join(err, rows.Err()))
}

// newest returns the end of the binlog, unless the table's database is kept out of it.
func (l *changeLog) newest(ctx context.Context) (binlogOffset, error) {
	status, err := l.session.show(ctx, "SHOW BINARY LOG STATUS")
	if hasNumber(err, errSyntax) {
		status, err = l.session.show(ctx, "SHOW MASTER STATUS")
	}
	switch {
	case hasNumber(err, errNeedsRight):
		return binlogOffset{}, errNoRights()
	case err != nil:
		return binlogOffset{}, err
	case len(status) < 4:
		return binlogOffset{}, errNoBinlog()
	}
	lists := func(list string) bool {
		return slices.ContainsFunc(strings.Split(list, ","), func(name string) bool { return l.isNamed([]byte(name), l.table.Name.Schema) })
	}
	only := status[2].String
	never := status[3].String
	if only != "" && !lists(only) || only == "" && lists(never) {
		return binlogOffset{}, engine.LogUnusable("binlog-do-db or binlog-ignore-db keeps this database out of the binlog", "change that option and restart the server")
	}
	return binlogOffset{file: status[0].String, offset: uint32(engine.Number(status[1].String))}, nil
}

func errNoRights() error {
	return engine.LogUnusable("this user may not read the binlog", "run GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* for it")
}

func errNoBinlog() error {
	return engine.LogUnusable("log_bin is off, but --by log needs the binlog", "start the server with --log-bin and --binlog-format=ROW, or use --by column:NAME")
}

// variables returns those of the server's settings that it has.
func (s *session) variables(ctx context.Context, names ...string) (map[string]string, error) {
	settings := map[string]string{}
	err := engine.Each(ctx, s, "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('"+strings.Join(names, "', '")+"')", 2, func(cells []string) error {
		settings[cells[0]] = cells[1]
		return nil
	})
	return settings, err
}

func (l *changeLog) checkServer(ctx context.Context) error {
	set, err := l.session.variables(ctx, "log_bin", "binlog_format", "binlog_row_value_options", "server_uuid", "server_id",
		"lower_case_table_names", "log_slave_updates", "log_replica_updates", "gtid_slave_pos")
	switch {
	case err != nil:
		return err
	case set["log_bin"] != "ON":
		return errNoBinlog()
	case set["binlog_format"] != "ROW" && set["binlog_format"] != "":
		return engine.LogUnusable("binlog_format is "+set["binlog_format"]+", but --by log needs ROW", "run SET GLOBAL binlog_format = ROW, and set it in the server's options too")
	case set["binlog_row_value_options"] != "" && slices.ContainsFunc(l.table.Columns, func(c engine.Column) bool { return c.Type == "json" }):
		return engine.LogUnusable("binlog_row_value_options is "+set["binlog_row_value_options"]+", which logs only parts of a document", "run SET PERSIST binlog_row_value_options = ''")
	}
	l.server = set["server_uuid"] + " " + set["server_id"]
	l.foldsNames = set["lower_case_table_names"] != "0"
	if set["log_slave_updates"] == "OFF" || set["log_replica_updates"] == "OFF" {
		// Not every user may ask.
		replica, _ := l.session.show(ctx, "SHOW REPLICA STATUS")
		if replica != nil || set["gtid_slave_pos"] != "" && l.isReplicating(ctx) {
			return engine.LogUnusable("the server is a replica that leaves its primary's changes out of its binlog", "start it with --log-slave-updates, or name the primary")
		}
	}
	_, err = l.newest(ctx)
	return err
}

func (l *changeLog) isReplicating(ctx context.Context) bool {
	status, _ := l.session.show(ctx, "SHOW GLOBAL STATUS LIKE 'Slaves_running'")
	return len(status) == 2 && status[1].String != "0"
}

// definition is what decoding needs to know of a table, beyond its description.
type definition struct {
	traits  []columnTraits
	parents []*parent
	digest  string
}

type columnTraits struct {
	// hasDefault is set for any default but NULL, and isComputed for one that is not a constant.
	hasDefault, isComputed bool
	// isVirtual is set for a virtual column, which can change without appearing in a partial row image.
	isVirtual bool
}

// inspect refuses a table that cannot be followed.
func (l *changeLog) inspect(ctx context.Context) (_ *definition, err error) {
	s := l.session
	t := l.table
	named := s.whereNamed(t.Name)
	tables, tablesErr := engine.All(ctx, s, "SELECT table_schema, table_name, table_type, engine FROM information_schema.tables"+named, 4)
	columns, columnsErr := engine.All(ctx, s, "SELECT table_schema, table_name, column_name, column_type, collation_name, is_nullable, column_default IS NULL, column_default, extra"+
		" FROM information_schema.columns"+named+" ORDER BY ordinal_position", 9)
	set, setErr := s.variables(ctx, "binlog_row_image", "innodb_native_foreign_keys")
	if err := errors.Join(tablesErr, columnsErr, setErr); err != nil {
		return nil, err
	}
	// The catalog's own comparison can ignore case.
	isOther := func(row []string) bool { return row[0] != t.Name.Schema || row[1] != t.Name.Name }
	tables = slices.DeleteFunc(tables, isOther)
	columns = slices.DeleteFunc(columns, isOther)
	// The decoder passes over columns that it does not know only at the end of a row.
	last := len(columns) - 1
	i := slices.IndexFunc(columns, func(row []string) bool { return isRowNumber(row[2], row[8]) })
	switch {
	case i < 0:
	case i == last:
		columns = columns[:last]
	default:
		return nil, engine.LogUnusable("its invisible column "+rowNumber+" is not the last",
			fmt.Sprintf("run ALTER TABLE %s MODIFY %s %s AFTER %s", t.From, rowNumber, rowNumberType, s.dialect.Quote(columns[last][2])))
	}
	switch {
	case len(tables) != 1 || !slices.EqualFunc(columns, t.Columns, func(row []string, c engine.Column) bool { return row[2] == c.Name && row[3] == c.Declared }):
		return nil, engine.ErrRebuilt
	case tables[0][2] != "BASE TABLE":
		return nil, engine.LogUnusable("it is of the type "+tables[0][2]+", which --by log cannot follow", "name a plain table, or use --by diff")
	case tables[0][3] != "InnoDB":
		return nil, engine.LogUnusable("its engine is "+tables[0][3]+", which has no snapshots", "run ALTER TABLE "+t.From+" ENGINE = InnoDB, or use --by diff")
	}
	if err := cmp.Or(l.checkKey(), l.checkHiddenKey(ctx)); err != nil {
		return nil, err
	}
	found := &definition{}
	for _, row := range columns {
		name := row[2]
		declared := row[3]
		fallback := row[7]
		extra := row[8]
		traits := columnTraits{hasDefault: row[6] == "0", isComputed: strings.Contains(extra, "DEFAULT_GENERATED")}
		if s.dialect.mariaDB {
			traits.hasDefault = traits.hasDefault && fallback != "NULL"
			traits.isComputed = traits.hasDefault && !strings.HasPrefix(fallback, "'") && strings.ContainsAny(fallback, "(`@")
			traits.isVirtual = strings.Contains(extra, "VIRTUAL")
		}
		switch {
		case strings.HasSuffix(declared, "COMPRESSED*/"), strings.HasSuffix(declared, "mariadb-5.3 */"):
			return nil, engine.LogUnusable(fmt.Sprintf("column %q is %s, which --by log cannot read", name, declared), "redefine it with ALTER TABLE, or use --by diff")
		case traits.isVirtual && set["binlog_row_image"] != "FULL":
			return nil, engine.LogUnusable(fmt.Sprintf("binlog_row_image is %s, which leaves out the virtual column %q", set["binlog_row_image"], name), "run SET GLOBAL binlog_row_image = FULL")
		}
		found.traits = append(found.traits, traits)
	}
	// From version 9.6, MySQL logs what a foreign key does, unless it is told to leave that to InnoDB.
	if set["innodb_native_foreign_keys"] != "OFF" {
		found.parents, err = l.findParents(ctx)
	}
	found.digest = engine.Fingerprint(columns...)
	return found, err
}

// checkKey requires a unique index within the key, so that every row image identifies its row. Two rows could
// otherwise share a key within a transaction.
func (l *changeLog) checkKey() error {
	var key []string
	for _, i := range l.key {
		key = append(key, l.table.Columns[i].Name)
	}
	isWithin := func(index []string) bool {
		return !slices.ContainsFunc(index, func(name string) bool { return !slices.Contains(key, name) })
	}
	if !slices.ContainsFunc(l.table.UniqueIndexes, isWithin) {
		return engine.LogUnusable("no unique index keeps the key from repeating within a transaction", "add one, or use --by diff")
	}
	return nil
}

// checkHiddenKey refuses a primary key that MySQL made and the catalog hides, since it comes first in the binlog's rows.
func (l *changeLog) checkHiddenKey(ctx context.Context) error {
	const name = "my_row_id"
	if l.table.HasPrimaryKey || slices.ContainsFunc(l.table.Columns, func(c engine.Column) bool { return strings.EqualFold(c.Name, name) }) {
		return nil
	}
	_, err := l.session.Try(ctx, "SELECT COUNT("+name+") FROM "+l.table.From+" WHERE FALSE")
	switch {
	case err == nil:
		return engine.LogUnusable("the catalog hides its generated primary key, which the binlog has", "run SET GLOBAL show_gipk_in_create_table_and_information_schema = ON")
	case !errors.Is(err, engine.ErrRefused):
		return err
	}
	return nil
}
