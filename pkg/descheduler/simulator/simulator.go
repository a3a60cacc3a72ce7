// Package simulator decides whether a victim's replacement would be admitted and scheduled.
package simulator

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	schedulercache "k8s.io/kubernetes/pkg/scheduler/backend/cache"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
)

// Simulator runs the Filter plugins on its own copies of the scheduler's nodes. It is not safe for concurrent use.
type Simulator struct {
	nodes    *nodeView
	profiles map[string]*profile
}

// New creates a second instance of each profile's Filter plugins from registry.
func New(
	ctx context.Context, profiles []Profile, registry frameworkruntime.Registry, cache schedulercache.Cache, nodes corelisters.NodeLister,
) (*Simulator, error) {
	s := &Simulator{nodes: newNodeView(cache, nodes), profiles: map[string]*profile{}}
	for _, source := range profiles {
		profile, err := newProfile(ctx, source, registry, s.nodes)
		if err != nil {
			return nil, err
		}
		s.profiles[source.Framework.ProfileName()] = profile
	}
	return s, nil
}

// Reset discards the cached NodeInfo copies, including a Simulation's modifications.
func (s *Simulator) Reset() { s.nodes.reset() }

// GetNode returns the named node, or nil.
func (s *Simulator) GetNode(name string) *corev1.Node {
	if node := s.nodes.getNode(name); node != nil {
		return node.Node()
	}
	return nil
}

// ListNodePods returns the pods of the named node, including those that are only assumed.
func (s *Simulator) ListNodePods(name string) []*corev1.Pod {
	node := s.nodes.getNode(name)
	if node == nil {
		return nil
	}
	pods := make([]*corev1.Pod, len(node.GetPods()))
	for i, info := range node.GetPods() {
		pods[i] = info.GetPod()
	}
	return pods
}

// CountClaimUsers returns the number of pods on nodeName that use the claim claimKey ("namespace/name").
func (s *Simulator) CountClaimUsers(nodeName, claimKey string) int {
	if node := s.nodes.getNode(nodeName); node != nil {
		return node.GetPVCRefCounts()[claimKey]
	}
	return 0
}
