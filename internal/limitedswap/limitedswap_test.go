package limitedswap_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/swapsched/swapsched/internal/limitedswap"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// The e2e tests verify these rules against a real kubelet.
func TestCanPodSwap(t *testing.T) {
	addSidecar := func(pod *corev1.Pod) { pod.Spec.InitContainers = objects.NewPod("", "10Mi").Spec.Containers }
	setPodLevelRequest := func(pod *corev1.Pod) {
		pod.Spec.Resources = &corev1.ResourceRequirements{Requests: objects.NewMemoryList("1Gi")}
	}
	setCriticalPriority := func(pod *corev1.Pod) { pod.Spec.Priority = new(int32(2_000_000_000)) }
	for name, tc := range map[string]struct {
		pod      *corev1.Pod
		expected bool
	}{
		"RequestWithoutLimit":   {pod: objects.NewPod("", "1Gi"), expected: true},
		"RequestBelowLimit":     {pod: objects.NewPod("", "1Gi", objects.WithMemoryLimit("2Gi")), expected: true},
		"RequestEqualsLimit":    {pod: objects.NewPod("", "1Gi", objects.WithMemoryLimit("1024Mi")), expected: false},
		"OnlySidecarCanSwap":    {pod: objects.NewPod("", "1Gi", objects.WithMemoryLimit("1Gi"), addSidecar), expected: true},
		"ZeroRequest":           {pod: objects.NewPod("", "0", objects.WithMemoryLimit("1Gi")), expected: false},
		"Guaranteed":            {pod: objects.NewPod("", "1Gi", objects.WithGuaranteedQOS), expected: false},
		"BestEffort":            {pod: objects.NewPod("", "0", objects.WithBestEffortQOS), expected: false},
		"OnlyPodLevelResources": {pod: objects.NewPod("", "0", objects.WithBestEffortQOS, setPodLevelRequest), expected: false},
		"CriticalPriority":      {pod: objects.NewPod("", "1Gi", setCriticalPriority), expected: false},
		"MirrorPod":             {pod: objects.NewPod("", "1Gi", objects.WithAnnotation(corev1.MirrorPodAnnotationKey, "x")), expected: false},
	} {
		t.Run(name, func(t *testing.T) {
			actual := limitedswap.CanPodSwap(tc.pod)
			if actual != tc.expected {
				t.Errorf("got %v, expected %v", actual, tc.expected)
			}
		})
	}
}
