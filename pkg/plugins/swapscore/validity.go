package swapscore

import (
	"sync"
	"time"

	"github.com/swapsched/swapsched/internal/cache"
)

// validityTracker caches whether any report is valid, which avoids iterating over all reports for each pod.
type validityTracker struct {
	mu sync.Mutex
	// validNodeName is the node whose report was valid at the last call.
	validNodeName string
	// isExhausted is true if no report was valid, and none has changed since.
	isExhausted bool
}

func (t *validityTracker) hasValidReport(reports *cache.Cache, now time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if reports.GetReport(t.validNodeName).IsValid(now) {
		return true
	}
	if t.isExhausted {
		return false
	}
	for nodeName, report := range reports.ListReports() {
		if report.IsValid(now) {
			t.validNodeName = nodeName
			return true
		}
	}
	t.isExhausted = true
	return false
}

func (t *validityTracker) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.isExhausted = false
}
