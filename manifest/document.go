package manifest

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// document is one YAML document or JSON value, with the comments before it.
type document struct {
	file string
	text string
	// skipped counts the file's lines before text.
	skipped int
	// root is nil if the document is empty. Its nodes are never changed.
	root       *yaml.Node
	isJSON     bool
	objects    []*Object
	configMaps []*yaml.Node
}

// split cuts a file into documents whose texts add up to the file's.
func split(file, text string) []*document {
	var docs []*document
	start, end, skipped, count := 0, 0, 0, 0
	begun := false
	flush := func() {
		docs = append(docs, splitJSON(&document{file: file, text: text[start:end], skipped: skipped})...)
		start, skipped = end, count
	}
	for line := range strings.Lines(text) {
		if isMarker(line) && begun {
			flush()
		}
		begun = begun || !isBlankOrComment(line) && line[0] != '%'
		end += len(line)
		count++
	}
	flush()
	return docs
}

func isMarker(line string) bool {
	rest, ok := strings.CutPrefix(line, "---")
	return ok && (rest == "" || strings.ContainsAny(rest[:1], " \t\r\n"))
}

func isBlankOrComment(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

func (d *document) position(node *yaml.Node) Position {
	return Position{d.file, d.skipped + node.Line, node.Column}
}

// load parses the document and finds its objects.
func (d *document) load(bounds *bounds) *Error {
	if !d.isJSON {
		var err error
		if d.root, err = parseYAML(d.text); err != nil {
			return d.syntaxError(err)
		}
	}
	if d.root == nil {
		return nil
	}
	if fault := bounds.check(d.root); fault != nil {
		return d.errorAt(fault)
	}
	if fault := d.collect(d.root, ""); fault != nil {
		d.objects = nil
		return d.errorAt(fault)
	}
	return nil
}

// parseYAML parses one document. An empty one gives nil.
func parseYAML(text string) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var doc, next yaml.Node
	if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := decoder.Decode(&next); err == nil {
		return nil, errors.New("documents are not separated by a line of ---")
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return doc.Content[0], nil
}

var parserMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

func (d *document) syntaxError(err error) *Error {
	if helm := d.helmError(); helm != nil {
		return helm
	}
	parts := parserMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	return &Error{Position{d.file, d.skipped + max(line, 1), 1}, "this is not valid YAML or JSON: " + parts[2], "Check the indentation, quotes and brackets from this line on."}
}

// fault is an Error that has yet to learn its file.
type fault struct {
	node         *yaml.Node
	message, fix string
	// templated says that an unrendered Helm template would explain it.
	templated bool
}

func (d *document) errorAt(f *fault) *Error {
	if f.templated {
		if helm := d.helmError(); helm != nil {
			return helm
		}
	}
	return &Error{d.position(f.node), f.message, f.fix}
}
