package cache

import (
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

const (
	inFlightByControllerIndex  = "inFlightByController"
	inFlightByDestinationIndex = "inFlightByDestination"
	unfinishedIndex            = "unfinished"
)

var evictionIndexers = toolscache.Indexers{
	inFlightByControllerIndex: func(item any) ([]string, error) {
		if eviction := item.(*v1alpha1.SwapEviction); eviction.IsInFlight() {
			return []string{string(eviction.Spec.Controller.UID)}, nil
		}
		return nil, nil
	},
	inFlightByDestinationIndex: func(item any) ([]string, error) {
		if eviction := item.(*v1alpha1.SwapEviction); eviction.IsInFlight() {
			return []string{eviction.Spec.Destination}, nil
		}
		return nil, nil
	},
	unfinishedIndex: newPredicateIndex(func(eviction *v1alpha1.SwapEviction) bool {
		return eviction.IsInFlight() || (eviction.Status.GoneTime == nil && eviction.Status.Outcome != v1alpha1.Failed)
	}),
}

// ListEvictions returns all SwapEvictions.
func (c *Cache) ListEvictions() []*v1alpha1.SwapEviction {
	return castItems[v1alpha1.SwapEviction](c.EvictionInformer.GetIndexer().List())
}

// ListInFlightEvictions returns the controller's SwapEvictions without an outcome.
// There is more than one only while two leaders overlap.
func (c *Cache) ListInFlightEvictions(controller types.UID) []*v1alpha1.SwapEviction {
	return listByIndex[v1alpha1.SwapEviction](c.EvictionInformer, inFlightByControllerIndex, string(controller))
}

// ListIncomingEvictions returns the SwapEvictions without an outcome whose destination is the named node.
func (c *Cache) ListIncomingEvictions(nodeName string) []*v1alpha1.SwapEviction {
	return listByIndex[v1alpha1.SwapEviction](c.EvictionInformer, inFlightByDestinationIndex, nodeName)
}

// AddDestinationHandler calls handler with the name of each node for which the result of ListIncomingEvictions has changed.
func (c *Cache) AddDestinationHandler(handler func(nodeName string)) error {
	return addHandler(c.EvictionInformer, func(old, current *v1alpha1.SwapEviction) {
		for _, eviction := range []*v1alpha1.SwapEviction{old, current} {
			if eviction != nil && eviction.IsInFlight() {
				handler(eviction.Spec.Destination)
			}
		}
	})
}

// ListUnfinishedEvictions returns the SwapEvictions that are in flight, or that have no Status.GoneTime and an outcome other than Failed.
func (c *Cache) ListUnfinishedEvictions() []*v1alpha1.SwapEviction {
	return listByIndex[v1alpha1.SwapEviction](c.EvictionInformer, unfinishedIndex, isMatch)
}

// HasEviction reports whether the cache has a SwapEviction with eviction's name and UID.
func (c *Cache) HasEviction(eviction *v1alpha1.SwapEviction) bool {
	cached := getByKey[v1alpha1.SwapEviction](c.EvictionInformer, toolscache.MetaObjectToName(eviction).String())
	return cached != nil && cached.UID == eviction.UID
}

// AddEvictionDeleteHandler calls handler with the last known state of each deleted SwapEviction.
func (c *Cache) AddEvictionDeleteHandler(handler func(*v1alpha1.SwapEviction)) error {
	return addHandler(c.EvictionInformer, func(old, current *v1alpha1.SwapEviction) {
		if current == nil {
			handler(old)
		}
	})
}
