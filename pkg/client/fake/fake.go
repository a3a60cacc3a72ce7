// Package fake implements client.Interface in memory, for unit tests.
package fake

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/testing"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/client"
)

// Client stores objects without defaulting or validation. Its reactors can inject errors.
type Client struct{ testing.Fake }

var _ client.Interface = (*Client)(nil)

// NewClient returns a client without objects.
func NewClient() *Client {
	scheme := runtime.NewScheme()
	v1alpha1.AddToScheme(scheme)
	tracker := testing.NewObjectTracker(scheme, serializer.NewCodecFactory(scheme).UniversalDecoder())
	c := &Client{}
	c.AddReactor("*", "*", testing.ObjectReaction(tracker))
	c.AddWatchReactor("*", func(action testing.Action) (bool, watch.Interface, error) {
		watcher, err := tracker.Watch(action.GetResource(), action.GetNamespace(), action.(testing.WatchActionImpl).ListOptions)
		return true, watcher, err
	})
	return c
}

// object is a pointer to an API object.
type object[T any] interface {
	*T
	runtime.Object
	metav1.Object
}

// list is a pointer to a list of API objects.
type list[L any] interface {
	*L
	runtime.Object
	metav1.ListInterface
}

// resource disables a reflector's watch-list mode, since the tracker's watch sends no initial events.
type resource[T, L any, PT object[T], PL list[L]] struct {
	*gentype.FakeClientWithList[PT, PL]
}

func (resource[T, L, PT, PL]) IsWatchListSemanticsUnSupported() bool { return true }

// newResource returns the client for kind. getItems returns the address of a list's Items.
func newResource[T, L any, PT object[T], PL list[L]](c *Client, namespace, kind string, getItems func(PL) *[]T) resource[T, L, PT, PL] {
	groupVersionKind := v1alpha1.GroupVersion.WithKind(kind)
	plural, _ := meta.UnsafeGuessKindToResource(groupVersionKind)
	return resource[T, L, PT, PL]{FakeClientWithList: gentype.NewFakeClientWithList(&c.Fake, namespace, plural, groupVersionKind,
		func() PT { return new(T) },
		func() PL { return new(L) },
		func(destination, source PL) { destination.SetResourceVersion(source.GetResourceVersion()) },
		func(source PL) (items []PT) {
			for i := range *getItems(source) {
				items = append(items, &(*getItems(source))[i])
			}
			return items
		},
		func(destination PL, items []PT) {
			for _, item := range items {
				*getItems(destination) = append(*getItems(destination), *item)
			}
		})}
}

// NodeSwapPressures implements client.Interface.
func (c *Client) NodeSwapPressures() client.NodeSwapPressureInterface {
	return newResource(c, "", "NodeSwapPressure", func(l *v1alpha1.NodeSwapPressureList) *[]v1alpha1.NodeSwapPressure { return &l.Items })
}

// SwapEvictions implements client.Interface.
func (c *Client) SwapEvictions(namespace string) client.SwapEvictionInterface {
	return newResource(c, namespace, "SwapEviction", func(l *v1alpha1.SwapEvictionList) *[]v1alpha1.SwapEviction { return &l.Items })
}

// WorkloadMemoryProfiles implements client.Interface.
func (c *Client) WorkloadMemoryProfiles(namespace string) client.WorkloadMemoryProfileInterface {
	return newResource(c, namespace, "WorkloadMemoryProfile",
		func(l *v1alpha1.WorkloadMemoryProfileList) *[]v1alpha1.WorkloadMemoryProfile { return &l.Items })
}
