package eviction

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/descheduler/limits"
)

// maxExpiryInterval is the time between searches for expired SwapEvictions, unless retention is shorter.
const maxExpiryInterval = 10 * time.Second

// RunExpiry deletes expired SwapEvictions until ctx is done. Run it on its own goroutine, so that a backlog does not delay evictions.
func (r *Reconciler) RunExpiry(ctx context.Context) {
	wait.UntilWithContext(ctx, r.deleteExpiredEvictions, min(maxExpiryInterval, r.Config.Retention.Duration))
}

// deleteExpiredEvictions sends one request at a time, and stops at the first error.
func (r *Reconciler) deleteExpiredEvictions(ctx context.Context) {
	now := r.Cache.Now()
	for _, eviction := range r.Cache.ListEvictions() {
		if !limits.IsExpired(eviction, r.Config, now) {
			continue
		}
		if err := r.deleteEviction(ctx, eviction); err != nil {
			klog.FromContext(ctx).Error(err, "Cannot delete an expired SwapEviction", "swapEviction", klog.KObj(eviction))
			return
		}
	}
}

func (r *Reconciler) deleteEviction(ctx context.Context, eviction *v1alpha1.SwapEviction) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return ignoreNotFound(r.Client.SwapEvictions(eviction.Namespace).Delete(ctx, eviction.Name, metav1.DeleteOptions{}))
}
