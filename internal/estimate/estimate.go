// Package estimate computes how much memory a pod will use, for the plugin, the descheduler and kubectl swap. It does no I/O.
package estimate

import (
	"iter"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	resourcehelper "k8s.io/component-helpers/resource"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/swapsched/swapsched/internal/workload"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// maxWarmUps is the number of WarmUp periods after its start at which a pod
// counts as measured even if it never became Ready.
const maxWarmUps = 10

// minGrowthPeriod is the minimum of Demand.growthPeriod.
const minGrowthPeriod = 2 * time.Hour

// defaultRequest is the request that kube-scheduler's scorers assume for a container without a memory request.
var defaultRequest = corev1.ResourceList{
	corev1.ResourceMemory: *resource.NewQuantity(schedutil.DefaultMemoryRequest, resource.BinarySI),
}

// GetEvictedUsage returns the memory of an evicted pod, which its replacement will need.
func GetEvictedUsage(eviction *v1alpha1.SwapEviction) v1alpha1.MemoryUsage {
	if usage := eviction.Spec.Usage; usage != nil {
		return *usage
	}
	return getReportedUsage(&eviction.Spec.Before.Pod)
}

// getReportedUsage returns the memory of a refaulting pod whose node reports no usage. WorkingSetMiB equals FootprintMiB.
func getReportedUsage(pod *v1alpha1.PodReport) v1alpha1.MemoryUsage {
	footprint := min(v1alpha1.MaxMebibytes, pod.ResidentMiB+pod.SwappedMiB)
	return v1alpha1.MemoryUsage{FootprintMiB: footprint, WorkingSetMiB: footprint, Basis: v1alpha1.BasisRefaults}
}

// ProfileLister looks up WorkloadMemoryProfiles without I/O.
type ProfileLister interface {
	FindProfileKey(*corev1.Pod) workload.ProfileKey
	// GetProfile returns nil if there is no profile with that key.
	GetProfile(workload.ProfileKey) *v1alpha1.WorkloadMemoryProfile
}

// Estimator estimates the memory that pods will use.
type Estimator struct {
	// WarmUp is the time for which a pod must be Ready before a sample includes its memory.
	WarmUp time.Duration
	// ListInFlightEvictions returns the SwapEvictions without an outcome whose Spec.Controller has that UID.
	ListInFlightEvictions func(controller types.UID) []*v1alpha1.SwapEviction
	// ListIncomingEvictions returns the in-flight SwapEvictions whose Spec.Destination is nodeName. This field and Profiles may be nil.
	ListIncomingEvictions func(nodeName string) []*v1alpha1.SwapEviction
	Profiles              ProfileLister
}

// FindEviction returns the in-flight eviction whose replacement is pod, or nil.
func (e Estimator) FindEviction(pod *corev1.Pod) *v1alpha1.SwapEviction {
	controller := metav1.GetControllerOfNoCopy(pod)
	if controller == nil {
		return nil
	}
	for _, eviction := range e.ListInFlightEvictions(controller.UID) {
		if workload.IsReplacement(pod, eviction) {
			return eviction
		}
	}
	return nil
}

// Demand is the memory that a pod is expected to need, apart from its own measurements.
type Demand struct {
	// Bytes is the pod's memory request or, for a replacement, the evicted pod's working set.
	Bytes int64
	// Memory comes from the pod's profile and from the pod that it replaces, if any.
	Memory Memory
	// Eviction is set if the pod is a replacement.
	Eviction *v1alpha1.SwapEviction
	Identity
	HasProfile bool
	// isRevisioned is true if the profile's other controllers are older revisions, as a Deployment's ReplicaSets are.
	isRevisioned bool
	constraints  Constraints
	// growthPeriod is the time for which a Ready pod is expected to grow to Memory.
	growthPeriod time.Duration
}

// GetDemand returns the Demand of pod.
func (e Estimator) GetDemand(pod *corev1.Pod) Demand {
	eviction := e.FindEviction(pod)
	if eviction == nil {
		return e.getProfiledDemand(pod)
	}
	demand := e.GetReplacementDemand(pod, GetEvictedUsage(eviction))
	demand.Eviction = eviction
	return demand
}

// GetReplacementDemand returns the Demand of pod as the replacement of a pod that had evictedUsage. It does not set Eviction.
func (e Estimator) GetReplacementDemand(pod *corev1.Pod, evictedUsage v1alpha1.MemoryUsage) Demand {
	// BasisRefaults makes the evicted pod's working set a lower bound for the replacement's working set.
	evictedUsage.Basis = v1alpha1.BasisRefaults
	demand := e.getProfiledDemand(pod)
	demand.Bytes = evictedUsage.WorkingSetMiB.Bytes()
	demand.Memory = combineMemory(newMemory(&evictedUsage), demand.Memory)
	return demand
}

func (e Estimator) getProfiledDemand(pod *corev1.Pod) Demand {
	demand := Demand{Bytes: GetRequestBytes(pod), constraints: GetConstraints(pod)}
	demand.Controller = workload.HashController(pod)
	if e.Profiles != nil {
		demand.applyProfile(pod, e.Profiles)
	}
	return demand
}

func (d *Demand) applyProfile(pod *corev1.Pod, profiles ProfileLister) {
	key := profiles.FindProfileKey(pod)
	// The memory usage of a DaemonSet's pod depends on its node, so the profile does not apply.
	if key.Workload.Kind == "DaemonSet" {
		return
	}
	d.Profile = key.Hash()
	d.isRevisioned = key.Group == "" && pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] != ""
	if profile := profiles.GetProfile(key); profile != nil {
		d.Memory = inheritEstimate(&profile.Status, d.Bytes, d.constraints)
		d.growthPeriod = max(minGrowthPeriod, 2*time.Duration(profile.Status.GrowthSeconds)*time.Second)
		d.HasProfile = d.Memory.IsMeasured()
	}
}

// isGrowing reports whether pod may still grow to d.Memory. It returns false if d.Memory is from
// the profile alone and pod has been Ready for growthPeriod at sampleTime. Such a pod can be
// permanently smaller than its siblings, as a shard with a low load is.
func (d *Demand) isGrowing(pod *corev1.Pod, sampleTime time.Time) bool {
	ready := podutil.GetPodReadyCondition(pod.Status)
	isProfileOnly := d.HasProfile && d.Eviction == nil
	isReady := ready != nil && ready.Status == corev1.ConditionTrue
	return !isProfileOnly || !isReady || sampleTime.Sub(ready.LastTransitionTime.Time) < d.growthPeriod
}

// GetBytes returns the pod's expected working set on a node with swapPerRAM, and the part of it
// that is evidence. It returns d.Bytes and 0 if d.Memory is not measured.
func (d *Demand) GetBytes(swapPerRAM float64) (expectedBytes, evidenceBytes int64) {
	if !d.Memory.IsMeasured() {
		return d.Bytes, 0
	}
	unswappableBytes := d.constraints.getUnswappableBytes(d.Memory.FootprintBytes, swapPerRAM)
	evidenceBytes = int64(float64(d.Memory.WorkingSetBytes) * d.Memory.getEvidenceRatio())
	return max(d.Memory.WorkingSetBytes, unswappableBytes), max(evidenceBytes, unswappableBytes)
}

// AssumedMemory is the expected memory of a node's pods that its latest sample does not include.
type AssumedMemory struct {
	Bytes    int64
	PodCount int
	// StartedBytes is the part of Bytes whose pods started before the sample time, and so are partly included in the sample.
	StartedBytes int64
}

// SumAssumedMemory returns the AssumedMemory of pods for a sample taken at sampleTime, by the node's clock.
func (e Estimator) SumAssumedMemory(pods iter.Seq[*corev1.Pod], sampleTime time.Time) (assumed AssumedMemory) {
	for pod := range pods {
		if e.isMeasured(pod, sampleTime) {
			continue
		}
		bytes := getRequestBytes(pod, defaultRequest)
		if eviction := e.FindEviction(pod); eviction != nil {
			bytes = max(bytes, GetEvictedUsage(eviction).WorkingSetMiB.Bytes())
		}
		assumed.Bytes += bytes
		assumed.PodCount++
		if hasStartedBy(pod, sampleTime) {
			assumed.StartedBytes += bytes
		}
	}
	return assumed
}

// isMeasured reports whether a sample taken at sampleTime includes the pod's memory.
// The kubelet and the agent share the node's clock, so their timestamps are comparable.
func (e Estimator) isMeasured(pod *corev1.Pod, sampleTime time.Time) bool {
	if pod.Status.StartTime == nil {
		return false
	}
	if sampleTime.Sub(pod.Status.StartTime.Time) >= maxWarmUps*e.WarmUp {
		return true
	}
	ready := podutil.GetPodReadyCondition(pod.Status)
	return ready != nil && ready.Status == corev1.ConditionTrue && sampleTime.Sub(ready.LastTransitionTime.Time) >= e.WarmUp
}

// getRequestBytes returns the pod's memory request, with defaults for the containers that have none.
func getRequestBytes(pod *corev1.Pod, defaults corev1.ResourceList) int64 {
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{NonMissingContainerRequests: defaults})
	return requests.Memory().Value()
}
