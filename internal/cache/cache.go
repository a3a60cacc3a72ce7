// Package cache holds the scheduler's informers for swapsched's resources, and their indexes.
// It never blocks scheduling: while a resource cannot be read, its index is empty.
package cache

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	appslisters "k8s.io/client-go/listers/apps/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/metadata"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/swapsched/swapsched/internal/listwatch"
	"github.com/swapsched/swapsched/internal/workload"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/client"
)

// Cache reads its informers' indexers. Callers must not modify the objects that it returns.
type Cache struct {
	// Now returns the API server's time.
	Now func() time.Time
	// The informers are exported so that unit tests can fill them without starting them. JobInformer holds only metadata.
	ReportInformer, EvictionInformer, ProfileInformer, JobInformer toolscache.SharedIndexInformer

	podInformer      toolscache.SharedIndexInformer
	podLister        corelisters.PodLister
	replicaSetLister appslisters.ReplicaSetLister
}

// JobClient lists and watches the metadata of Jobs.
type JobClient = listwatch.Client[*metav1.PartialObjectMetadataList]

// NewJobClient returns the JobClient for all namespaces.
func NewJobClient(metadataClient metadata.Interface) JobClient {
	return metadataClient.Resource(workload.JobResource)
}

// New returns a cache that is not started. It must be called before factory starts.
// Its own informers are not in the scheduler's factory, where one that cannot sync would block all scheduling.
func New(swapClient client.Interface, jobs JobClient, factory informers.SharedInformerFactory, now func() time.Time) (*Cache, error) {
	pods := factory.Core().V1().Pods()
	c := &Cache{Now: now, podInformer: pods.Informer(), podLister: pods.Lister(), replicaSetLister: factory.Apps().V1().ReplicaSets().Lister()}
	var reportErr, evictionErr, profileErr, jobErr error
	c.ReportInformer, reportErr = newInformer(swapClient.NodeSwapPressures(), &v1alpha1.NodeSwapPressure{}, reportIndexers,
		"Cannot read NodeSwapPressure, so pods are scheduled as by kube-scheduler")
	c.EvictionInformer, evictionErr = newInformer(swapClient.SwapEvictions(""), &v1alpha1.SwapEviction{}, evictionIndexers,
		"Cannot read SwapEviction, so no pod is evicted")
	c.ProfileInformer, profileErr = newInformer(swapClient.WorkloadMemoryProfiles(""), &v1alpha1.WorkloadMemoryProfile{}, profileIndexers,
		"Cannot read WorkloadMemoryProfile, so pods are not scheduled by their working sets")
	c.JobInformer, jobErr = newInformer(jobs, &metav1.PartialObjectMetadata{}, nil,
		"Cannot read Jobs, so their pods are not scheduled by their working sets")
	return c, errors.Join(reportErr, evictionErr, profileErr, jobErr, c.podInformer.AddIndexers(podIndexers))
}

func (c *Cache) listInformers() []toolscache.SharedIndexInformer {
	return []toolscache.SharedIndexInformer{c.ReportInformer, c.EvictionInformer, c.ProfileInformer, c.JobInformer}
}

// Start runs the informers until ctx ends.
func (c *Cache) Start(ctx context.Context) {
	for _, informer := range c.listInformers() {
		go informer.RunWithContext(ctx)
	}
}

// HasSynced reports whether every resource has been listed once.
func (c *Cache) HasSynced() bool {
	for _, informer := range c.listInformers() {
		if !informer.HasSynced() {
			return false
		}
	}
	return true
}
