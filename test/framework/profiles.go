package framework

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// WaitForProfile waits until the WorkloadMemoryProfile name in the default namespace has
// Status.Estimate.WorkingSetMiB in [minMiB, maxMiB], and returns it.
func (f Framework) WaitForProfile(name string, minMiB, maxMiB v1alpha1.Mebibytes) (profile *v1alpha1.WorkloadMemoryProfile) {
	f.Helper()
	f.WaitUntil(fmt.Sprintf("profile %s to have a working set of %d to %d MiB", name, minMiB, maxMiB), func() (err error) {
		profile, err = f.Admin.Swap.WorkloadMemoryProfiles(metav1.NamespaceDefault).Get(f.Context(), name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		actual := profile.Status.Estimate.WorkingSetMiB
		return ErrorUnless(minMiB <= actual && actual <= maxMiB, "the status is %+v", profile.Status)
	})
	return profile
}
