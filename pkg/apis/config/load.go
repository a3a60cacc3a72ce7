package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

const (
	// maxFileBytes is the size limit of a ConfigMap.
	maxFileBytes = 1 << 20
	// maxDepth is the nesting depth of the kinds' own fields.
	maxDepth = 2
)

type settings interface{ validate() field.ErrorList }

// LoadAgent reads the AgentConfiguration file at path. For an empty path it returns DefaultAgent().
func LoadAgent(path string) (Agent, error) {
	cfg := DefaultAgent()
	err := loadFile(path, &cfg, &cfg.TypeMeta)
	return cfg, err
}

// Load returns d with the fields that the file at path sets. For an empty path it returns d.
func (d Descheduler) Load(path string) (Descheduler, error) {
	err := loadFile(path, &d, &d.TypeMeta)
	return d, err
}

// DecodeSwapScoreArgs decodes the plugin's args. As for in-tree plugins,
// apiVersion and kind may be omitted.
func DecodeSwapScoreArgs(data []byte) (SwapScoreArgs, error) {
	args := DefaultSwapScoreArgs()
	err := decodeDocument(data, &args)
	return args, err
}

func loadFile(path string, target settings, meta *metav1.TypeMeta) error {
	if path == "" {
		return nil
	}
	data, err := readFile(path)
	if err != nil {
		return err
	}
	*meta = metav1.TypeMeta{} // A file must set apiVersion and kind.
	if err := decodeDocument(data, target); err != nil {
		return fmt.Errorf("%s is not valid:\n%w", path, err)
	}
	return nil
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than 1 MiB", path)
	}
	return data, err
}

// decodeDocument overwrites the defaults in target with the fields in data, and returns all errors.
func decodeDocument(data []byte, target settings) error {
	if err := validateYAML(data); err != nil {
		return err
	}
	data, err := yaml.YAMLToJSONStrict(data)
	if err != nil {
		return err
	}
	errs := decodeFields(data, nil, target)
	for _, invalid := range target.validate() {
		errs = append(errs, invalid)
	}
	return errors.Join(errs...)
}

// decodeFields decodes one field at a time. The decoder stops at the first value
// of a wrong type, and does not always report its path.
func decodeFields(value json.RawMessage, path []string, target settings) (errs []error) {
	var fields map[string]json.RawMessage
	if len(path) < maxDepth && json.Unmarshal(value, &fields) == nil && len(fields) > 0 {
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			errs = append(errs, decodeFields(fields[name], append(path, name), target)...)
		}
		return errs
	}
	if string(value) == "null" {
		return nil // An empty field keeps its default.
	}
	document := value
	for _, name := range slices.Backward(path) {
		document, _ = json.Marshal(map[string]json.RawMessage{name: document}) // It is valid JSON.
	}
	errs, err := strictjson.UnmarshalStrict(document, target)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("must be of type %s, not %s", mismatch.Type.Kind(), mismatch.Value)
	}
	if err != nil {
		excerpt := fmt.Sprintf("%.40s", bytes.Trim(value, `"`))
		errs = append(errs, field.Invalid(field.NewPath(cmp.Or(strings.Join(path, "."), "the document")), excerpt, err.Error()))
	}
	return errs
}
