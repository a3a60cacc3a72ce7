package cache

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/swapsched/swapsched/internal/workload"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

const profileKeyIndex = "key"

var profileIndexers = toolscache.Indexers{
	profileKeyIndex: func(item any) ([]string, error) {
		return []string{workload.GetProfileKey(item.(*v1alpha1.WorkloadMemoryProfile)).String()}, nil
	},
}

// GetProfile implements estimate.ProfileLister. Of several profiles with key, it returns the first by
// name. It ignores a profile outside key.Namespace that references the same workload.
func (c *Cache) GetProfile(key workload.ProfileKey) (found *v1alpha1.WorkloadMemoryProfile) {
	for _, profile := range listByIndex[v1alpha1.WorkloadMemoryProfile](c.ProfileInformer, profileKeyIndex, key.String()) {
		if profile.Namespace == key.Namespace && (found == nil || profile.Name < found.Name) {
			found = profile
		}
	}
	return found
}

// GetProfileByName returns the named profile, or nil.
func (c *Cache) GetProfileByName(namespace, name string) *v1alpha1.WorkloadMemoryProfile {
	return getByKey[v1alpha1.WorkloadMemoryProfile](c.ProfileInformer, namespace+"/"+name)
}

// ListProfiles returns all profiles.
func (c *Cache) ListProfiles() []*v1alpha1.WorkloadMemoryProfile {
	return castItems[v1alpha1.WorkloadMemoryProfile](c.ProfileInformer.GetIndexer().List())
}

// AddProfileHandler calls handler with the key of each profile that is created or
// deleted, or whose Spec, Status.Estimate or Status.Revision changes.
func (c *Cache) AddProfileHandler(handler func(workload.ProfileKey)) error {
	return addHandler(c.ProfileInformer, func(old, current *v1alpha1.WorkloadMemoryProfile) {
		isUnchanged := old != nil && current != nil && old.Spec == current.Spec &&
			old.Status.Estimate == current.Status.Estimate && old.Status.Revision == current.Status.Revision
		if isUnchanged {
			return
		}
		for _, profile := range []*v1alpha1.WorkloadMemoryProfile{old, current} {
			if profile != nil {
				handler(workload.GetProfileKey(profile))
			}
		}
	})
}

// FindProfileKey implements estimate.ProfileLister.
func (c *Cache) FindProfileKey(pod *corev1.Pod) workload.ProfileKey {
	return workload.ParentFinder(c.findParent).FindProfileKey(pod)
}

// FindTopController returns the pod's top controller, or nil. It ignores v1alpha1.ProfileLabel.
func (c *Cache) FindTopController(pod *corev1.Pod) *metav1.OwnerReference {
	return workload.ParentFinder(c.findParent).FindTopController(pod)
}

// findParent implements workload.ParentFinder.
func (c *Cache) findParent(namespace string, ref *metav1.OwnerReference) (parent *metav1.OwnerReference, isFound bool) {
	var object metav1.Object
	switch resource, _ := workload.GetIntermediateResource(ref); resource {
	case workload.ReplicaSetResource:
		if set, err := c.replicaSetLister.ReplicaSets(namespace).Get(ref.Name); err == nil {
			object = set
		}
	case workload.JobResource:
		if job := getByKey[metav1.PartialObjectMetadata](c.JobInformer, namespace+"/"+ref.Name); job != nil {
			object = job
		}
	}
	if object == nil || object.GetUID() != ref.UID {
		return nil, false
	}
	return metav1.GetControllerOfNoCopy(object), true
}
