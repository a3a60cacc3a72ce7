package swapscore

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/swapsched/swapsched/internal/estimate"
	"github.com/swapsched/swapsched/internal/scoring"
	"github.com/swapsched/swapsched/internal/workload"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

const (
	generationSlotCount = 1 << 16
	// pruneInterval is the minimum time between removals of expired entries, such as those of deleted nodes.
	pruneInterval = 10 * time.Minute
)

// cacheEntry is the summary of one generation of a node.
type cacheEntry struct {
	// generation is the Generation of the scheduler's NodeInfo, which is unique across nodes.
	generation int64
	// expiresAt is in Unix nanoseconds, and 0 once the entry is invalidated.
	expiresAt atomic.Int64
	// controllers holds the hash of the controller of each pod that has one and is not terminating.
	controllers []workload.Hash
	scoring.Node
}

func (e *cacheEntry) isValid(generation int64, now time.Time) bool {
	return e != nil && e.generation == generation && now.UnixNano() < e.expiresAt.Load()
}

// countSiblings returns the number of the node's pods that belong to controller.
func (e *cacheEntry) countSiblings(controller workload.Hash) (count int64) {
	if controller == 0 {
		return 0
	}
	for _, other := range e.controllers {
		if other == controller {
			count++
		}
	}
	return count
}

// nodeCache holds at most one entry for each node.
type nodeCache struct {
	// byGeneration resolves most lookups without a lock and without reading the node's name.
	byGeneration [generationSlotCount]atomic.Pointer[cacheEntry]

	mu     sync.RWMutex
	byName map[string]*cacheEntry
	// version counts the invalidations.
	version uint64
	// previousStates holds the state before each node's current one.
	previousStates map[string]v1alpha1.State
	nextPruneAt    time.Time
}

func (c *nodeCache) initializeMaps() {
	c.byName = map[string]*cacheEntry{}
	c.previousStates = map[string]v1alpha1.State{}
}

func (c *nodeCache) getSlot(generation int64) *atomic.Pointer[cacheEntry] {
	return &c.byGeneration[uint64(generation)%generationSlotCount]
}

// getByName returns the node's entry, which may be nil or outdated, and the version to pass to set.
func (c *nodeCache) getByName(nodeName string) (entry *cacheEntry, version uint64) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.byName[nodeName], c.version
}

// set stores entry unless a report or a profile has changed since version, in which case entry may be outdated already.
func (c *nodeCache) set(nodeName string, entry *cacheEntry, version uint64, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if version != c.version {
		return
	}
	if now.After(c.nextPruneAt) {
		c.pruneLocked(now)
	}
	c.removeLocked(nodeName)
	c.byName[nodeName] = entry
	c.getSlot(entry.generation).Store(entry)
}

func (c *nodeCache) invalidate(nodeName string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.version++
	c.removeLocked(nodeName)
}

// invalidateProfile removes the entry of each node that has a pod whose profile is key.
func (c *nodeCache) invalidateProfile(key workload.ProfileKey) {
	hash := key.Hash()
	hasProfile := func(pod estimate.PodDemand) bool { return pod.Profile == hash }
	c.mu.Lock()
	defer c.mu.Unlock()
	c.version++
	for nodeName, entry := range c.byName {
		if slices.ContainsFunc(entry.Demand.Pods, hasProfile) {
			c.removeLocked(nodeName)
		}
	}
}

func (c *nodeCache) getPreviousState(nodeName string) v1alpha1.State {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.previousStates[nodeName]
}

// setPreviousState deletes the node's key if state is empty.
func (c *nodeCache) setPreviousState(nodeName string, state v1alpha1.State) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if state == "" {
		delete(c.previousStates, nodeName)
		return
	}
	c.previousStates[nodeName] = state
}

func (c *nodeCache) pruneLocked(now time.Time) {
	c.nextPruneAt = now.Add(pruneInterval)
	for nodeName, entry := range c.byName {
		if !entry.isValid(entry.generation, now) {
			c.removeLocked(nodeName)
		}
	}
}

func (c *nodeCache) removeLocked(nodeName string) {
	if entry := c.byName[nodeName]; entry != nil {
		entry.expiresAt.Store(0)
		c.getSlot(entry.generation).CompareAndSwap(entry, nil)
		delete(c.byName, nodeName)
	}
}
