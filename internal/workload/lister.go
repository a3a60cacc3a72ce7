package workload

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	appslisters "k8s.io/client-go/listers/apps/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// controllerUIDIndex indexes ReplicaSets by the UID of their controller.
const controllerUIDIndex = "swapsched.io/controller-uid"

// Lister looks up controllers in informers that kube-scheduler already runs.
type Lister struct {
	replicaSets            appslisters.ReplicaSetLister
	replicaSetIndexer      cache.Indexer
	replicationControllers corelisters.ReplicationControllerLister
	statefulSets           appslisters.StatefulSetLister
}

// NewLister must be called before factory starts.
func NewLister(factory informers.SharedInformerFactory) (*Lister, error) {
	informer := factory.Apps().V1().ReplicaSets().Informer()
	if err := informer.AddIndexers(cache.Indexers{controllerUIDIndex: listControllerUIDs}); err != nil {
		return nil, fmt.Errorf("index ReplicaSets by controller UID: %w", err)
	}
	return &Lister{
		replicaSetIndexer:      informer.GetIndexer(),
		replicaSets:            factory.Apps().V1().ReplicaSets().Lister(),
		replicationControllers: factory.Core().V1().ReplicationControllers().Lister(),
		statefulSets:           factory.Apps().V1().StatefulSets().Lister(),
	}, nil
}

// listControllerUIDs is the cache.IndexFunc of controllerUIDIndex.
func listControllerUIDs(object any) ([]string, error) {
	if set, ok := object.(*appsv1.ReplicaSet); ok {
		if owner := metav1.GetControllerOfNoCopy(set); owner != nil {
			return []string{string(owner.UID)}, nil
		}
	}
	return nil, nil
}

// FindByOwnerReference returns nil if the kind is not supported, or the controller will create no more pods.
func (l *Lister) FindByOwnerReference(namespace string, ref *metav1.OwnerReference) *Workload {
	return l.findWorkload(FindKind(ref), namespace, newReference(ref))
}

// FindByEviction is FindByOwnerReference for the eviction's Spec.Controller.
func (l *Lister) FindByEviction(eviction *v1alpha1.SwapEviction) *Workload {
	controller := eviction.Spec.Controller
	return l.findWorkload(FindKindByName(controller.Kind), eviction.Namespace, controller)
}

func (l *Lister) findWorkload(kind *Kind, namespace string, controller v1alpha1.Reference) *Workload {
	if kind == nil {
		return nil
	}
	if kind.describe == nil {
		return &Workload{Kind: kind, Controller: controller, Owner: controller}
	}
	workload, object := kind.describe(l, namespace, controller.Name)
	if workload == nil || object.GetUID() != controller.UID || object.GetDeletionTimestamp() != nil || workload.Replicas == 0 {
		return nil
	}
	workload.Kind = kind
	workload.Controller = controller
	workload.Owner = controller
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		workload.Owner = newReference(owner)
	}
	return workload
}

func (l *Lister) describeReplicaSet(namespace, name string) (*Workload, metav1.Object) {
	set, err := l.replicaSets.ReplicaSets(namespace).Get(name)
	if err != nil {
		return nil, nil
	}
	workload := &Workload{
		Replicas:         ptr.Deref(set.Spec.Replicas, 1),
		Selector:         set.Spec.Selector,
		Template:         &set.Spec.Template,
		IsTemplateEdited: isEditedStandalone(set),
		IsRollingOut:     set.Status.ObservedGeneration < set.Generation || l.hasActiveSiblingReplicaSet(set),
	}
	for _, condition := range set.Status.Conditions {
		if condition.Type == appsv1.ReplicaSetReplicaFailure && condition.Status == corev1.ConditionTrue {
			workload.ReplicaFailure = &condition.Message
		}
	}
	return workload, set
}

func (l *Lister) describeReplicationController(namespace, name string) (*Workload, metav1.Object) {
	controller, err := l.replicationControllers.ReplicationControllers(namespace).Get(name)
	if err != nil || controller.Spec.Template == nil {
		return nil, nil
	}
	workload := &Workload{
		Replicas:         ptr.Deref(controller.Spec.Replicas, 1),
		Selector:         metav1.SetAsLabelSelector(controller.Spec.Selector),
		Template:         controller.Spec.Template,
		IsTemplateEdited: isEditedStandalone(controller),
		IsRollingOut:     controller.Status.ObservedGeneration < controller.Generation,
	}
	for _, condition := range controller.Status.Conditions {
		if condition.Type == corev1.ReplicationControllerReplicaFailure && condition.Status == corev1.ConditionTrue {
			workload.ReplicaFailure = &condition.Message
		}
	}
	return workload, controller
}

func (l *Lister) describeStatefulSet(namespace, name string) (*Workload, metav1.Object) {
	set, err := l.statefulSets.StatefulSets(namespace).Get(name)
	if err != nil {
		return nil, nil
	}
	return &Workload{
		Replicas:     ptr.Deref(set.Spec.Replicas, 1),
		Selector:     set.Spec.Selector,
		Template:     &set.Spec.Template,
		IsRollingOut: set.Status.ObservedGeneration < set.Generation || set.Status.UpdatedReplicas < set.Status.Replicas,
		IsOrdered:    set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement,
		firstOrdinal: int(ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start),
	}, set
}

// hasActiveSiblingReplicaSet reports whether another ReplicaSet of set's controller has or requests pods.
// That detects a rollout of any controller of ReplicaSets, without an informer for Deployments.
func (l *Lister) hasActiveSiblingReplicaSet(set *appsv1.ReplicaSet) bool {
	owner := metav1.GetControllerOfNoCopy(set)
	if owner == nil {
		return false
	}
	siblings, err := l.replicaSetIndexer.ByIndex(controllerUIDIndex, string(owner.UID))
	if err != nil {
		return true
	}
	for _, object := range siblings {
		other, ok := object.(*appsv1.ReplicaSet)
		isSibling := ok && other.UID != set.UID && other.Namespace == set.Namespace
		if isSibling && (ptr.Deref(other.Spec.Replicas, 1) > 0 || other.Status.Replicas > 0) {
			return true
		}
	}
	return false
}

// isEditedStandalone reports whether object has no controller, and its spec may have changed since its creation.
func isEditedStandalone(object metav1.Object) bool {
	return metav1.GetControllerOfNoCopy(object) == nil && object.GetGeneration() != 1
}

func newReference(ref *metav1.OwnerReference) v1alpha1.Reference {
	return v1alpha1.Reference{Kind: ref.Kind, Name: ref.Name, UID: ref.UID}
}
