package v1alpha1_test

import (
	"os"
	"path/filepath"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

func TestCRDs_EveryFieldIsBounded(t *testing.T) {
	files, _ := filepath.Glob("../../../manifests/api/*.yaml")
	if len(files) != 3 {
		t.Fatalf("found the CRD files %v, expected 3", files)
	}
	for _, file := range files {
		var crd apiextensionsv1.CustomResourceDefinition
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if err := yaml.UnmarshalStrict(data, &crd); err != nil {
			t.Fatalf("cannot parse %s: %v", file, err)
		}
		schema := *crd.Spec.Versions[0].Schema.OpenAPIV3Schema
		delete(schema.Properties, "apiVersion") // The API server validates these two.
		delete(schema.Properties, "kind")
		checkBounds(t, crd.Spec.Names.Kind, schema)
	}
}

func checkBounds(t *testing.T, path string, schema apiextensionsv1.JSONSchemaProps) {
	bounded := map[string]bool{
		"string":  schema.MaxLength != nil || len(schema.Enum) > 0,
		"integer": schema.Minimum != nil && schema.Maximum != nil,
		"boolean": true,
		"array":   schema.MaxItems != nil,
		"object":  schema.AdditionalProperties == nil && schema.XPreserveUnknownFields == nil,
	}
	if !bounded[schema.Type] {
		t.Errorf("%s, of type %q, has no bound", path, schema.Type)
	}
	for name, property := range schema.Properties {
		checkBounds(t, path+"."+name, property)
	}
	if schema.Items != nil {
		checkBounds(t, path+"[]", *schema.Items.Schema)
	}
}
