package jobfile

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/display"
)

func (r *reader) readConnections(n *node) error {
	if n.kind != mapping && n.kind != nothing {
		return errorAt(n.line, "connections takes names and addresses, as in shop: postgres://host/db")
	}
	for i, key := range n.keys {
		if !isWord(key.text) {
			return errorAt(key.line, "a connection's name must be a word, as in shop: postgres://host/db")
		}
		if n.items[i].kind == mapping {
			return errorAt(key.line, "a connection is one address, and has no keys; write it as %s: postgres://user@host/db, or %[1]s: file.db", key.text)
		}
		location, err := r.text(n.items[i])
		if err != nil {
			return err
		}
		if _, _, err := address.ParseDatabase(location); err != nil {
			return errorAt(key.line, "%v", err)
		}
		if location == "" || address.Scheme(location) != "" && strings.Contains(location, "#") {
			return errorAt(key.line, "a connection is an address without a table; give the table in the job, as in %s#orders", key.text)
		}
		r.connections[key.text] = location
	}
	return nil
}

// readTable returns an address with its connection filled in.
func (r *reader) readTable(value *node, side string) (string, error) {
	const notOneTable = "%s takes one file or table, as in %[1]s: shop#orders, where shop is a connection"
	if value.kind != scalar {
		return "", errorAt(value.line, notOneTable, side)
	}
	location, err := r.text(value)
	if err != nil {
		return "", err
	}
	if location == "" {
		return "", errorAt(value.line, notOneTable, side)
	}
	name, _, _ := strings.Cut(location, "#")
	if connection, found := r.connections[name]; found {
		location = connection + location[len(name):]
	} else if err := r.checkNotMistyped(value, location); err != nil {
		return "", err
	}
	if _, _, err := address.ParseDatabase(location); err != nil {
		return "", errorAt(value.line, "%v", err)
	}
	return location, nil
}

// checkNotMistyped fails for a location that names no file, and looks like an attempt to name a connection.
func (r *reader) checkNotMistyped(value *node, location string) error {
	name, _, hasTable := strings.Cut(location, "#")
	if _, err := os.Stat(name); err == nil {
		return nil
	}
	if meant := r.intendedConnection(value.text); meant != "" {
		return errorAt(value.line, "a table of the connection %s is written %[1]s#TABLE; if this is a file, start it with ./", meant)
	}
	// A name that came from a variable must not be repeated.
	isLiteral := strings.HasPrefix(value.text, name)
	if hasTable && isLiteral && isWord(name) && !strings.Contains(name, ".") {
		return errorAt(value.line, "no connection is named %q; %s", name, display.Suggest(name, slices.Sorted(maps.Keys(r.connections))))
	}
	return nil
}

// intendedConnection returns the connection that a text such as @shop#orders or shop:orders is about, if any.
func (r *reader) intendedConnection(text string) string {
	bare := strings.TrimLeft(text, "@$")
	end := strings.IndexAny(bare, "#:")
	if end < 0 || address.Scheme(text) != "" {
		return ""
	}
	isDrive := strings.HasPrefix(bare[end:], `:\`) || strings.HasPrefix(bare[end:], ":/")
	_, found := r.connections[bare[:end]]
	if isDrive || !found {
		return ""
	}
	return bare[:end]
}
