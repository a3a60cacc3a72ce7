package cli

import (
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/yaml"
)

func TestPrintRows_EscapesControlCharacters(t *testing.T) {
	const controls = "\x1b\x7f\u009b"
	for _, format := range []string{jsonFormat, yamlFormat} {
		streams, _, out, _ := genericiooptions.NewTestIOStreams()
		printer := newTablePrinter(nodeTable, PrintOptions{Output: format, SortBy: "name"}, streams)
		if err := printer.printRows([]nodeRow{{Message: controls}}); err != nil {
			t.Fatalf("%s: %v", format, err)
		}
		var decoded map[string][]nodeRow
		if err := yaml.Unmarshal(out.Bytes(), &decoded); err != nil {
			t.Fatalf("%s: %v", format, err)
		}
		if strings.ContainsAny(out.String(), controls) || decoded["items"][0].Message != controls {
			t.Errorf("%s: the output is %q, expected the message with each control character escaped", format, out)
		}
	}
}
