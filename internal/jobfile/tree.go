package jobfile

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

type kind int

const (
	nothing kind = iota
	scalar
	list
	mapping
)

// node is YAML without its types: 007 and null are the text that they are on a command line.
type node struct {
	kind kind
	line int
	text string
	// items are those of a list, or the values of a mapping's keys.
	items, keys []*node
}

func (n *node) add(key, value *node) {
	n.keys = append(n.keys, key)
	n.items = append(n.items, value)
}

// get returns the value of a mapping's key, or nil.
func (n *node) get(name string) *node {
	if i := slices.IndexFunc(n.keys, func(key *node) bool { return key.text == name }); i >= 0 {
		return n.items[i]
	}
	return nil
}

func parseTree(text []byte) (*node, error) {
	text = bytes.ReplaceAll(bytes.TrimPrefix(text, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
	depth := 0
	for i, line := range bytes.Split(text, []byte("\n")) {
		// The parser's memory grows with the square of the depth.
		const deepest = 200
		depth = max(depth+bytes.Count(line, []byte("["))+bytes.Count(line, []byte("{"))-bytes.Count(line, []byte("]"))-bytes.Count(line, []byte("}")), 0)
		switch {
		case !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0:
			return nil, errorAt(i+1, "this is not text in UTF-8; save the file in that encoding")
		case depth+bytes.Count(line, []byte("- ")) > deepest:
			return nil, errorAt(i+1, "this is nested too deeply; close its brackets")
		}
	}
	file, err := parser.ParseBytes(text, 0)
	if err != nil {
		return nil, explainSyntax(err)
	}
	root := &node{line: 1}
	anchors := anchors{}
	for _, document := range file.Docs {
		if _, isDirective := document.Body.(*ast.DirectiveNode); isDirective || document.Body == nil {
			continue
		}
		if root.kind != nothing {
			return nil, errorAt(lineOf(document.Body.GetToken()), "a second document starts here; put all jobs in one list")
		}
		if root, err = anchors.convert(document.Body); err != nil {
			return nil, err
		}
	}
	return root, nil
}

func lineOf(at *token.Token) int {
	if at == nil || at.Position == nil {
		return 1
	}
	return max(at.Position.Line, 1)
}

// explainSyntax leaves out all that the parser quotes, which may be a password.
func explainSyntax(err error) error {
	failed, ok := errors.AsType[yaml.Error](err)
	if !ok {
		return errorAt(1, "this is not valid YAML")
	}
	message := regexp.MustCompile(` ?"(\\.|[^"\\])*"`).ReplaceAllString(failed.GetMessage(), "")
	return errorAt(lineOf(failed.GetToken()), "this is not valid YAML (%s); check the indentation, and put 'quotes' around a value "+
		"that has ': ' or ' #' in it, that starts with a sign, or that has ${…} within brackets", strings.TrimSuffix(message, ":"))
}

// anchors holds the nodes that aliases share.
type anchors map[string]*node

func (a anchors) convert(from ast.Node) (n *node, err error) {
	if from == nil {
		return &node{line: 1}, nil
	}
	n = &node{kind: scalar, line: lineOf(from.GetToken())}
	switch from := from.(type) {
	case *ast.AnchorNode:
		n, err = a.convert(from.Value)
		a[from.Name.GetToken().Value] = n
	case *ast.AliasNode:
		if shared, found := a[from.Value.GetToken().Value]; found {
			return shared, nil
		}
		err = errorAt(n.line, "no anchor above has this name; put 'quotes' around a value that starts with *")
	case *ast.MappingNode:
		n.kind = mapping
		for _, entry := range from.Values {
			if err := a.addEntry(n, entry); err != nil {
				return nil, err
			}
		}
	case *ast.MappingValueNode:
		n.kind, err = mapping, a.addEntry(n, from)
	case *ast.SequenceNode:
		n.kind = list
		n.items = make([]*node, len(from.Values))
		for i := 0; i < len(from.Values) && err == nil; i++ {
			n.items[i], err = a.convert(from.Values[i])
		}
	case *ast.LiteralNode:
		n.text = strings.TrimSuffix(from.Value.Value, "\n")
	case *ast.StringNode:
		n.text = from.Value
	case *ast.MergeKeyNode:
		err = errorAt(n.line, "<< is not supported; put what jobs share under defaults")
	case *ast.NullNode, *ast.BoolNode, *ast.IntegerNode, *ast.FloatNode, *ast.InfinityNode, *ast.NanNode:
		n.text = from.GetToken().Value
		if from.GetToken().Type == token.ImplicitNullType || n.text == "~" {
			n.kind = nothing
		}
	default:
		err = errorAt(n.line, "this form of YAML is not supported; put 'quotes' around a value that starts with ! or ?")
	}
	return n, err
}

func (a anchors) addEntry(to *node, entry *ast.MappingValueNode) error {
	key, err := a.convert(entry.Key)
	if err != nil {
		return err
	}
	if key.kind != scalar {
		return errorAt(key.line, "a key must be a name")
	}
	value, err := a.convert(entry.Value)
	if err != nil {
		return err
	}
	if value.kind == nothing {
		value = &node{line: key.line}
	}
	to.add(key, value)
	return nil
}

// Error is a fault on a line of the file.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

func errorAt(line int, format string, values ...any) error {
	return &Error{line, fmt.Sprintf(format, values...)}
}
