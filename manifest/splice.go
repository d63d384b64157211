package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// patched is the document's text with a patch applied.
func (d *document) patched(patch api.Patch) (string, error) {
	if len(patch) == 0 {
		return d.text, nil
	}
	e, err := edit(d.root, patch)
	if err != nil {
		return "", err
	}
	newline := "\n"
	if strings.Contains(d.text, "\r\n") {
		newline = "\r\n"
	}
	s := splicer{editor: e, lines: lineBreaks.FindAllString(d.text, -1), newline: newline}
	head := strings.Join(s.lines[:min(d.root.Line-1, len(s.lines))], "")
	if isMarker(s.line(d.root.Line - 1)) {
		head += "---" + newline
	}
	want := toJSON(e.root)
	if d.isJSON {
		var indented bytes.Buffer
		err := json.Indent(&indented, want, "", "  ")
		return head + strings.ReplaceAll(indented.String()+"\n", "\n", newline), err
	}
	// A splice relies on the usual layout of YAML. It is read back, and a
	// document in any other layout is written anew.
	if s.canSplice(d.root, e.root) {
		s.collection(d.root, e.root, len(s.lines))
		if text := s.text(); means(text, want) {
			return text, nil
		}
	}
	if text := head + s.encode(e.root, "", 0); means(text, want) {
		return text, nil
	}
	return "", errors.New("the document cannot be rewritten without changing its meaning")
}

// means reports whether a YAML text has the values of a JSON text, in any order of keys.
func means(text string, want []byte) bool {
	root, err := parseYAML(text)
	if err != nil || root == nil || newBounds().check(root) != nil {
		return false
	}
	return bytes.Equal(canonical(toJSON(root)), canonical(want))
}

func canonical(data []byte) []byte {
	var value any
	_ = json.Unmarshal(data, &value) // The encoder writes only valid JSON.
	sorted, _ := json.Marshal(value)
	return sorted
}

// lineBreaks matches a line as YAML counts them.
var lineBreaks = regexp.MustCompile(`[^\r\n\x{85}\x{2028}\x{2029}]*(?:\r\n|[\r\n\x{85}\x{2028}\x{2029}]|$)`)

// splicer turns the difference between a parsed and an edited tree into
// replacements of whole lines. Its lines count from 0.
type splicer struct {
	*editor
	lines   []string
	newline string
	splices []splice
}

type splice struct {
	from, to int
	text     string
}

func (s *splicer) line(i int) string {
	if i >= len(s.lines) {
		return ""
	}
	return s.lines[i]
}

func (s *splicer) canSplice(old, now *yaml.Node) bool {
	return s.origin[now] == old && old.Style&yaml.FlowStyle == 0 && len(old.Content) > 0 && len(now.Content) > 0
}

// collection compares a block mapping or sequence whose lines end before limit.
func (s *splicer) collection(old, now *yaml.Node, limit int) {
	if old.Kind == yaml.MappingNode {
		s.mapping(old, now, limit)
		return
	}
	for i, item := range old.Content {
		end := startOf(old.Content, i+1, limit)
		if changed := now.Content[i]; changed != item && s.canSplice(item, changed) {
			s.collection(item, changed, end)
		} else if changed != item {
			s.replace(item, end, s.encode(changed, s.prefix(item), item.Column-1))
		}
	}
}

func startOf(nodes []*yaml.Node, i, limit int) int {
	if i < len(nodes) {
		return nodes[i].Line - 1
	}
	return limit
}

// mapping puts new members where the first removed one stood, or else last.
func (s *splicer) mapping(old, now *yaml.Node, limit int) {
	added := &yaml.Node{Kind: yaml.MappingNode}
	kept := map[*yaml.Node]*yaml.Node{}
	for i := 0; i < len(now.Content); i += 2 {
		if key := now.Content[i]; key.Line > 0 {
			kept[key] = now.Content[i+1]
		} else {
			added.Content = append(added.Content, key, now.Content[i+1])
		}
	}
	var key *yaml.Node
	for i := 0; i < len(old.Content); i += 2 {
		key = old.Content[i]
		value, end := old.Content[i+1], startOf(old.Content, i+2, limit)
		switch changed := kept[key]; {
		case changed == value:
		case changed == nil:
			s.replace(key, end, s.inPlaceOf(key, cmp.Or(value.LineComment, key.LineComment), added))
			added.Content = nil
		case s.canSplice(value, changed):
			s.collection(value, changed, end)
		default:
			name := *key
			name.HeadComment, name.FootComment = "", ""
			s.replace(key, end, s.encode(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{&name, changed}}, s.prefix(key), key.Column-1))
		}
	}
	if len(added.Content) > 0 {
		end := s.endOf(key, limit)
		s.splices = append(s.splices, splice{end, end, s.encode(added, strings.Repeat(" ", key.Column-1), key.Column-1)})
	}
}

// inPlaceOf is the text for a removed member: its comment, the new members, and
// the dash of a list item that began on its line.
func (s *splicer) inPlaceOf(key *yaml.Node, comment string, added *yaml.Node) string {
	text, prefix := "", s.prefix(key)
	if comment != "" {
		text, prefix = prefix+strings.TrimSpace(comment)+s.newline, strings.Repeat(" ", key.Column-1)
	}
	if len(added.Content) > 0 {
		return text + s.encode(added, prefix, key.Column-1)
	}
	if dashes := strings.TrimRight(prefix, " "); dashes != "" {
		return dashes + s.newline
	}
	return text
}

// prefix is the indentation and dashes before a node.
func (s *splicer) prefix(node *yaml.Node) string {
	line := s.line(node.Line - 1)
	return line[:min(node.Column-1, len(line))]
}

// endOf is where a member ends, leaving out the lines before limit that belong
// to what follows it.
func (s *splicer) endOf(start *yaml.Node, limit int) int {
	for ; limit > start.Line; limit-- {
		line := s.line(limit - 1)
		text := strings.TrimSpace(line)
		outdented := len(line)-len(strings.TrimLeft(line, " ")) < start.Column
		if follows := text == "" || outdented && (text[0] == '#' || text == "-" || text == "..."); !follows {
			break
		}
	}
	return limit
}

func (s *splicer) replace(start *yaml.Node, limit int, text string) {
	s.splices = append(s.splices, splice{start.Line - 1, s.endOf(start, limit), text})
}

// encode writes a node with prefix before its first line and indent spaces
// before the others. It gives "" for a node that YAML cannot hold, which the
// check of the result then finds.
func (s *splicer) encode(node *yaml.Node, prefix string, indent int) string {
	top := writable(node)
	top.HeadComment, top.FootComment = "", ""
	var encoded, out strings.Builder
	encoder := yaml.NewEncoder(&encoded)
	encoder.SetIndent(2)
	if errors.Join(encoder.Encode(top), encoder.Close()) != nil {
		return ""
	}
	for line := range strings.Lines(encoded.String()) {
		if line != "\n" {
			out.WriteString(prefix)
		}
		out.WriteString(strings.TrimSuffix(line, "\n") + s.newline)
		prefix = strings.Repeat(" ", indent)
	}
	return out.String()
}

// writable copies a tree without what the encoder gets wrong: it tags merge
// keys, adds lines to folded text, and quotes an empty null between braces.
func writable(node *yaml.Node) *yaml.Node {
	copied := *node
	switch {
	case isMerge(node):
		copied.Tag = ""
	case node.Style == yaml.FoldedStyle:
		copied.Style = yaml.LiteralStyle
	case node.Kind == yaml.ScalarNode && isNull(node):
		copied.Value = "null"
	}
	copied.Content = make([]*yaml.Node, len(node.Content))
	for i, child := range node.Content {
		copied.Content[i] = writable(child)
	}
	return &copied
}

// text carries the splices out. They were found in the order of their lines.
func (s *splicer) text() string {
	var out strings.Builder
	next := 0
	for _, change := range slices.Concat(s.splices, []splice{{from: len(s.lines)}}) {
		for ; next < change.from; next++ {
			out.WriteString(s.line(next))
		}
		if change.text != "" && out.Len() > 0 && !strings.HasSuffix(out.String(), "\n") {
			out.WriteString(s.newline)
		}
		out.WriteString(change.text)
		next = max(next, change.to)
	}
	return out.String()
}
