package simulator

import (
	"bytes"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// podEdits is the set of a pod's fields that were written after its creation, which its replacement will not have. The
// fields that admission injected at creation are not in managedFields. The zero value is the empty set.
type podEdits struct {
	fields fieldpath.Set
	// isUnknown is true for a pod whose spec was updated, but that has no managedFields.
	isUnknown bool
}

func getPodEdits(pod *corev1.Pod) *podEdits {
	edits := &podEdits{isUnknown: len(pod.ManagedFields) == 0 && pod.Generation > 1}
	for _, entry := range pod.ManagedFields {
		var fields fieldpath.Set
		if entry.FieldsV1 == nil || fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) != nil {
			continue
		}
		// dnsPolicy is immutable and always set, so only the creator owns it.
		isCreator := fields.Has(fieldpath.MakePathOrDie("spec", "dnsPolicy"))
		if !isCreator {
			edits.fields = *edits.fields.Union(&fields)
		}
	}
	return edits
}

// containsPath reports whether the field at path, or a field below it, was edited.
func (e *podEdits) containsPath(path fieldpath.Path) bool {
	if e.fields.Has(path) {
		return true
	}
	descendants := &e.fields
	for _, element := range path {
		descendants = descendants.WithPrefix(element)
	}
	return !descendants.Empty()
}

func (e *podEdits) containsMetadataKey(field, key string) bool {
	return e.containsPath(fieldpath.MakePathOrDie("metadata", field, key))
}

func (e *podEdits) containsSpecField(field string) bool {
	return e.isUnknown || e.containsPath(fieldpath.MakePathOrDie("spec", field))
}

// containsResize reports whether the resources of the named container or init container were edited.
func (e *podEdits) containsResize(containerName string) bool {
	key := &value.FieldList{{Name: "name", Value: value.NewValueInterface(containerName)}}
	return e.isUnknown ||
		e.containsPath(fieldpath.MakePathOrDie("spec", "containers", key, "resources")) ||
		e.containsPath(fieldpath.MakePathOrDie("spec", "initContainers", key, "resources"))
}
