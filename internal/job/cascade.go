package job

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rowdrift/rowdrift/internal/address"
)

// checkCascades fails for a table whose deletes could reach a chosen table by way of one that is left out.
//
// The references of the table between them are stale, so the cascade could take rows that the source still has.
// Say that orders is left out, and the source gives an order to another customer and then deletes the first.
// The target would delete that customer, the order, and the order's items.
func (r *schemaRun) checkCascades(p pair, spec Spec) error {
	keepsRows := spec.Target.SCD == 2 || spec.Target.Deletes == "ignore" || spec.Target.Deletes == "flag"
	if keepsRows || len(r.leftOut) == 0 {
		return nil
	}
	through, reached := r.cascadeThroughLeftOut(p.to)
	if through == "" {
		return nil
	}
	return fmt.Errorf("deletes from %s would cascade through %s, which is left out, to rows of %s that the source may still have; "+
		"choose %[2]s too, leave %[3]s out, or pass --deletes ignore", p.name(), through, reached)
}

// cascadeThroughLeftOut returns the first such way from a target, or two empty names.
func (r *schemaRun) cascadeThroughLeftOut(start address.TableName) (through, reached string) {
	// firstLeftOut has, for each table that loses rows, the first table on the way to it that is left out.
	firstLeftOut := map[address.TableName]string{start: ""}
	for queue := []address.TableName{start}; len(queue) > 0; queue = queue[1:] {
		for _, key := range r.to.Keys {
			if key.Parent != queue[0] || !key.Cascades {
				continue
			}
			through := firstLeftOut[key.Parent]
			isChild := func(p pair) bool { return p.to == key.Child }
			if i := slices.IndexFunc(r.pairs, isChild); i >= 0 && r.pairs[i].hasFrom() {
				if through != "" {
					return through, key.Child.Name
				}
				continue
			}
			if slices.ContainsFunc(r.leftOut, isChild) {
				through = cmp.Or(through, key.Child.Name)
			}
			if earlier, isSeen := firstLeftOut[key.Child]; key.Deletes && (!isSeen || earlier == "" && through != "") {
				firstLeftOut[key.Child] = through
				queue = append(queue, key.Child)
			}
		}
	}
	return "", ""
}
