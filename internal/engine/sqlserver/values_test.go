package sqlserver

import (
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift/internal/address"
)

func TestFit(t *testing.T) {
	for _, c := range [][3]string{
		{"datetime", "2031-05-06T08:00:00.003", "2031-05-06T08:00:00.003"}, {"datetime", "2031-05-06T08:00:00.12", "2031-05-06T08:00:00.12"},
		{"datetime", "2031-05-06T08:00:00.005", "would be rounded"}, {"datetime", "1752-12-31T00:00:00", "is out of range"},
		{"smalldatetime", "2031-05-06T08:00:30", "would be rounded"}, {"date", "0000-00-00", "is no day of the calendar"},
		{"datetimeoffset(7)", "2031-05-06T08:00:00.0000007Z", "2031-05-06T08:00:00.0000007+00:00"}, {"time(7)", "24:00:00", "is not a time of day"},
		{"bit", "true", "1"}, {"tinyint", "-1", "is out of range"}, {"money", "0.00001", "is too precise"}, {"float", "5e-324", "is out of range"},
		{"nvarchar(2)", "😀", "😀"}, {"nvarchar(2)", "😀 ", "is too long"}, {"varbinary(1)", `\x0100`, "has the wrong length"},
	} {
		column := describe("c", c[0])
		got, err := new(writer).Fit(nil, &column, []byte(c[1]))
		if err == nil && string(got) != c[2] || err != nil && !strings.HasPrefix(err.Error(), c[2]) {
			t.Errorf("%s %s: got %s, %v; want %s", c[0], c[1], got, err, c[2])
		}
	}
}

func TestTheDriverReadsTheAddress(t *testing.T) {
	t.Setenv("SQLCMDPASSWORD", "se#cret")
	for location, instance := range map[string]string{"sqlserver://etl@erp/sales#t": "", "sqlserver://etl@erp/second?Database=sales&timezone=Asia/Tokyo#t": "second"} {
		database, _, _ := address.ParseDatabase(location)
		got, err := configure(database)
		if err != nil || got.Host != "erp" || got.Instance != instance || got.Database != "sales" || got.Password != "se#cret" || got.Encoding.GetTimezone().String() != "UTC" {
			t.Errorf("%s: got %+v, %v", location, got, err)
		}
	}
}
