package cache

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
)

func TestListControllerPods_MatchesControllerReference(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.startInformers()
		for name, owners := range map[string][]metav1.OwnerReference{
			"web-0":         {{UID: "web", Controller: new(true)}},
			"web-1":         {{UID: "web", Controller: new(true)}},
			"db-0":          {{UID: "db", Controller: new(true)}},
			"only-owned":    {{UID: "web"}},
			"without-owner": nil,
		} {
			pod := objects.NewPod(name, "1Mi")
			pod.OwnerReferences = owners
			f.createPod(pod)
		}
		expectNames(f, "ListControllerPods", f.cache.ListControllerPods("web"), "web-0", "web-1")
	})
}

func TestGetPod_ComparesNameAndUID(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.startInformers()
		pod := objects.NewPod("web-0", "1Mi")
		pod.UID = "a"
		f.createPod(pod)
		for _, tc := range []struct {
			reference v1alpha1.Reference
			expected  bool
		}{
			{reference: v1alpha1.Reference{Name: "web-0", UID: "a"}, expected: true},
			{reference: v1alpha1.Reference{Name: "web-0", UID: "b"}, expected: false},
			{reference: v1alpha1.Reference{Name: "web-1", UID: "a"}, expected: false},
		} {
			if isFound := f.cache.GetPod(pod.Namespace, tc.reference) != nil; isFound != tc.expected {
				f.Errorf("GetPod(%+v) finds a pod: %t, expected %t", tc.reference, isFound, tc.expected)
			}
		}
	})
}
