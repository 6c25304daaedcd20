package envelope

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/value"
)

// The names in source.connector.
const (
	postgres  = "postgresql"
	mySQL     = "mysql"
	mariaDB   = "mariadb"
	sqlServer = "sqlserver"
	oracle    = "oracle"
	db2       = "db2"
	informix  = "informix"
	spanner   = "spanner"
	// rowdrift is named by the output of --format debezium.
	rowdrift = "rowdrift"
)

// positionFields has those of each connector's source, the commit's first.
var positionFields = [][]string{
	{"position"}, {"sequence"}, {"lsn"}, {"file", "pos", "row"}, {"commit_lsn", "change_lsn", "event_serial_no"}, {"commit_scn", "scn"}, {"scn"},
}

// logConnectors have positions that count along one log. Those of others may count within a
// transaction or a shard. A record that names no connector is known by its fields.
var logConnectors = []string{"", postgres, mySQL, mariaDB, sqlServer, oracle, db2, informix, rowdrift}

// readOrigin takes a change's position and time from its source.
func (d *decoder) readOrigin(c *entry, envelope object) {
	// The snapshots of old connectors have the op c.
	snapshot := string(d.scalar(d.origin.get("snapshot")))
	c.isSnapshot = c.op == change.Snapshot && d.hasOp || snapshot != "" && snapshot != "false"
	c.at = timeIn(d.origin)
	c.isClock = c.at.IsZero() || c.isSnapshot
	if c.at.IsZero() {
		c.at = timeIn(envelope)
	}
	field := d.readPosition(c)
	// An incremental snapshot reads outside the log, and repeats some position of it.
	if field != "" && snapshot != "incremental" && slices.Contains(logConnectors, d.connector) {
		d.findLog(c, field)
	}

	c.legacyAt = c.at
	c.legacyPosition = append(c.legacyPosition, c.position...)
	// For Oracle, ts_ms is when the row was changed.
	if millis, _ := integer(d.origin.get("commit_ts_ms")); millis != 0 {
		c.at = time.UnixMilli(millis)
		d.properties.HasLegacy = true
	}
	// Spanner has no log: its commit times order the transactions, within which its sequence counts.
	if d.connector == spanner && !c.at.IsZero() {
		c.position = append(strconv.AppendInt(c.position[:0], c.at.UnixMicro(), 10), ':')
		c.position = append(c.position, d.scalar(d.origin.get("sequence"))...)
		d.properties.HasLegacy = true
	}
}

// readPosition returns the first field of the position, or "" if the record has none.
func (d *decoder) readPosition(c *entry) string {
	for _, names := range positionFields {
		if len(d.scalar(d.origin.get(names[0]))) == 0 {
			continue
		}
		c.position = c.position[:0]
		for _, name := range names {
			text := d.scalar(d.origin.get(name))
			if name == "sequence" {
				d.readSequence(c, text)
			} else {
				c.position = append(c.position, text...)
				c.position = append(c.position, ':')
			}
		}
		c.position = bytes.TrimRight(c.position, ":")
		d.hasPositions = true
		return names[0]
	}
	return ""
}

// readSequence takes PostgreSQL's array of the last commit's LSN and the change's own. A snapshot and
// the transaction after it have no last commit, though older records may well have come before them.
func (d *decoder) readSequence(c *entry, text []byte) {
	const around = `["] nul`
	commit, changeLSN, _ := bytes.Cut(text, []byte(","))
	commit = bytes.Trim(commit, around)
	changeLSN = bytes.Trim(changeLSN, around)
	lsn, isKnown := integer(changeLSN)
	switch {
	case len(commit) > 0 || !isKnown:
		c.position = append(c.position, commit...)
	case c.op == change.Snapshot:
		d.snapshot = lsn
		c.position = append(c.position, changeLSN...)
		return
	default:
		// The transaction may have begun before the snapshot, which does not have its changes.
		c.position = strconv.AppendInt(c.position, max(lsn, d.snapshot), 10)
	}
	c.position = append(append(c.position, ':'), changeLSN...)
}

// findLog says which log a position counts in, and how much of it does.
func (d *decoder) findLog(c *entry, field string) {
	d.name = append(d.name[:0], field...)
	c.ordered = len(c.position)
	switch field {
	case "sequence":
		// Anything but PostgreSQL's two numbers is the sequence of another connector.
		commit, changeLSN, _ := bytes.Cut(c.position, []byte(":"))
		_, isNumber := integer(commit)
		if !isNumber || bytes.Contains(changeLSN, []byte(":")) || !bytes.HasPrefix(d.origin.get(field), []byte(`"[`)) {
			return
		}
	case "lsn":
		if !value.IsDigits(c.position) {
			return
		}
	case "commit_scn":
		d.name = append(d.name[:0], "scn"...)
	case "file":
		// Each server has a binlog of its own.
		d.name = append(d.name, bytes.TrimRight(d.scalar(d.origin.get(field)), "0123456789")...)
		server, _ := integer(d.origin.get("server_id"))
		d.firstServer = cmp.Or(d.firstServer, server)
		// A snapshot has 0 there.
		if server != 0 && server != d.firstServer {
			d.name = strconv.AppendInt(d.name, server, 10)
		}
		// The events of a compressed transaction share one pos, and each counts its rows from 0.
		if !isTombstone(d.origin.get("row")) {
			c.ordered = max(bytes.LastIndexByte(c.position, ':'), 0)
		}
	}
	c.log = d.logNamed(d.name)
}

// logNamed numbers the logs from 1.
func (d *decoder) logNamed(name []byte) uint32 {
	number, known := d.logs[string(name)]
	if !known {
		number = uint32(len(d.logs) + 1)
		d.logs[string(name)] = number
	}
	return number
}

func timeIn(fields object) time.Time {
	if micros, _ := integer(fields.get("ts_us")); micros != 0 {
		return time.UnixMicro(micros)
	}
	if millis, _ := integer(fields.get("ts_ms")); millis != 0 {
		return time.UnixMilli(millis)
	}
	return time.Time{}
}

// integer returns 0 for text that is none.
func integer(text []byte) (int64, bool) {
	if len(text) == 0 {
		return 0, false
	}
	number, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return 0, false
	}
	return number, true
}
