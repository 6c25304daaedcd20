// Package rest asks an Iceberg REST catalog for a table's metadata, as open-api/rest-catalog-open-api.yaml of
// github.com/apache/iceberg defines it.
package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rowdrift/rowdrift/internal/wait"
)

// Table is what a catalog says of a table.
type Table struct {
	Metadata jsontext.Value `json:"metadata"`
	// These two may hold secrets.
	Config      map[string]string `json:"config"`
	Credentials []struct {
		Prefix string            `json:"prefix"`
		Config map[string]string `json:"config"`
	} `json:"storage-credentials"`
	Restrictions struct {
		Columns []jsontext.Value `json:"required-column-projections"`
		Rows    *jsontext.Value  `json:"required-row-filter"`
	} `json:"read-restrictions"`
}

// Load logs in with the secrets of the environment, if it has any, and fetches a table.
func Load(ctx context.Context, at Address, limit wait.Limit) (*Table, error) {
	c, err := connect(ctx, at, limit)
	if err != nil {
		return nil, err
	}
	defer c.http.CloseIdleConnections()
	settings, err := c.settings(ctx)
	if err != nil {
		return nil, err
	}
	separator := cmp.Or(settings["namespace-separator"], "%1F")
	var namespace []string
	for _, part := range at.namespace {
		namespace = append(namespace, url.PathEscape(part))
	}
	// The prefix and the separator come encoded.
	route := "namespaces/" + strings.Join(namespace, separator) + "/tables/" + url.PathEscape(at.table)
	if prefix := strings.Trim(settings["prefix"], "/"); prefix != "" {
		route = prefix + "/" + route
	}
	t := &Table{Config: settings}
	err = c.get(ctx, route, t)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, errors.New("the catalog has no such table; check the namespace and the name, their case, and the option warehouse or prefix")
	case err != nil:
		return nil, fmt.Errorf("cannot load the table: %w", err)
	}
	return t, t.check()
}

// settings returns the catalog's defaults, under the address's options, under its overrides.
func (c *client) settings(ctx context.Context) (map[string]string, error) {
	var reply struct {
		Defaults  map[string]string `json:"defaults"`
		Overrides map[string]string `json:"overrides"`
	}
	route := "config"
	if c.at.warehouse != "" {
		route += "?warehouse=" + url.QueryEscape(c.at.warehouse)
	}
	err := c.get(ctx, route, &reply)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("the server has no such catalog; check the option warehouse, and the path, which ends before /v1")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot get the catalog's settings: %w", err)
	}
	settings := map[string]string{}
	maps.Copy(settings, reply.Defaults)
	if c.at.prefix != "" {
		settings["prefix"] = c.at.prefix
	}
	maps.Copy(settings, reply.Overrides)
	return settings, nil
}

func (t *Table) check() error {
	const remedy = "which is not implemented; read the table through Trino"
	switch {
	case t.Metadata.Kind() != '{':
		return errors.New("the catalog's answer has no metadata; check that the address is that of an Iceberg REST catalog")
	case len(t.Restrictions.Columns) > 0 || t.Restrictions.Rows != nil:
		return errors.New("the catalog asks for read-restrictions, " + remedy)
	case strings.EqualFold(t.Config["scan-planning-mode"], "server"):
		return errors.New("the catalog asks for scan planning on the server, " + remedy)
	}
	return nil
}

// StorageSettings returns the settings for the file at a URL, with the credentials of the longest prefix that it has.
func (t *Table) StorageSettings(location string) map[string]string {
	var own map[string]string
	longest := -1
	for _, c := range t.Credentials {
		prefix := strings.NewReplacer("s3a://", "s3://", "s3n://", "s3://").Replace(c.Prefix)
		if strings.HasPrefix(location, prefix) && len(prefix) > longest {
			own = c.Config
			longest = len(prefix)
		}
	}
	settings := map[string]string{}
	maps.Copy(settings, t.Config)
	if own["s3.access-key-id"] != "" {
		// A token belongs to its key.
		delete(settings, "s3.session-token")
	}
	maps.Copy(settings, own)
	return settings
}
