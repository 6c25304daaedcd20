package oracle

import (
	"slices"
	"strings"
	"testing"

	goora "github.com/sijms/go-ora/v2"
	"github.com/sijms/go-ora/v2/configurations"
	"github.com/sijms/go-ora/v2/converters"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
)

func columnOf(t *testing.T, declared string) *engine.Column {
	t.Helper()
	column := dialect{utf8: true}.describe("c", declared)
	if column.Unreadable {
		t.Fatal(declared, "cannot be read")
	}
	return &column
}

// The numbers go through the driver's own code for the wire.
func TestNumbersFromTheDriver(t *testing.T) {
	for _, c := range [][3]string{
		{"NUMBER", "0.25", "0.25"}, {"NUMBER", "-0.005", "-0.005"}, {"NUMBER", "1000", "1000"}, {"NUMBER(9,2)", "40", "40.00"}, {"NUMBER(9,2)", "-0.5", "-0.50"},
		{"NUMBER(18,0)", "0", "0"}, {"NUMBER", "12345678901234567890123456789012345678", "12345678901234567890123456789012345678"},
	} {
		number, err := goora.NewNumberFromString(c[1])
		if err != nil {
			t.Fatal(err)
		}
		decoded, err := number.String()
		if got := string(formatValue(nil, columnOf(t, c[0]), decoded)); err != nil || got != c[2] {
			t.Errorf("%s %s: got %s, %v", c[0], c[1], got, err)
		}
	}
	if got := string(formatValue(nil, columnOf(t, typeSingle), converters.ConvertBinaryFloat([]byte{0xbd, 0xcc, 0xcc, 0xcd}))); got != "0.1" {
		t.Errorf("got %s", got)
	}
}

func TestTimesFromTheServer(t *testing.T) {
	for _, c := range [][3]string{
		{"DATE", "2031-05-06T08:00:10", "2031-05-06T08:00:10"}, {"DATE", "-0001-05-06T00:00:00", "0000-05-06T00:00:00"}, {"DATE", "-0044-03-15T00:00:00", "-0043-03-15T00:00:00"},
		{"TIMESTAMP(9) WITH LOCAL TIME ZONE", "2031-05-06T08:00:10.000000000", "2031-05-06T08:00:10Z"},
		{"INTERVAL YEAR(2) TO MONTH", "-01-02", "P-1Y-2M"}, {"INTERVAL DAY(2) TO SECOND(9)", "+03 04:05:06.000000007", "P3DT4H5M6.000000007S"},
	} {
		if got := string(formatValue(nil, columnOf(t, c[0]), c[1])); got != c[2] {
			t.Errorf("%s %s: got %s", c[0], c[1], got)
		}
	}
}

func TestFit(t *testing.T) {
	const western, third = 178, "0.3333333333333333333333333333333333333333"
	w := &writer{session: &session{}, lossyCharset: converters.NewStringConverter(western)}
	for _, c := range [][3]string{
		{"NUMBER", third, third}, {"NUMBER", "1" + third[1:], "is too precise"}, {"NUMBER", "1" + strings.Repeat("0", 126), "is out of range"}, {"NUMBER", "NaN", "is not a finite"},
		{"NUMBER(5,-2)", "1200", "1200"}, {"NUMBER(5,-2)", "1250", "is too precise"}, {"NUMBER(2,4)", "0.0012", "0.0012"}, {"NUMBER(3,0)", "-1000", "is out of range"},
		{"FLOAT(5)", "120", "120"}, {"FLOAT(5)", "123", "is too precise"}, {typeDouble, "-Infinity", "-INF"},
		{"DATE", "2031-05-06T08:00:10", "2031-05-06 08:00:10"}, {"DATE", "1582-10-10T00:00:00", "is out of range"}, {"DATE", "infinity", "is out of range"},
		{"TIMESTAMP(6) WITH TIME ZONE", "2031-05-06T08:00:10Z", "2031-05-06 08:00:10.0 +00:00"},
		{"INTERVAL YEAR(2) TO MONTH", "P-1Y-2M", "-P1Y2M"}, {"INTERVAL YEAR(2) TO MONTH", "P1M1D", "has parts"}, {"INTERVAL DAY(2) TO SECOND(3)", "P1DT-2H", "has parts"},
		{"INTERVAL DAY(2) TO SECOND(3)", "PT1M0.125S", "PT1M0.125S"}, {"INTERVAL DAY(2) TO SECOND(3)", "PT0.1255S", "is too precise"},
		{"VARCHAR2(9 CHAR)", "5€", "5€"}, {"VARCHAR2(9 CHAR)", "東", "has a character"}, {"NVARCHAR2(9)", "東", "東"},
	} {
		got, err := w.Fit(nil, columnOf(t, c[0]), []byte(c[1]))
		if err == nil && string(got) != c[2] || err != nil && !strings.HasPrefix(err.Error(), c[2]) {
			t.Errorf("%s %s: got %s, %v; want %s", c[0], c[1], got, err, c[2])
		}
	}
}

// Oracle refuses a TIMESTAMP WITH TIME ZONE in a primary or unique key.
func TestACopiedKeyHasNoZoneOfItsOwn(t *testing.T) {
	zoned := *columnOf(t, "TIMESTAMP(9) WITH TIME ZONE")
	got := (&writer{session: &session{}}).ColumnsFor([]engine.Origin{{Column: zoned, Engine: "Oracle", Key: true}, {Column: zoned, Engine: "Oracle"}})
	if got[0].Declared != "TIMESTAMP(9) WITH LOCAL TIME ZONE" || got[1].Declared != zoned.Declared {
		t.Errorf("got %s and %s", got[0].Declared, got[1].Declared)
	}
}

func TestLongValuesAreBoundLastAndAlone(t *testing.T) {
	text := columnOf(t, "VARCHAR2(8000 BYTE)")
	raw := columnOf(t, "RAW(2000)")
	if got := bindOrder([]*engine.Column{columnOf(t, "CLOB"), text, columnOf(t, "LONG RAW"), raw}); !slices.Equal(got, []int{1, 3, 0, 2}) {
		t.Errorf("got %v", got)
	}
	if longest := strings.Repeat("a", 4000); needsLocator(text, longest) || !needsLocator(text, longest+"a") || needsLocator(raw, `\x`+longest) {
		t.Error("an array must end at 4000 bytes of text, and 2000 of binary data")
	}
}

func TestTheDriverReadsTheAddress(t *testing.T) {
	t.Setenv("ORACLE_PASSWORD", "se#cret")
	database, _, _ := address.ParseDatabase("oracle://etl@erp/prod?ssl=true&charset=US7ASCII#orders")
	location, err := configure(database)
	if err != nil {
		t.Fatal(err)
	}
	got, err := configurations.ParseConfig(location.String())
	if err != nil || got.Password != "se#cret" || got.ServiceName != "prod" || got.Servers[0].Port != 1521 || !got.SSL || got.CharsetID != 0 || got.Lob != configurations.STREAM {
		t.Errorf("got %+v, %v", got, err)
	}
}
