package manifest

import (
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// splitJSON makes a document of each JSON value in doc, or returns doc if it
// holds anything else. JSON has a parser of its own because YAML's refuses some
// of its escapes, and values that follow each other as jq prints them.
func splitJSON(doc *document) []*document {
	body := doc.text
	for line := range strings.Lines(doc.text) {
		if !isBlankOrComment(line) && strings.TrimSpace(line) != "---" {
			break
		}
		body = body[len(line):]
	}
	if first := strings.TrimSpace(body); first == "" || first[0] != '{' && first[0] != '[' {
		return []*document{doc}
	}
	p := jsonParser{decoder: json.NewDecoder(strings.NewReader(body)), text: doc.text, base: len(doc.text) - len(body), line: 1, column: 1}
	p.decoder.UseNumber()
	var docs []*document
	for start, skipped := 0, doc.skipped; start < len(doc.text); {
		root, err := p.value(0)
		if err != nil {
			return []*document{doc}
		}
		end := p.base + int(p.decoder.InputOffset())
		end = len(doc.text) - len(strings.TrimLeft(doc.text[end:], " \t\r\n"))
		docs = append(docs, &document{file: doc.file, text: doc.text[start:end], skipped: skipped, root: root, isJSON: true})
		p.advance(end)
		start, skipped, p.line = end, skipped+p.line-1, 1
	}
	return docs
}

type jsonParser struct {
	decoder *json.Decoder
	text    string
	// base is where in text the decoder's input starts.
	base int
	// line and column are those of offset.
	offset, line, column int
}

func (p *jsonParser) advance(to int) {
	for _, r := range p.text[p.offset:to] {
		if p.column++; r == '\n' {
			p.line, p.column = p.line+1, 1
		}
	}
	p.offset = to
}

func (p *jsonParser) value(depth int) (*yaml.Node, error) {
	if depth > MaxDepth {
		return nil, errors.New("nested too deeply")
	}
	rest := p.text[p.base+int(p.decoder.InputOffset()):]
	p.advance(len(p.text) - len(strings.TrimLeft(rest, " \t\r\n,:")))
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: p.line, Column: p.column}
	token, err := p.decoder.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case string:
		node.Tag, node.Value, node.Style = "!!str", token, yaml.DoubleQuotedStyle
	case json.Number:
		node.Value = token.String()
	case bool:
		node.Value = strconv.FormatBool(token)
	case nil:
		node.Value = "null"
	case json.Delim:
		if node.Kind = yaml.SequenceNode; token == '{' {
			node.Kind = yaml.MappingNode
		}
		for p.decoder.More() {
			child, err := p.value(depth + 1)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		if _, err := p.decoder.Token(); err != nil {
			return nil, errors.Join(io.ErrUnexpectedEOF, err)
		}
	}
	return node, nil
}
