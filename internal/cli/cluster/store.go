package cluster

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/swapsched/swapsched/internal/listwatch"
)

// Query selects the objects to load.
type Query struct {
	// Name selects one object, unless it is "".
	Name          string
	LabelSelector string
	// Watch keeps the result up to date until the context is canceled.
	Watch bool
}

// GetSelectors returns the label selector and the field selector of q.
func (q Query) GetSelectors() listwatch.Selectors {
	selectors := listwatch.Selectors{Labels: q.LabelSelector}
	if q.Name != "" {
		selectors.Fields = NewNameSelector(q.Name)
	}
	return selectors
}

// NewNameSelector returns the field selector metadata.name=name.
func NewNameSelector(name string) string {
	return fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()
}

// Store is a cache.Store for objects of type T.
type Store[T runtime.Object] struct{ store cache.Store }

// MetadataStore is a Store of objects without their spec and status.
type MetadataStore = Store[*metav1.PartialObjectMetadata]

// List returns the objects in unspecified order.
func (s *Store[T]) List() (objects []T) {
	for _, item := range s.store.List() {
		objects = append(objects, item.(T))
	}
	return objects
}

// Find returns the object with that namespace and name, or nil.
func (s *Store[T]) Find(namespace, name string) T {
	item, _, _ := s.store.GetByKey(cache.NewObjectName(namespace, name).String())
	object, _ := item.(T)
	return object
}

// loadStore lists the objects that match selectors and, if watch is true, starts a reflector that updates them.
// It sends the first list request itself, since a reflector retries after an error instead of returning it.
func loadStore[T, L runtime.Object](
	ctx context.Context, client listwatch.Client[L], expectedType T, selectors listwatch.Selectors, watch bool,
) (*Store[T], error) {
	list, err := client.List(ctx, selectors.Apply(metav1.ListOptions{}))
	if err != nil {
		return nil, err
	}
	store := cache.NewStore(cache.MetaNamespaceKeyFunc)
	err = meta.EachListItem(list, func(object runtime.Object) error { return store.Add(object) })
	if err != nil {
		return nil, err
	}
	if watch {
		go cache.NewReflector(listwatch.New(client, selectors), expectedType, store, 0).RunWithContext(ctx)
	}
	return &Store[T]{store: store}, nil
}

// LoadMetadata returns the metadata of the objects of a core/v1 resource in namespace, or in all namespaces if it is "".
func (c *Cluster) LoadMetadata(ctx context.Context, resource, namespace string, query Query) (*MetadataStore, error) {
	client := c.metadataClient.Resource(corev1.SchemeGroupVersion.WithResource(resource)).Namespace(namespace)
	return loadStore(ctx, client, &metav1.PartialObjectMetadata{}, query.GetSelectors(), query.Watch)
}
