package mysql

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
)

// parent is a table whose changes can cascade to the followed table. InnoDB does not log cascaded changes.
type parent struct {
	name     address.TableName
	onDelete bool
	// onUpdate has the indexes of the columns whose updates cascade.
	onUpdate []int
}

// findParents reads the tables' definitions, since the catalog hides foreign keys from a user who may only select.
func (l *changeLog) findParents(ctx context.Context) (parents []*parent, err error) {
	const name = "(?:" + namePattern + ")"
	names := regexp.MustCompile(name)
	foreignKey := regexp.MustCompile(`(?m)^ +CONSTRAINT .* REFERENCES (?:(` + name + `)\.)?(` + name + `) \((` + name + `(?:, ?` + name + `)*)\)(.*)$`)
	s := l.session
	for children := []address.TableName{l.table.Name}; len(children) > 0; children = children[1:] {
		child := children[0]
		created, err := engine.One(ctx, s, "SHOW CREATE TABLE "+mysqlScript.Name(child.Schema, child.Name), 2)
		if err != nil {
			return nil, err
		}
		for _, match := range foreignKey.FindAllStringSubmatch(created[1], -1) {
			acts := func(on string) bool {
				return strings.Contains(match[4], on+" CASCADE") || strings.Contains(match[4], on+" SET")
			}
			if !acts("DELETE") && !acts("UPDATE") {
				continue
			}
			named := address.TableName{Schema: child.Schema, Name: bareName(match[2])}
			if match[1] != "" {
				named.Schema = bareName(match[1])
			}
			described, err := s.DescribeTable(ctx, named)
			if err != nil {
				return nil, fmt.Errorf("a foreign key carries changes on from %s, which must be watched too: %w", named.Name, err)
			}
			i := slices.IndexFunc(parents, func(p *parent) bool { return p.name == named })
			if i < 0 {
				i = len(parents)
				parents = append(parents, &parent{name: named})
				children = append(children, named)
			}
			parents[i].onDelete = parents[i].onDelete || acts("DELETE")
			for index, column := range described.Columns {
				isIt := func(quoted string) bool { return strings.EqualFold(bareName(quoted), column.Name) }
				if acts("UPDATE") && slices.ContainsFunc(names.FindAllString(match[3], -1), isIt) {
					parents[i].onUpdate = append(parents[i].onUpdate, index)
				}
			}
		}
	}
	return parents, nil
}

func bareName(name string) string {
	if quote := name[:1]; quote == "`" || quote == `"` {
		return strings.ReplaceAll(name[1:len(name)-1], quote+quote, quote)
	}
	return name
}
