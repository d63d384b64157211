package manifest

import (
	"bytes"
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v3"
)

// encoder writes nodes as JSON.
type encoder struct {
	out bytes.Buffer
	// lenient writes what the slim types read whether or not it was quoted: text
	// for everything but Argo's switches. Null members are left out.
	lenient bool
	// last is the last node to start before the offset until.
	until int
	last  *yaml.Node
}

// toJSON is what Kubernetes and Argo make of a node.
func toJSON(node *yaml.Node) []byte {
	var e encoder
	e.value(node, "")
	return e.out.Bytes()
}

func (e *encoder) value(node *yaml.Node, key string) {
	if e.out.Len() < e.until {
		e.last = node
	}
	switch node = resolve(node); node.Kind {
	case yaml.MappingNode:
		e.object(entries(node))
	case yaml.SequenceNode:
		e.out.WriteByte('[')
		for i, item := range node.Content {
			if i > 0 {
				e.out.WriteByte(',')
			}
			e.value(item, "")
		}
		e.out.WriteByte(']')
	default:
		e.scalar(node, key)
	}
}

func (e *encoder) object(members []entry) {
	e.out.WriteByte('{')
	first := true
	for _, m := range members {
		if e.lenient && isNull(m.value) {
			continue
		}
		if !first {
			e.out.WriteByte(',')
		}
		first = false
		e.text(m.name())
		e.out.WriteByte(':')
		e.value(m.value, m.name())
	}
	e.out.WriteByte('}')
}

// booleans is YAML 1.1's, which Kubernetes reads.
var booleans = map[string]string{
	"true": "true", "yes": "true", "y": "true", "on": "true",
	"false": "false", "no": "false", "n": "false", "off": "false",
}

func (e *encoder) scalar(node *yaml.Node, key string) {
	tag := node.ShortTag()
	isSwitch := key == "daemon" || key == "suspend" || key == "clusterScope"
	switch {
	case tag == "!!null":
		e.out.WriteString("null")
	case e.lenient && !isSwitch:
		e.text(node.Value)
	case (e.lenient || node.Style == 0 || tag == "!!bool") && boolean(node.Value) != "":
		e.out.WriteString(boolean(node.Value))
	case isNumber(node):
		e.number(node)
	default:
		e.text(node.Value)
	}
}

func boolean(text string) string {
	if len(text) > len("false") {
		return ""
	}
	return booleans[strings.ToLower(text)]
}

func (e *encoder) number(node *yaml.Node) {
	var number any
	if node.Decode(&number) == nil {
		if data, err := json.Marshal(number); err == nil {
			e.out.Write(data)
			return
		}
	}
	// JSON has no infinity.
	e.text(node.Value)
}

func (e *encoder) text(text string) {
	quoted := json.NewEncoder(&e.out)
	quoted.SetEscapeHTML(false)
	_ = quoted.Encode(text) // Neither a string nor a buffer can fail.
	e.out.Truncate(e.out.Len() - len("\n"))
}
