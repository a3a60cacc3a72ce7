// Package listwatch adapts a typed client to client-go's reflectors and informers.
package listwatch

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// Client is the part of a typed client with the list type L that a reflector needs.
type Client[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// Selectors restrict the objects of every request. The zero value selects all.
type Selectors struct{ Labels, Fields string }

// Apply returns options with the selectors set.
func (s Selectors) Apply(options metav1.ListOptions) metav1.ListOptions {
	options.LabelSelector = s.Labels
	options.FieldSelector = s.Fields
	return options
}

// New returns a ListerWatcher for the objects of client that match selectors.
func New[L runtime.Object](client Client[L], selectors Selectors) cache.ListerWatcher {
	return cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return client.List(ctx, selectors.Apply(options))
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return client.Watch(ctx, selectors.Apply(options))
		},
	}, client)
}
