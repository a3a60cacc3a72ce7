package limits

import (
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
)

// PodDeletions holds the UIDs of the pods that were deleted or completed within maxTerminationWait. It is safe for concurrent use.
type PodDeletions struct{ uids *cache.Expiring }

// NewPodDeletions returns an empty set.
func NewPodDeletions() PodDeletions { return PodDeletions{uids: cache.NewExpiring()} }

// ObserveDeletion adds uid.
func (d PodDeletions) ObserveDeletion(uid types.UID) { d.uids.Set(uid, nil, maxTerminationWait) }

func (d PodDeletions) contains(uid types.UID) bool {
	_, ok := d.uids.Get(uid)
	return ok
}
