package app

// This file holds the three patches to kube-scheduler's internals. None uses
// a supported extension point, so check each when k8s.io/kubernetes is upgraded.

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	configv1 "k8s.io/kube-scheduler/config/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	upstreamdefaults "k8s.io/kubernetes/pkg/scheduler/apis/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// patchDefaulting makes kube-scheduler's global scheme call setDefaults before its own defaulting function.
func patchDefaulting(setDefaults func(*configv1.KubeSchedulerConfiguration)) {
	scheme.Scheme.AddTypeDefaultingFunc(&configv1.KubeSchedulerConfiguration{}, func(object any) {
		cfg := object.(*configv1.KubeSchedulerConfiguration)
		setDefaults(cfg)
		upstreamdefaults.SetObjectDefaults_KubeSchedulerConfiguration(cfg)
	})
}

// patchNextEntity calls onStart when sched first pops its queue. sched pops only as the leader and
// with its caches synced, and exits when it loses the lease.
func patchNextEntity(sched *scheduler.Scheduler, onStart func()) {
	nextEntity := sched.NextEntity
	startOnce := sync.OnceFunc(onStart)
	sched.NextEntity = func(logger klog.Logger) (framework.QueuedEntityInfo, error) {
		startOnce()
		return nextEntity(logger)
	}
}

// patchSchedulePod sets percentageOfNodesToScore to 100 for each pod for which needsAllNodes is true.
func patchSchedulePod(sched *scheduler.Scheduler, needsAllNodes func(*corev1.Pod) bool) {
	schedulePod := sched.SchedulePod
	sched.SchedulePod = func(
		ctx context.Context, profile framework.Framework, state fwk.CycleState, info *framework.QueuedPodInfo,
	) (scheduler.ScheduleResult, error) {
		if needsAllNodes(info.Pod) {
			profile = unsampledFramework{Framework: profile}
		}
		return schedulePod(ctx, profile, state, info)
	}
}

type unsampledFramework struct{ framework.Framework }

func (unsampledFramework) PercentageOfNodesToScore() *int32 { return new(int32(100)) }
