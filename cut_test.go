package rowdrift_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift"
)

// extract is a CSV file of so many rows, which ends in a line end.
func extract(rows int) string {
	var text strings.Builder
	text.WriteString("id,n\n")
	for id := range rows {
		fmt.Fprintf(&text, "%d,123456789\n", id)
	}
	return text.String()
}

func syncText(t *testing.T, text, target string, options rowdrift.SyncOptions) error {
	t.Helper()
	options.Diff.Key = []string{"id"}
	_, err := rowdrift.Sync(t.Context(), rowdrift.Reader("in.csv", strings.NewReader(text)), target, options)
	return err
}

func wantOutcome(t *testing.T, step string, err error, refusal string) {
	t.Helper()
	if (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
		t.Errorf("%s: got %v, want %q", step, err, refusal)
	}
}

func TestCutExtractIsRefused(t *testing.T) {
	for name, options := range map[string]rowdrift.SyncOptions{
		"mirror":       {},
		"digests":      {Target: rowdrift.TargetOptions{HashColumn: "digest"}},
		"history":      {Target: rowdrift.TargetOptions{SCD: 2}},
		"typed":        {Diff: rowdrift.DiffOptions{Tolerances: map[string]string{"n": "1"}}},
		"small memory": {Diff: rowdrift.DiffOptions{Resources: rowdrift.Resources{Memory: 64 << 20}}},
	} {
		t.Run(name, func(t *testing.T) {
			target := filepath.Join(t.TempDir(), "w.db#t")
			whole := extract(1000)
			wantOutcome(t, "only a header", syncText(t, "id,n", target, options), "")
			wantOutcome(t, "a row after that", syncText(t, "id,n\n0,1", target, options), "")
			wantOutcome(t, "the first load", syncText(t, whole, target, options), "")
			wantOutcome(t, "cut in the last cell", syncText(t, whole[:len(whole)-3], target, options), "--whole")
			wantOutcome(t, "cut at the end of a cell", syncText(t, strings.TrimSpace(extract(990)), target, options), "--whole")
			wantOutcome(t, "cut in a new row", syncText(t, whole+"1000,12", target, options), "--whole")
			wantOutcome(t, "cut at a line end", syncText(t, extract(799), target, options), "201 of its 1,000 rows, which is over a fifth")
			wantOutcome(t, "a fifth", syncText(t, extract(800), target, options), "")

			vouched := options
			vouched.Whole = true
			wantOutcome(t, "vouched for", syncText(t, extract(790)+"790,1", target, vouched), "")
			wantOutcome(t, "never a line end", syncText(t, extract(780)+"780,2", target, options), "")
			wantOutcome(t, "a line end again", syncText(t, extract(780), target, options), "")
			wantOutcome(t, "only an earlier row changes", syncText(t, strings.Replace(strings.TrimSpace(extract(780)), ",1234", ",", 1), target, options), "")
		})
	}
}

func TestCutExtractShowsInATargetThatRemembersNothing(t *testing.T) {
	target := filepath.Join(t.TempDir(), "mirror.csv")
	if err := os.WriteFile(target, []byte(extract(100)), 0o600); err != nil {
		t.Fatal(err)
	}
	wantOutcome(t, "cut in a cell", syncText(t, extract(95)+"95,1234", target, rowdrift.SyncOptions{}), "--whole")
	wantOutcome(t, "cut in the last row", syncText(t, extract(99)+"99,1234", target, rowdrift.SyncOptions{}), "--whole")
	wantOutcome(t, "no last line end", syncText(t, extract(95)+"95,7", target, rowdrift.SyncOptions{}), "")
}

func TestCutChangesAreRefused(t *testing.T) {
	for name, changes := range map[string]string{
		"change file": "_op,id,n\nU,1,12",
		"feed":        "__$start_lsn,__$operation,id,n\n0x01,4,1,12",
	} {
		target := filepath.Join(t.TempDir(), "w.db#t")
		wantOutcome(t, "the first load", syncText(t, extract(3), target, rowdrift.SyncOptions{}), "")
		for _, whole := range []bool{false, true} {
			_, err := rowdrift.Apply(t.Context(), rowdrift.Reader("in.csv", strings.NewReader(changes)), target, rowdrift.ApplyOptions{Whole: whole})
			wantOutcome(t, name, err, map[bool]string{false: "--whole"}[whole])
		}
		wantOutcome(t, "a cut extract after that", syncText(t, "id,n\n0,1", target, rowdrift.SyncOptions{}), "--whole")
	}
}
