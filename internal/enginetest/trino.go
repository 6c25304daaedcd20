//go:build unix

package enginetest

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	_ "github.com/trinodb/trino-go-client/trino" // for DB
)

// TrinoVariable names a running cluster to use, as trino://user@host:port. It needs the catalogs that StartTrino makes.
const TrinoVariable = "ROWDRIFT_TEST_TRINO_URL"

// TrinoReader is a user who may only read, and not the tables named hidden.
const TrinoReader = "reader"

const trinoRules = `{"catalogs": [{"allow": "all"}], "schemas": [{"user": "admin", "owner": true}], "tables": [
	{"user": "admin", "privileges": ["SELECT", "INSERT", "DELETE", "UPDATE", "OWNERSHIP", "GRANT_SELECT"]},
	{"table": "hidden", "privileges": ["INSERT"]}, {"privileges": ["SELECT"]}]}`

// Cluster is Trino on two nodes, with the catalogs iceberg, memory and tpch.
type Cluster struct {
	location url.URL
	dir      string
	// nodes is empty for a cluster that was running already. The coordinator comes first.
	nodes []*Server
}

// StartTrino starts a cluster, unless TrinoVariable names one. Any options are for Java.
func StartTrino(options ...string) (c *Cluster, err error) {
	if running := os.Getenv(TrinoVariable); running != "" {
		location, err := url.Parse(running)
		if err != nil {
			return nil, fmt.Errorf("%s is not a URL", TrinoVariable)
		}
		return &Cluster{location: *location}, nil
	}
	launcher, err := Program("trino-server")
	if err != nil {
		return nil, err
	}
	// The launcher is in the bin folder of conda's prefix, or of the server below that.
	prefix, _, _ := strings.Cut(filepath.Dir(filepath.Dir(launcher)), "/opt/trino-server")
	c = &Cluster{}
	if c.dir, err = os.MkdirTemp("", "rowdrift-trino"); err != nil {
		return nil, err
	}
	if err = c.start(prefix, options); err != nil {
		c.Stop()
		return nil, fmt.Errorf("starting Trino: %w", err)
	}
	return c, nil
}

func (c *Cluster) start(prefix string, options []string) (err error) {
	home := filepath.Join(prefix, "opt", "trino-server")
	plugins := filepath.Join(c.dir, "plugins")
	err = errors.Join(os.Mkdir(plugins, 0o700), os.Mkdir(filepath.Join(c.dir, "warehouse"), 0o700))
	// Loading all of them is slow.
	for _, plugin := range []string{"iceberg", "memory", "tpch"} {
		err = cmp.Or(err, os.Symlink(filepath.Join(home, "plugin", plugin), filepath.Join(plugins, plugin)))
	}
	java := append([]string{
		"-Xmx2G", "-Djdk.attach.allowAttachSelf=true", "-Dfile.encoding=UTF-8", "-Duser.timezone=UTC",
		// Each query is compiled to classes of its own. With less room for them, queries start to fail after some hundreds.
		"-XX:ReservedCodeCacheSize=512M",
		// Without these it would call outside.
		"-Dcom.amazonaws.sdk.disableEc2Metadata=true", "-Daws.disableEc2Metadata=true",
	}, options...)
	java = append(java, "-Dconfig=etc/config.properties", "-cp", filepath.Join(home, "lib", "*"), "io.trino.server.TrinoServer")
	for i := 0; i < 2 && err == nil; i++ {
		node := &Server{dir: filepath.Join(c.dir, fmt.Sprint("n", i)), stopWith: syscall.SIGKILL}
		c.nodes = append(c.nodes, node)
		if node.Port, err = freePort(); err == nil {
			err = cmp.Or(c.configure(node), launch(node, exec.Command(filepath.Join(prefix, "bin", "java"), java...)))
		}
	}
	if err != nil {
		return err
	}
	c.location = url.URL{Scheme: "trino", User: url.User("admin"), Host: "127.0.0.1:" + strconv.Itoa(c.nodes[0].Port)}
	if err := cmp.Or(awaitNode(c.nodes[0]), awaitNode(c.nodes[1])); err != nil {
		return err
	}
	return c.awaitWorkers()
}

// awaitWorkers lasts until the coordinator has heard of both nodes.
func (c *Cluster) awaitWorkers() (err error) {
	db := c.DB("system", "runtime")
	defer db.Close() //nolint:errcheck // it only reads
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		var active int
		err = db.QueryRowContext(context.Background(), "SELECT COUNT(*) FROM nodes WHERE state = 'active'").Scan(&active)
		if active == len(c.nodes) {
			return nil
		}
	}
	return cmp.Or(err, errors.New("the second node did not join"))
}

func (c *Cluster) configure(node *Server) error {
	settings := fmt.Sprintf("node.environment=test\nnode.id=%s\nnode.bind-ip=127.0.0.1\nnode.internal-address=127.0.0.1\n"+
		"http-server.http.port=%d\ndiscovery.uri=http://127.0.0.1:%d\nplugin.dir=%s\ntracing.enabled=false\nhttp-server.log.enabled=false\n",
		filepath.Base(node.dir), node.Port, c.nodes[0].Port, filepath.Join(c.dir, "plugins"))
	files := map[string]string{
		"config.properties":         settings + "coordinator=false\n",
		"catalog/memory.properties": "connector.name=memory\n",
		"catalog/tpch.properties":   "connector.name=tpch\n",
		"catalog/iceberg.properties": "connector.name=iceberg\niceberg.catalog.type=TESTING_FILE_METASTORE\n" +
			"hive.metastore.catalog.dir=file://" + filepath.Join(c.dir, "warehouse") + "\n",
	}
	if node == c.nodes[0] {
		maps.Copy(files, map[string]string{
			"config.properties": settings + "coordinator=true\nnode-scheduler.include-coordinator=true\nweb-ui.enabled=false\n" +
				// A node that is slow to answer on a busy machine must not count as lost.
				"query.remote-task.max-error-duration=15s\nfailure-detector.enabled=false\n",
			"access-control.properties": "access-control.name=file\nsecurity.config-file=etc/rules.json\n",
			"rules.json":                trinoRules,
		})
	}
	err := os.MkdirAll(filepath.Join(node.dir, "etc", "catalog"), 0o700)
	for name, content := range files {
		err = cmp.Or(err, os.WriteFile(filepath.Join(node.dir, "etc", name), []byte(content), 0o600))
	}
	return err
}

func launch(node *Server, cmd *exec.Cmd) error {
	log, err := os.Create(filepath.Join(node.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close() //nolint:errcheck // the child writes it
	cmd.Dir = node.dir
	cmd.Stdout = log
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return err
	}
	node.process = cmd
	node.ended = make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(node.ended)
	}()
	return nil
}

func awaitNode(node *Server) error {
	for deadline := time.After(6 * time.Minute); ; {
		log, _ := os.ReadFile(filepath.Join(node.dir, "log"))
		if strings.Contains(string(log), "SERVER STARTED") {
			return nil
		}
		select {
		case <-time.After(200 * time.Millisecond):
			continue
		case <-node.ended:
		case <-deadline:
		}
		return fmt.Errorf("a node did not start:\n%s", log[max(len(log)-4000, 0):])
	}
}

// Borrowed reports whether the cluster was running already, so that its nodes must be left alone.
func (c *Cluster) Borrowed() bool { return len(c.nodes) == 0 }

// LoseWorker kills the second node.
func (c *Cluster) LoseWorker() { c.nodes[1].Stop() }

// Stop ends the nodes that StartTrino started, and removes their data.
func (c *Cluster) Stop() {
	for _, node := range c.nodes {
		node.Stop()
	}
	if c.dir != "" {
		_ = os.RemoveAll(c.dir)
	}
}

// URL is the address of a catalog, for rowdrift.
func (c *Cluster) URL(catalog string) string { return c.location.String() + "/" + catalog }

// DB connects as the administrator.
func (c *Cluster) DB(catalog, schema string) *sql.DB {
	location := c.location
	location.Scheme = "http"
	location.RawQuery = url.Values{"catalog": {catalog}, "schema": {schema}, "timezone": {"UTC"}}.Encode()
	db, _ := sql.Open("trino", location.String()) // the driver is registered
	return db
}
