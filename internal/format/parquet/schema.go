package parquet

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// node is a column of the table, or a part of one.
type node struct {
	name     string
	shape    shape
	repeated bool
	// defined is the definition level from which the node has a value, and
	// depth the repetition level at which it repeats.
	defined, depth byte
	children       []*node
	// The node's leaves are those from first up to end.
	first, end int
	id         thrift.Null[int32]
	// unused has the children of an object that a View leaves out. Their slots must still be passed.
	unused []*node
	// cell is the value of a constant.
	cell []byte
}

type shape uint8

const (
	scalar shape = iota
	object
	// list and dictionary have one child, which is repeated.
	list
	dictionary
	// wrapper stands for its only child.
	wrapper
	// constant is not in the file. Within a column it is NULL.
	constant
)

// leaf is a column as the file stores it.
type leaf struct {
	// column is the name of the table's column that the leaf belongs to.
	column   string
	physical format.Type
	// width is the bytes of a value, or 0 if they vary.
	width          int
	defined, depth byte
	valueType
	// stored is the type in the file, which a View may have converted.
	stored source.Column
}

// meaning is all that decides which cell a stored value gives.
type meaning struct {
	physical      format.Type
	width         int
	stored, given source.Column
}

func (l *leaf) meaning() meaning {
	m := meaning{l.physical, l.width, l.stored, l.Column}
	m.given.Name = ""
	return m
}

type schema struct {
	columns []*node
	leaves  []*leaf
	// constantSize is the bytes that the constant columns add to a row.
	constantSize int
	// unread is what is left of the footer's elements.
	unread []element
}

const maxDepth = 200

var errSchema = damaged("its schema is malformed")

func readSchema(elements []element) (*schema, error) {
	if len(elements) == 0 {
		return nil, errSchema
	}
	s := &schema{unread: elements[1:]}
	root := &node{}
	if err := s.readChildren(root, elements[0].Children, "", 0); err != nil {
		return nil, err
	}
	if len(s.unread) > 0 {
		return nil, errSchema
	}
	s.columns = root.children
	return s, nil
}

func (s *schema) readChildren(parent *node, count int32, column string, level int) error {
	if count <= 0 {
		return errors.New("the schema, or a group in it, has no columns; check what wrote the file")
	}
	names := map[string]bool{}
	for range count {
		if len(s.unread) == 0 || !utf8.ValidString(s.unread[0].Name) {
			return errSchema
		}
		e := s.unread[0]
		s.unread = s.unread[1:]
		e.Name = strings.Clone(e.Name)
		if names[e.Name] {
			return fmt.Errorf("column %q is named twice; rename one of the two", e.Name)
		}
		names[e.Name] = true
		if level == 0 {
			column = e.Name
		}
		child, err := s.readNode(parent, e, column, level+1)
		if err != nil {
			return err
		}
		parent.children = append(parent.children, child)
	}
	return nil
}

func (s *schema) readNode(parent *node, e element, column string, level int) (*node, error) {
	if level > maxDepth {
		return nil, fmt.Errorf("column %q is nested deeper than the limit of %d levels; flatten it", column, maxDepth)
	}
	n := &node{name: e.Name, id: e.ID, defined: parent.defined, depth: parent.depth, first: len(s.leaves), repeated: e.Repetition == format.Repeated}
	if e.Repetition != format.Required {
		n.defined++
	}
	if n.repeated {
		n.depth++
	}
	if e.Children == 0 && e.Type.Valid {
		l, err := newLeaf(e, column)
		if err != nil {
			return nil, err
		}
		l.defined = n.defined
		l.depth = n.depth
		s.leaves = append(s.leaves, l)
	} else {
		if err := s.readChildren(n, e.Children, column, level); err != nil {
			return nil, err
		}
		if !n.takeShape(e) {
			return nil, unsupported(e, column)
		}
	}
	n.end = len(s.leaves)
	return n, nil
}

// takeShape follows the format's rules for lists and maps, those for old files too.
func (n *node) takeShape(e element) bool {
	entry := n.children[0]
	collection := len(n.children) == 1 && entry.repeated
	switch logicalType(e).(type) {
	case nil:
		n.shape = object
		if collection && e.Converted.Valid && e.Converted.V == deprecated.MapKeyValue && !n.repeated && entry.isMapEntry() {
			n.shape = dictionary
		}
		return e.Logical == nil
	case *format.ListType:
		n.shape = list
		if entry.shape == object && len(entry.children) == 1 && !entry.children[0].repeated && entry.name != "array" && entry.name != n.name+"_tuple" {
			entry.shape = wrapper
		}
		return collection
	case *format.MapType:
		n.shape = list
		if entry.isMapEntry() {
			n.shape = dictionary
		}
		return collection
	}
	return false
}

func (n *node) isMapEntry() bool { return len(n.children) == 2 }

func (n *node) isFlat() bool { return n.shape == scalar && !n.repeated }

func (s *schema) describe() []source.Column {
	columns := make([]source.Column, len(s.columns))
	for i, n := range s.columns {
		columns[i].Kind = table.JSON
		if n.isFlat() {
			columns[i] = s.leaves[n.first].Column
		}
		columns[i].Name = n.name
	}
	return columns
}
