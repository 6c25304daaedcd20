package mysql

import (
	"slices"
	"strings"
)

// rowNumber is a surrogate primary key, for a server that requires a primary key in every table. It is added to
// a created table whose own key may be NULL. DescribeTable leaves it out.
const (
	rowNumber     = "rowdrift_row"
	rowNumberType = "BIGINT UNSIGNED NOT NULL AUTO_INCREMENT INVISIBLE"
)

// wantsPrimaryKeySQL is 1 on such a server, and on one that would otherwise add a key by itself.
const wantsPrimaryKeySQL = "0 /*M! OR @@innodb_force_primary_key */ /*!80013 OR @@sql_require_primary_key */ /*!80030 OR @@sql_generate_invisible_primary_key */"

func withPrimaryKey(definitions []string) []string {
	isPrimary := func(definition string) bool {
		return strings.HasPrefix(definition, "PRIMARY KEY") || strings.HasSuffix(definition, "PRIMARY KEY")
	}
	if slices.ContainsFunc(definitions, isPrimary) {
		return definitions
	}
	return append(slices.Clip(definitions), rowNumber+" "+rowNumberType+" PRIMARY KEY")
}

// isRowNumber takes a column's name and its "extra" in the catalog.
func isRowNumber(name, extra string) bool {
	return name == rowNumber && strings.Contains(extra, "auto_increment") && strings.Contains(extra, "INVISIBLE")
}
