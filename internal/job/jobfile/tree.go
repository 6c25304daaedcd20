package jobfile

import (
	"bytes"
	"errors"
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
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	if err := checkText(string(text)); err != nil {
		return nil, err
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
		root, err = anchors.convert(document.Body)
		if err != nil {
			return nil, err
		}
	}
	return root, nil
}

// checkText refuses what the parser must not see. Its memory grows with the square of the nesting.
func checkText(text string) error {
	const maxDepth = 200
	depth := 0
	for i, line := range strings.Split(text, "\n") {
		opened := strings.Count(line, "[") + strings.Count(line, "{")
		closed := strings.Count(line, "]") + strings.Count(line, "}")
		depth = max(depth+opened-closed, 0)
		switch {
		case !utf8.ValidString(line) || strings.IndexByte(line, 0) >= 0:
			return errorAt(i+1, "this is not text in UTF-8; save the file in that encoding")
		case depth+strings.Count(line, "- ") > maxDepth:
			return errorAt(i+1, "this is nested too deeply; close its brackets")
		}
	}
	return nil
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
		n.kind = mapping
		err = a.addEntry(n, from)
	case *ast.SequenceNode:
		n.kind = list
		for _, value := range from.Values {
			item, err := a.convert(value)
			if err != nil {
				return nil, err
			}
			n.items = append(n.items, item)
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
