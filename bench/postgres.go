package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/rowdrift/rowdrift/internal/enginetest"
)

// postgres is a throw-away server, with default settings but for fsync.
type postgres struct {
	*enginetest.Server
	psqlPath string
}

func startPostgres(settings ...string) (*postgres, error) {
	initdb, err := enginetest.Program("initdb")
	if err != nil {
		return nil, err
	}
	server, err := enginetest.StartPostgres(settings...)
	return &postgres{server, filepath.Join(filepath.Dir(initdb), "psql")}, err
}

func (p *postgres) psql(statements ...string) command {
	c := command{p.psqlPath, "-XqAt", "-v", "ON_ERROR_STOP=1", p.URL("postgres")}
	for _, statement := range statements {
		c = append(c, "-c", statement)
	}
	return c
}

func (p *postgres) address(table string) string { return p.URL("postgres") + "#" + table }

// eachColumn joins a piece of SQL for each text column, whose name is its argument.
func eachColumn(format, separator string) string {
	var pieces []string
	for i := range textColumns {
		pieces = append(pieces, fmt.Sprintf(format, columnName(i)))
	}
	return strings.Join(pieces, separator)
}

func createTable(name, text string) string {
	return "CREATE TABLE " + name + " (id integer PRIMARY KEY, " + eachColumn("%s "+text, ", ") + ")"
}

// load makes a table of each variant, under its name.
func (b *bench) load(p *postgres, variants ...variant) error {
	for _, v := range variants {
		path, err := b.file(v)
		if err == nil {
			err = b.run(p.psql(createTable(v.name, "text"), copyIn(v.name, path), "VACUUM (FREEZE, ANALYZE) "+v.name, "CHECKPOINT"), nil, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func copyOut(query string) string { return "COPY (" + query + ") TO STDOUT CSV" }

// atOnce runs the commands side by side.
func (b *bench) atOnce(commands ...command) func() error {
	return func() error {
		var all errgroup.Group
		for _, c := range commands {
			all.Go(b.job(c))
		}
		return all.Wait()
	}
}

func (b *bench) pair(name string) pair {
	for _, p := range pairs(b.rows) {
		if p.name == name {
			return p
		}
	}
	panic("no case is named " + name)
}

func (b *bench) postgresSuite() error {
	first, err := startPostgres()
	if err != nil {
		return err
	}
	defer first.Stop()
	second, err := startPostgres()
	if err != nil {
		return err
	}
	defer second.Stop()
	daily := b.pair("daily")
	set1 := b.pair("set1")
	hundred := pair{"hundred", daily.older, variant{name: "hundred", rows: b.rows, updated: 100}}
	if err := errors.Join(b.load(first, daily.older, daily.newer), b.load(second, hundred.newer, set1.newer)); err != nil {
		return err
	}
	checksum := func(table string) string {
		return "SELECT count(*), sum(('x' || left(md5(t::text), 15))::bit(60)::bigint) FROM " + table + " t"
	}
	printHeading(fmt.Sprintf("PostgreSQL tables of %d rows, median of %d runs", b.rows, b.runs),
		"Job", "rowdrift", "Baseline", "Its time", "Ratio", "Peak memory", "Bytes moved, of one table's")
	for _, job := range []struct {
		title, baselineTitle string
		pair                 pair
		newer                *postgres
		baseline             func() error
	}{
		{"One server, daily", "A FULL JOIN in psql", daily, first, b.job(first.psql(copyOut(fullJoin("base", "daily"))))},
		{"Two servers, 100 rows differ", "One MD5 count-and-sum query on both at once", hundred, second,
			b.atOnce(first.psql(checksum("base")), second.psql(checksum("hundred")))},
		{"Two servers, set1", "COPY TO STDOUT of both at once", set1, second, b.atOnce(first.psql("COPY base TO STDOUT"), second.psql("COPY set1 TO STDOUT"))},
	} {
		if !b.wants(job.pair.name) {
			continue
		}
		ours := b.diff(first.address("base"), job.newer.address(job.pair.newer.name))
		moved, movedErr := b.bytesMoved(job.pair, first, job.newer)
		peak, peakErr := b.peakAnonymous(ours, nil)
		times, err := b.medians(b.job(ours), job.baseline)
		if err := errors.Join(movedErr, peakErr, err); err != nil {
			return err
		}
		printRow(job.title, seconds(times[0]), job.baselineTitle, seconds(times[1]), fmt.Sprintf("%.2f", times[0].Seconds()/times[1].Seconds()), megabytes(peak), moved)
	}
	if b.wants("copy") {
		if err := b.firstCopy(first, second); err != nil {
			return err
		}
	}
	set2 := b.pair("set2")
	for _, changed := range []pair{set1, set2} {
		if !b.wants(changed.name) {
			continue
		}
		if err := b.load(first, changed.newer); err != nil {
			return err
		}
	}
	return b.autoStrategy(first, daily, set1, set2)
}

// bytesMoved checks the changes, and counts the traffic of both connections in both directions.
func (b *bench) bytesMoved(p pair, older, newer *postgres) (string, error) {
	proxies := map[*postgres]*enginetest.Proxy{}
	for _, server := range []*postgres{older, newer} {
		if proxies[server] == nil {
			proxy, err := server.Proxy()
			if err != nil {
				return "", err
			}
			defer proxy.Close()
			proxies[server] = proxy
		}
	}
	err := b.checkOps(b.diff(proxies[older].Server.URL("postgres")+"#"+p.older.name, proxies[newer].Server.URL("postgres")+"#"+p.newer.name), p.want())
	var moved int64
	for _, proxy := range proxies {
		moved += proxy.Bytes.Load()
	}
	path, _ := b.file(p.older)
	info, statErr := os.Stat(path)
	if err := errors.Join(err, statErr); err != nil {
		return "", err
	}
	return fmt.Sprintf("%.2f%%", 100*float64(moved)/float64(info.Size())), nil
}
