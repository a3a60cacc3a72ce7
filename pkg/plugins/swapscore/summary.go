package swapscore

import (
	"cmp"
	"time"

	fwk "k8s.io/kube-scheduler/framework"

	"github.com/swapsched/swapsched/internal/scoring"
	"github.com/swapsched/swapsched/internal/workload"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

const (
	// refreshInterval is the TTL of a time-dependent cache entry: the entry of a node that has assumed pods or is recovering.
	refreshInterval = 10 * time.Second
	// maxEntryAge is the TTL of any other cache entry.
	maxEntryAge = 10 * time.Minute
)

// getEntry returns the node's summary. It iterates over the node's pods only if they or its report have changed.
func (p *Plugin) getEntry(node fwk.NodeInfo, now time.Time) *cacheEntry {
	generation := node.GetGeneration()
	if entry := p.nodes.getSlot(generation).Load(); entry.isValid(generation, now) {
		return entry
	}
	nodeName := node.Node().Name
	entry, version := p.nodes.getByName(nodeName)
	if !entry.isValid(generation, now) {
		entry = p.buildEntry(node, now)
		p.nodes.set(nodeName, entry, version, now)
	}
	return entry
}

func (p *Plugin) buildEntry(node fwk.NodeInfo, now time.Time) *cacheEntry {
	input := scoring.NewInput(node, p.reports.GetReport(node.Node().Name))
	input.PreviousState = p.nodes.getPreviousState(input.Name)
	entry := &cacheEntry{
		generation:  node.GetGeneration(),
		controllers: make([]workload.Hash, 0, len(node.GetPods())),
		Node:        scoring.SummarizeNode(input, p.estimator, now),
	}
	for pod := range input.Pods {
		if controller := workload.HashController(pod); controller != 0 && pod.DeletionTimestamp == nil {
			entry.controllers = append(entry.controllers, controller)
		}
	}
	lifetime := maxEntryAge
	if entry.Assumed.PodCount > 0 || (entry.IsCalm && entry.Rank == scoring.RankUncertain) {
		lifetime = refreshInterval
	}
	if input.Report.IsValid(now) {
		lifetime = min(lifetime, input.Report.ExpiresAt.Sub(now))
	}
	entry.expiresAt.Store(now.Add(lifetime).UnixNano())
	return entry
}

// handleReportChange implements cache.ReportHandler.
func (p *Plugin) handleReportChange(old, current *v1alpha1.NodeSwapPressure) {
	nodeName := cmp.Or(current, old).Name
	switch {
	case current == nil:
		p.nodes.setPreviousState(nodeName, "")
	case old != nil && old.Status.State != current.Status.State:
		p.nodes.setPreviousState(nodeName, old.Status.State)
	}
	p.nodes.invalidate(nodeName)
	p.validity.reset()
}
