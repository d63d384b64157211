package install

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	yamlutil "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// An Object is one document of the rendered chart.
type Object struct {
	metav1.PartialObjectMetadata
	YAML []byte `json:"-"`
}

func (o Object) String() string { return o.Kind + " " + o.Namespace + "/" + o.Name }

// Objects splits rendered YAML into its objects.
func Objects(rendered []byte) ([]Object, error) {
	var objects []Object
	for reader := yamlutil.NewYAMLReader(bufio.NewReader(bytes.NewReader(rendered))); ; {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		object := Object{YAML: document}
		if err := yaml.Unmarshal(document, &object.PartialObjectMetadata); err != nil {
			return nil, err
		}
		if object.Kind != "" {
			objects = append(objects, object)
		}
	}
}

// Decode returns the objects of one kind. A field that T lacks is an error.
func Decode[T any](objects []Object, kind string) ([]T, error) {
	var decoded []T
	for _, object := range objects {
		if object.Kind != kind {
			continue
		}
		var value T
		if err := yaml.UnmarshalStrict(object.YAML, &value); err != nil {
			return nil, fmt.Errorf("%s: %w", object, err)
		}
		decoded = append(decoded, value)
	}
	return decoded, nil
}
