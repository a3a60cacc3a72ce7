package workload

import (
	"hash/maphash"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// ProfileKey identifies the pods that share a WorkloadMemoryProfile. The zero value means no profile.
type ProfileKey struct {
	Namespace string
	v1alpha1.WorkloadMemoryProfileSpec
}

// GetProfileKey returns the key of a stored profile.
func GetProfileKey(profile *v1alpha1.WorkloadMemoryProfile) ProfileKey {
	return ProfileKey{Namespace: profile.Namespace, WorkloadMemoryProfileSpec: profile.Spec}
}

// String returns a value that is unique in the cluster, or "" for the zero key.
func (k ProfileKey) String() string {
	if k.Group != "" {
		return k.Namespace + "/" + k.Group
	}
	return string(k.Workload.UID)
}

// The resources of the controllers that last for only one revision or run.
var (
	ReplicaSetResource = appsv1.SchemeGroupVersion.WithResource("replicasets")
	JobResource        = batchv1.SchemeGroupVersion.WithResource("jobs")
)

// GetIntermediateResource returns ReplicaSetResource or JobResource if ref names such a controller.
func GetIntermediateResource(ref *metav1.OwnerReference) (resource schema.GroupVersionResource, ok bool) {
	switch {
	case ref.Kind == "ReplicaSet" && ref.APIVersion == "apps/v1":
		return ReplicaSetResource, true
	case ref.Kind == "Job" && ref.APIVersion == "batch/v1":
		return JobResource, true
	}
	return resource, false
}

// ParentFinder returns the controller of the ReplicaSet or Job that ref names, which is nil if it has none.
// isFound is false if that object is not known.
type ParentFinder func(namespace string, ref *metav1.OwnerReference) (parent *metav1.OwnerReference, isFound bool)

// FindTopController returns the controller that lasts across the pod's revisions or runs: the controller
// of its ReplicaSet, the CronJob of its Job, or else its own controller. It returns nil if there is none.
func (findParent ParentFinder) FindTopController(pod *corev1.Pod) *metav1.OwnerReference {
	controller := metav1.GetControllerOfNoCopy(pod)
	// A Node is the controller of all its static pods, which are unrelated.
	if controller == nil || controller.Kind == "Node" {
		return nil
	}
	if _, hasParent := GetIntermediateResource(controller); !hasParent {
		return controller
	}
	parent, isFound := findParent(pod.Namespace, controller)
	switch {
	case !isFound:
		return nil
	case parent == nil || (controller.Kind == "Job" && parent.Kind != "CronJob"):
		return controller
	}
	return parent
}

// FindProfileKey returns the key for the pod's ProfileLabel, or else for its top controller.
func (findParent ParentFinder) FindProfileKey(pod *corev1.Pod) ProfileKey {
	key := ProfileKey{Namespace: pod.Namespace}
	key.Group = pod.Labels[v1alpha1.ProfileLabel]
	if key.Group != "" {
		return key
	}
	controller := findParent.FindTopController(pod)
	if controller == nil {
		return ProfileKey{}
	}
	key.Workload = newReference(controller)
	return key
}

// Hash is a compact identifier of a controller or a profile. It is 0 for none. A collision affects only the order of nodes.
type Hash uint32

var hashSeed = maphash.MakeSeed()

func hashString(text string) Hash {
	if text == "" {
		return 0
	}
	return Hash(maphash.String(hashSeed, text)) | 1
}

// Hash returns the key's Hash.
func (k ProfileKey) Hash() Hash { return hashString(k.String()) }

// HashController returns the Hash of the pod's own controller.
func HashController(pod *corev1.Pod) Hash {
	if controller := metav1.GetControllerOfNoCopy(pod); controller != nil {
		return hashString(string(controller.UID))
	}
	return 0
}
