package rowdrift_test

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/rowdrift/rowdrift"
)

func TestAParquetColumnThatIsLeftOutMayHaveAnyType(t *testing.T) {
	var file bytes.Buffer
	schema := parquet.NewSchema("t", parquet.Group{"id": parquet.Int(64), "odd": parquet.Variant(), "v": parquet.String()})
	writer := parquet.NewWriter(&file, schema)
	row := parquet.Row{parquet.Int64Value(1), parquet.ByteArrayValue([]byte{1, 0, 0}), parquet.ByteArrayValue([]byte{0}), parquet.ByteArrayValue([]byte("a"))}
	for i := range row {
		row[i] = row[i].Level(0, 0, i)
	}
	if _, err := writer.WriteRows([]parquet.Row{row}); err != nil || writer.Close() != nil {
		t.Fatal(err)
	}
	from := func() rowdrift.Source { return rowdrift.Reader("in.parquet", bytes.NewReader(file.Bytes())) }
	key := []string{"id"}
	for _, options := range []rowdrift.DiffOptions{{Key: key, Ignore: []string{"ODD"}}, {Key: key, Columns: []string{"v"}}} {
		target := filepath.Join(t.TempDir(), "t.db#t")
		if result, err := rowdrift.Sync(t.Context(), from(), target, rowdrift.SyncOptions{Diff: options}); err != nil || result.Stats.Inserted != 1 {
			t.Fatalf("got %+v, %v", result, err)
		}
		changes, err := rowdrift.Diff(t.Context(), rowdrift.Reader("in.csv", strings.NewReader("id,v\n1,a\n")), from(), options)
		if err != nil {
			t.Fatal(err)
		}
		if stats, err := changes.Stats(); err != nil || stats.Unchanged != 1 {
			t.Errorf("got %+v, %v", stats, err)
		}
		_ = changes.Close()
	}
	_, err := rowdrift.Diff(t.Context(), from(), from(), rowdrift.DiffOptions{Ignore: []string{"v"}})
	if err == nil || !strings.Contains(err.Error(), "leave it out with --ignore") {
		t.Errorf("got %v", err)
	}
}
