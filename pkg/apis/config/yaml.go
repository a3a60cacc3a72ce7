package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"go.yaml.in/yaml/v3"
)

var leadingZeroPattern = regexp.MustCompile(`^[-+]?0[0-9_]+$`)

// validateYAML rejects the input that the conversion to JSON would drop, misread or expand without a limit.
func validateYAML(data []byte) error {
	stream := yaml.NewDecoder(bytes.NewReader(data))
	for isFirst := true; ; isFirst = false {
		var document yaml.Node
		err := stream.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		body := document.Content[0]
		if !isFirst && body.Tag != "!!null" {
			return fmt.Errorf("line %d: a second YAML document; the file must contain only one", body.Line)
		}
		if _, err := validateNode(body, map[*yaml.Node]int{}); err != nil {
			return err
		}
	}
}

// validateNode returns the size of node in bytes, with its aliases expanded. anchorSizes holds the sizes of the preceding anchors.
func validateNode(node *yaml.Node, anchorSizes map[*yaml.Node]int) (size int, err error) {
	if node.Kind == yaml.ScalarNode && node.Style == 0 && leadingZeroPattern.MatchString(node.Value) {
		return 0, fmt.Errorf("line %d: %.40s has a leading zero, which YAML reads as octal; remove the zero, or quote a string",
			node.Line, node.Value)
	}
	size = max(1, len(node.Value)) + anchorSizes[node.Alias]
	for _, child := range node.Content {
		childSize, err := validateNode(child, anchorSizes)
		if err != nil {
			return 0, err
		}
		size += childSize
		if size > maxFileBytes {
			return 0, fmt.Errorf("line %d: the document is larger than 1 MiB with its aliases expanded", child.Line)
		}
	}
	if node.Anchor != "" {
		anchorSizes[node] = size
	}
	return size, nil
}
