package cli

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/swapsched/swapsched/internal/cli/cluster"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// No supported API server accepts limits.swap yet, so this cannot be an integration test.
func TestBuildPodExplanation_SwapLimitOverridesQOSClass(t *testing.T) {
	pod := objects.NewPod("web", "1Gi", objects.WithGuaranteedQOS)
	pod.Spec.Containers[0].Resources.Limits["swap"] = resource.MustParse("2Gi")
	const expected = "Yes, up to its limits.swap of 2Gi"
	actual := buildPodExplanation(pod, cluster.NewUnreportedNode("")).String()
	if !strings.Contains(actual, expected) {
		t.Errorf("the explanation is:\n%s\nexpected it to contain %q", actual, expected)
	}
}
