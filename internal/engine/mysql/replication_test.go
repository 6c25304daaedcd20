package mysql

import (
	"testing"

	"github.com/rowdrift/rowdrift/internal/address"
)

func TestReplicationFiltersApplyInTheServersOrder(t *testing.T) {
	name := address.TableName{Schema: "shop", Name: "orders"}
	for _, c := range []struct {
		filters channel
		want    bool
	}{
		{channel{}, true},
		{channel{"replicate_do_db": "crm,SHOP"}, true},
		{channel{"replicate_do_db": "crm", "replicate_do_table": "shop.orders"}, false},
		{channel{"replicate_ignore_db": "shop"}, false},
		{channel{"replicate_do_table": "shop.items"}, false},
		{channel{"replicate_do_table": "shop.orders", "replicate_wild_ignore_table": "shop.%"}, true},
		{channel{"replicate_ignore_table": "shop.orders", "replicate_wild_do_table": "shop.%"}, false},
		{channel{"replicate_wild_do_table": "sh_p.ord%"}, true},
		{channel{"replicate_wild_do_table": `sh\_p.%`}, false},
	} {
		if got := c.filters.replicates(name); got != c.want {
			t.Errorf("%v: got %t", c.filters, got)
		}
	}
}
