package cache

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/swapsched/swapsched/internal/listwatch"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// newInformer returns an informer that logs unreadableMessage while its resource is missing or forbidden.
func newInformer[L runtime.Object](
	client listwatch.Client[L], example runtime.Object, indexers toolscache.Indexers, unreadableMessage string,
) (toolscache.SharedIndexInformer, error) {
	informer := toolscache.NewSharedIndexInformer(listwatch.New(client, listwatch.Selectors{}), example, 0, indexers)
	handleError := func(ctx context.Context, reflector *toolscache.Reflector, err error) {
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
			klog.FromContext(ctx).Error(err, unreadableMessage, "fix", "apply the CRDs and RBAC in manifests/")
			return
		}
		toolscache.DefaultWatchErrorHandler(ctx, reflector, err)
	}
	return informer, errors.Join(informer.SetTransform(trimObject), informer.SetWatchErrorHandlerWithContext(handleError))
}

// trimObject clears the fields of item that the scheduler does not read, which account for most of its size.
func trimObject(item any) (any, error) {
	if report, ok := item.(*v1alpha1.NodeSwapPressure); ok {
		report.Status.PodSwapUsages = nil
		report.Status.Setup = nil
	}
	if job, ok := item.(*metav1.PartialObjectMetadata); ok {
		job.Labels = nil
		job.Annotations = nil
		job.ManagedFields = nil
	}
	if object, ok := item.(metav1.Object); ok {
		entries := object.GetManagedFields()
		for i := range entries {
			entries[i].FieldsV1 = nil
		}
	}
	return item, nil
}

// addHandler calls handle(old, current) for each event. old is nil for a creation, and current is nil for a deletion.
func addHandler[T any, P interface {
	*T
	metav1.Object
}](informer toolscache.SharedIndexInformer, handle func(old, current P)) error {
	_, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(item any) { handle(nil, item.(P)) },
		UpdateFunc: func(oldItem, item any) {
			old := oldItem.(P)
			current := item.(P)
			// A relist delivers a deletion and a creation under one name as an update.
			if old.GetUID() != current.GetUID() {
				handle(old, nil)
				old = nil
			}
			handle(old, current)
		},
		DeleteFunc: func(item any) {
			if tombstone, ok := item.(toolscache.DeletedFinalStateUnknown); ok {
				item = tombstone.Obj
			}
			if old, ok := item.(P); ok {
				handle(old, nil)
			}
		},
	})
	return err
}

// getByKey returns the informer's object with that key, or nil.
func getByKey[T any](informer toolscache.SharedIndexInformer, key string) *T {
	item, _, _ := informer.GetIndexer().GetByKey(key) // An indexer's GetByKey cannot fail.
	object, _ := item.(*T)
	return object
}

// listByIndex returns the informer's objects for which the named index yields value.
func listByIndex[T any](informer toolscache.SharedIndexInformer, indexName, value string) []*T {
	items, _ := informer.GetIndexer().ByIndex(indexName, value) // It fails only for an unknown index.
	return castItems[T](items)
}

func castItems[T any](items []any) []*T {
	objects := make([]*T, len(items))
	for i, item := range items {
		objects[i] = item.(*T)
	}
	return objects
}

// isMatch is the only value of an index that newPredicateIndex returns.
const isMatch = "true"

func newPredicateIndex[T any](matches func(*T) bool) toolscache.IndexFunc {
	return func(item any) ([]string, error) {
		if matches(item.(*T)) {
			return []string{isMatch}, nil
		}
		return nil, nil
	}
}
