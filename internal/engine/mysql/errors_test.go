package mysql

import (
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
)

func TestAMissingCollationNamesTheVersionsThatHaveIt(t *testing.T) {
	for collation, wanted := range map[string]bool{"utf8mb4_0900_bin": true, "of_the_user": false} {
		err := explain(&mysql.MySQLError{Number: errNoCollation, Message: "Unknown collation: '" + collation + "'"})
		if strings.Contains(err.Error(), "MySQL 8.0.17") != wanted {
			t.Errorf("got %v", err)
		}
	}
}
