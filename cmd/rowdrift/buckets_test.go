package main

import (
	"context"
	"errors"
	"os"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rowdrift/rowdrift/internal/storage/storagetest"
)

// bucketCommands gives scripts an object store, which starts when the first asks for it.
//
//	bucket SERVER       sets its variables, and $BUCKET to the URL of an empty folder there
//	upload PATH NAME    copies a file or a folder to $BUCKET/NAME
//	download NAME PATH  copies a file from there
func bucketCommands(t *testing.T, commands map[string]func(*testscript.TestScript, bool, []string)) {
	servers := map[string]func() (*storagetest.Server, error){}
	starts := map[string]func() (*storagetest.Server, error){"seaweedfs": storagetest.StartSeaweedFS, "rclone": storagetest.StartRclone, "azurite": storagetest.StartAzurite}
	for name, start := range starts {
		servers[name] = sync.OnceValues(func() (*storagetest.Server, error) {
			server, err := start()
			if err == nil {
				t.Cleanup(server.Stop)
			}
			return server, err
		})
	}
	current := func(ts *testscript.TestScript) *storagetest.Server {
		skip := ts.Value(skipKey{}).(func(...any))
		if testing.Short() {
			skip("-short leaves out the scripts that need an object store")
		}
		server, err := servers[ts.Getenv("BUCKET_SERVER")]()
		if errors.Is(err, storagetest.ErrNotInstalled) && os.Getenv("CI") != "true" {
			skip(err)
		}
		ts.Check(err)
		return server
	}
	commands["bucket"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Setenv("BUCKET_SERVER", args[0])
		server := current(ts)
		for _, setting := range server.Env {
			name, value, _ := strings.Cut(setting, "=")
			ts.Setenv(name, value)
		}
		ts.Setenv("BUCKET", server.URL(ts.Name()))
	}
	commands["upload"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(current(ts).Upload(context.Background(), ts.MkAbs(args[0]), path.Join(ts.Name(), args[1])))
	}
	commands["download"] = func(ts *testscript.TestScript, _ bool, args []string) {
		content, err := current(ts).Get(context.Background(), path.Join(ts.Name(), args[0]))
		ts.Check(err)
		ts.Check(os.WriteFile(ts.MkAbs(args[1]), content, 0o600))
	}
}

// skipKey is that of a script's function to skip itself.
type skipKey struct{}
