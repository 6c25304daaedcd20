package envelope

import (
	"bytes"
	"context"
	"io"

	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/format/json"
	"github.com/rowdrift/rowdrift/internal/format/textfile"
	"github.com/rowdrift/rowdrift/internal/pipeline"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// cutRecord splits off the first record. It goes by lines and does not parse, so that a malformed
// record does not swallow the records after it. A record is one line, plus the lines that continue
// its fields. If the first line is a lone "{", as in pretty-printed JSON, the record runs up to the
// next line that starts with "{" or is a tombstone.
func cutRecord(data []byte) (first, rest []byte) {
	end := bytes.IndexByte(data, '\n')
	if end >= 0 && string(bytes.TrimRight(data[:end], " \r")) == "{" {
		end = endOfIndented(data)
	}
	for end >= 0 && continues(data[:end], data[end+1:]) {
		next := bytes.IndexByte(data[end+1:], '\n')
		end += 1 + next
		if next < 0 {
			end = -1
		}
	}
	if end < 0 {
		return data, nil
	}
	return data[:end+1], data[end+1:]
}

// endOfIndented finds the line end before the next line that opens an object, or is a tombstone. It returns -1 without one.
func endOfIndented(data []byte) int {
	end := -1
	for line := range bytes.Lines(data) {
		if end >= 0 && (line[0] == '{' || line[0]|0x20 == 'n' && isTombstone(bytes.TrimSpace(line))) {
			return end
		}
		end += len(line)
	}
	return -1
}

// continues reports whether the line break between start and rest lies between two fields, or before a closing brace.
func continues(start, rest []byte) bool {
	start = bytes.TrimRight(start, " \t\r")
	rest = bytes.TrimLeft(rest, " \t")
	return len(start) > 0 && len(rest) > 0 && (rest[0] == '}' || rest[0] == '"' && (start[len(start)-1] == ',' || start[len(start)-1] == '{'))
}

// InFile returns the records of a file.
func InFile(info source.Info, file *textfile.File, limits spill.Limits) Records {
	return func(ctx context.Context, visit func([]byte, int64) error) error {
		block := source.Block{LowMemory: true}
		line := int64(1)
		var visited error
		err := pipeline.Guard(func() error {
			for visited == nil {
				if err := file.Next(ctx, &block, limits.BlockSize, func(data []byte, _ bool) int { return bytes.LastIndex(data, []byte("\n{")) + 1 }); err != nil {
					return err
				}
				if block.Finish != nil {
					if offset, err := block.Finish(&block); err != nil {
						line += int64(offset)
						return err
					}
				}
				for rest := block.Data; len(rest) > 0 && visited == nil; {
					var next []byte
					next, rest = cutRecord(rest)
					visited = visit(bytes.TrimSpace(next), line)
					line += int64(bytes.Count(next, []byte("\n")))
				}
			}
			return nil
		})
		if changed := file.Verify(); changed != nil {
			return info.ErrorAt(0, changed)
		}
		if err != nil && err != io.EOF { //nolint:errorlint // only a bare io.EOF is the end
			return info.ErrorAt(line, err)
		}
		return visited
	}
}

// InTable returns the cells of a table's first column.
func InTable(rows source.Table, limits spill.Limits) Records {
	return func(ctx context.Context, visit func([]byte, int64) error) error {
		return source.EachRow(ctx, rows, limits.Workers, limits.BlockSize, func(row *record.Record, line int64) error {
			text, _ := row.Cell(0)
			if rows.Info().Columns[0].Mixed {
				_, text = source.CutMixed(text)
			}
			return visit(bytes.TrimSpace(text), line)
		})
	}
}

// Recognise returns the format of the feed that starts with head, or "". The last record may be cut short.
func Recognise(head []byte) string {
	// A wrong encoding is reported when the feed is read, and must not hide its format.
	head = bytes.ToValidUTF8(head, []byte("?"))
	var walker json.Walker
	// An array of records is recognised only to say what is wrong with it.
	if elements, isArray := bytes.CutPrefix(bytes.TrimSpace(head), []byte("[")); isArray {
		members, _ := walker.Members(nil, bytes.TrimSpace(elements))
		if members := object(members); members.get("before") == nil && members.get("after") == nil {
			return ""
		}
		return formatOf(members)
	}
	// A malformed record may not show its format, so the next few are tried too.
	const maxMalformed = 3
	for malformed := 0; len(head) > 0 && malformed <= maxMalformed; {
		var first []byte
		first, head = cutRecord(head)
		first = bytes.TrimSpace(first)
		if isTombstone(first) {
			continue
		}
		members, err := walker.Members(nil, first)
		if format := formatOf(members); format != "" || err == nil || first[0] != '{' {
			return format
		}
		// Debezium starts a record with "before", whereas a change file starts with "op".
		if len(members) > 0 && string(members[0].Name) == "before" {
			return feed.Debezium
		}
		malformed++
	}
	return ""
}

// isTombstone reports whether a record is empty or null. kcat -Z prints NULL in capitals.
func isTombstone(record []byte) bool {
	return len(record) == 0 || string(record) == "null" || string(record) == "NULL"
}

func formatOf(members object) string {
	op := members.get("op")
	switch {
	case isFlat(members), isHousekeeping(members):
		return feed.Debezium
	case members.get("op_type") != nil && (members.get("before") != nil || members.get("after") != nil || members.get("op_ts") != nil):
		return feed.GoldenGate
	// A change file of rowdrift's own has the same fields, with capitals for its operations.
	case len(op) == len(`"c"`) && op[1] >= 'a', op == nil && members.get("source") != nil && members.get("after") != nil,
		members.get("payload") != nil, bytes.HasPrefix(members.get("schema"), []byte("{")):
		return feed.Debezium
	}
	return ""
}

// object is the members of a JSON object.
type object []json.Member

// get returns a member's value, or nil.
func (o object) get(name string) []byte {
	for _, member := range o {
		if string(member.Name) == name {
			return member.Value
		}
	}
	return nil
}

// HasOnlyTombstones reports whether text has at least one tombstone, and nothing else.
func HasOnlyTombstones(text []byte) bool {
	for line := range bytes.Lines(text) {
		if !isTombstone(bytes.TrimSpace(line)) {
			return false
		}
	}
	return len(bytes.TrimSpace(text)) > 0
}
