package yamltree

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// jsonParser exists because YAML parsers refuse some JSON: a leading tab, a surrogate pair, one value after another.
type jsonParser struct {
	decoder              *json.Decoder
	text                 []byte
	offset, line, column int
}

func newJSONParser(source *limitedReader) *jsonParser {
	decoder := json.NewDecoder(source)
	decoder.UseNumber()
	return &jsonParser{decoder: decoder, text: source.text, line: 1, column: 1}
}

// advance moves the place to the start of the next token.
func (p *jsonParser) advance() {
	for end := int(p.decoder.InputOffset()); p.offset < len(p.text); p.offset++ {
		switch c := p.text[p.offset]; {
		case p.offset >= end && strings.IndexByte(" \t\n,:", c) < 0:
			return
		case c == '\n':
			p.line, p.column = p.line+1, 1
		case utf8.RuneStart(c):
			p.column++
		}
	}
}

func (p *jsonParser) document() (*yaml.Node, *Fault) {
	p.advance()
	if p.offset == len(p.text) {
		return nil, nil
	}
	return p.value(1)
}

func (p *jsonParser) token() (json.Token, *Fault) {
	p.advance()
	token, err := p.decoder.Token()
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, &Fault{Line: p.line, Column: p.column, Message: "not valid JSON: the file ends too early"}
	case err != nil:
		return nil, &Fault{Line: p.line, Column: p.column, Message: "not valid JSON; look for a missing or extra comma or quote, or a comment"}
	}
	return token, nil
}

func (p *jsonParser) value(depth int) (*yaml.Node, *Fault) {
	token, fault := p.token()
	if fault != nil {
		return nil, fault
	}
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: p.line, Column: p.column}
	switch token := token.(type) {
	case nil:
		n.Tag, n.Value = "!!null", "null"
	case string:
		n.Tag, n.Value, n.Style = "!!str", token, yaml.DoubleQuotedStyle
	case json.Delim:
		n.Kind, n.Tag = yaml.SequenceNode, "!!seq"
		if token == '{' {
			n.Kind, n.Tag = yaml.MappingNode, "!!map"
		}
		if depth > maxDepth {
			return nil, tooDeep(n.Line, n.Column)
		}
		for p.decoder.More() {
			child, fault := p.value(depth + 1)
			if fault != nil {
				return nil, fault
			}
			n.Content = append(n.Content, child)
		}
		_, fault = p.token()
	default:
		n.Value = fmt.Sprint(token)
		n.Tag = n.ShortTag()
	}
	return n, fault
}
