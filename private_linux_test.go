package rowdrift_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/internal/format/formattest"
)

const canary = "CANARY"

// spillWatcher holds on to each temporary file of a directory, which is unlinked at once and so only shows among the process's open files.
type spillWatcher struct {
	dir   string
	mutex sync.Mutex
	files map[string]*os.File
}

func (w *spillWatcher) look() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	descriptors, _ := filepath.Glob("/proc/self/fd/*")
	for _, descriptor := range descriptors {
		name, _ := os.Readlink(descriptor)
		if !strings.HasPrefix(name, w.dir) || w.files[name] != nil {
			continue
		}
		file, err := os.Open(descriptor)
		if err != nil {
			continue
		}
		// The descriptor may have been reused meanwhile.
		if opened, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", file.Fd())); opened != name {
			_ = file.Close()
			continue
		}
		w.files[name] = file
	}
}

// spilledBy returns all that run writes to temporary files. It looks for them every millisecond, and whenever run reads its input.
func spilledBy(t *testing.T, input []byte, run func(input io.Reader, resources rowdrift.Resources)) []byte {
	w := &spillWatcher{dir: t.TempDir(), files: map[string]*os.File{}}
	done := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(time.Millisecond):
				w.look()
			}
		}
	})
	func() {
		defer close(done)
		run(watchedReader{bytes.NewReader(input), w}, rowdrift.Resources{Memory: 16 << 20, TempDir: w.dir})
	}()
	watching.Wait()
	var spilled bytes.Buffer
	for _, file := range w.files {
		_, _ = spilled.ReadFrom(file)
		_ = file.Close()
	}
	return spilled.Bytes()
}

type watchedReader struct {
	io.Reader
	watcher *spillWatcher
}

func (r watchedReader) Read(p []byte) (int, error) {
	r.watcher.look()
	return r.Reader.Read(p)
}

const canaryRows = 3000

// eachCanary formats a line for each row, from its id, its private value and a public one. Values are long, so that few rows spill.
func eachCanary(format string) string {
	var text strings.Builder
	for id := range canaryRows {
		fmt.Fprintf(&text, format, id, fmt.Sprint(canary, id, strings.Repeat("x", 100)), strings.Repeat("public", 100))
	}
	return text.String()
}

func canaryWorkbook(t *testing.T) []byte {
	header := ""
	for _, name := range []string{"id", "a", "b", "c", "note"} {
		header += `<c t="inlineStr"><is><t>` + name + "</t></is></c>"
	}
	shared := `<c t="s"><v>%[1]d</v></c>`
	rows := eachCanary(`<row><c><v>%[1]d</v></c>` + shared + shared + `<c t="str"><v>%[2]s</v></c><c t="str"><v>%[3]s</v></c></row>`)
	return formattest.Workbook{
		Strings: eachCanary("<si><t>%[2]s</t></si>"),
		Sheets:  []formattest.Sheet{{Attributes: `name="people"`, Rows: "<row>" + header + "</row>" + rows}},
	}.Bytes(t)
}

func TestPrivateValuesReachNoTemporaryFile(t *testing.T) {
	t.Setenv("ROWDRIFT_MASK_KEY", "secret")
	const object = `{"id":%[1]d,"a":"%[2]s","b":"%[2]s","c":"%[2]s","note":"%[3]s"}`
	const changeTable = "__$start_lsn,__$seqval,__$operation,id,a,b,c,note\n"
	half := func(lsn, op int) string {
		return eachCanary(fmt.Sprintf("0x0%d,0x%%08[1]d,%d,", lsn, op) + "%[1]d,%[2]s,%[2]s,%[2]s,%[3]s\n")
	}
	for _, c := range []struct {
		name    string
		isApply bool
		input   string
	}{
		{"rows.csv", false, "id,a,b,c,note\n" + eachCanary("%[1]d,%[2]s,%[2]s,%[2]s,%[3]s\n")},
		{"rows.jsonl", false, eachCanary(object + "\n")},
		{"rows.xlsx", false, string(canaryWorkbook(t))},
		{"changes.jsonl", true, eachCanary(`{"op":"I","key":{"id":%[1]d},"after":` + object + "}\n")},
		{"debezium.jsonl", true, eachCanary(`{"op":"c","before":null,"after":` + object + `,"source":{"lsn":1%[1]d}}` + "\n")},
		{"halves apart.csv", true, changeTable + half(1, 2) + half(2, 3) + half(2, 4)},
	} {
		t.Run(c.name, func(t *testing.T) {
			if testing.Short() && c.name != "rows.csv" {
				t.Skip("-short takes one format")
			}
			load := func(options rowdrift.DiffOptions) (spilled, target []byte) {
				path := filepath.Join(t.TempDir(), "target.db")
				spilled = spilledBy(t, []byte(c.input), func(input io.Reader, resources rowdrift.Resources) {
					options.Key = []string{"id"}
					options.Resources = resources
					var result rowdrift.Result
					var err error
					if c.isApply {
						result, err = rowdrift.Apply(t.Context(), rowdrift.Reader(c.name, input), path+"#t", rowdrift.ApplyOptions{Diff: options})
					} else {
						result, err = rowdrift.Sync(t.Context(), rowdrift.Reader(c.name, input), path+"#t", rowdrift.SyncOptions{Diff: options})
					}
					if err != nil || result.Stats.Inserted != canaryRows {
						t.Fatalf("got %+v, %v", result.Stats, err)
					}
				})
				target, _ = os.ReadFile(path)
				return spilled, target
			}
			if spilled, target := load(rowdrift.DiffOptions{}); !bytes.Contains(spilled, []byte(canary)) || !bytes.Contains(target, []byte(canary)) {
				t.Fatal("the values are not found even where they are not private")
			}
			spilled, target := load(rowdrift.DiffOptions{Exclude: []string{"a"}, Mask: map[string]rowdrift.Mask{"b": rowdrift.MaskHash, "c": rowdrift.MaskNull}})
			if len(spilled) == 0 || bytes.Contains(spilled, []byte(canary)) {
				t.Errorf("found %d private values in %d bytes of temporary files", bytes.Count(spilled, []byte(canary)), len(spilled))
			}
			if bytes.Contains(target, []byte(canary)) || bytes.Count(target, []byte("public")) < canaryRows {
				t.Error("the target has private values, or lacks the others")
			}
		})
	}
}
