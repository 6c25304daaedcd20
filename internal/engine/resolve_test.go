package engine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift/internal/address"
)

// searchedCatalog counts how often all its tables are listed.
type searchedCatalog struct {
	Session
	tables   []address.TableName
	listings int
}

func (c *searchedCatalog) Abilities() Abilities { return Abilities{NameSearcher: c} }

func (c *searchedCatalog) Tables(context.Context, string) ([]address.TableName, error) {
	c.listings++
	return c.tables, nil
}

func (c *searchedCatalog) SearchTables(_ context.Context, name address.TableName) ([]address.TableName, error) {
	return slices.DeleteFunc(slices.Clone(c.tables), func(other address.TableName) bool { return !strings.EqualFold(other.Name, name.Name) }), nil
}

func TestAllTablesAreListedOnlyWhereASearchCannotTell(t *testing.T) {
	tables := []address.TableName{{Name: "Orders"}, {Name: "items"}, {Name: "ITEMS"}, {Name: "Größe"}}
	for _, test := range []struct {
		resolve     resolver
		table, want string
		listings    int
	}{
		{Resolve, "ITEMS", "ITEMS", 0},
		{Resolve, "orders", "Orders", 0},
		{Resolve, "GRÖße", "Größe", 1},
		{Resolve, "Items", "", 1},
		{Resolve, "ordres", "", 1},
		{search, "ordres", "", 0},
	} {
		catalog := &searchedCatalog{tables: tables}
		got, err := test.resolve(t.Context(), catalog, address.Database{Table: test.table})
		if got.Name != test.want || errors.Is(err, ErrNoTable) != (test.want == "") || catalog.listings != test.listings {
			t.Errorf("%s: got %q, %v after %d listings; want %q after %d", test.table, got.Name, err, catalog.listings, test.want, test.listings)
		}
	}
}
