package relief

import (
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/swapsched/swapsched/test/framework"
	"github.com/swapsched/swapsched/test/workload/latency"
)

// servesRequestsLabel is set on the pods that serve requests, whose logs the podObserver follows.
const servesRequestsLabel = "serves"

// podObserver watches the services' pods, and collects their bindings, evictions and request logs.
type podObserver struct {
	framework.Framework
	startTime time.Time

	mu            sync.Mutex
	pods          map[types.UID]*podState
	evictionTimes []time.Time
	eventLog      []string
}

type podState struct {
	service    string
	node       string
	requestLog *framework.RequestLog
	// disrupted is true once the pod has a DisruptionTarget condition.
	disrupted bool
}

func startPodObserver(f framework.Framework, startTime time.Time) *podObserver {
	o := &podObserver{Framework: f, startTime: startTime, pods: map[types.UID]*podState{}}
	options := metav1.ListOptions{LabelSelector: "app!=" + probeName}
	// The watch needs no retry: the API server's watch timeout is at least 30 minutes, which is longer than a run.
	watcher, err := f.Admin.Kube.CoreV1().Pods(metav1.NamespaceDefault).Watch(f.Context(), options)
	f.Must(err)
	go func() {
		for event := range watcher.ResultChan() {
			if pod, ok := event.Object.(*corev1.Pod); ok {
				o.handlePodEvent(pod, event.Type)
			}
		}
	}()
	return o
}

func (o *podObserver) handlePodEvent(pod *corev1.Pod, eventType watch.EventType) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if eventType == watch.Added {
		o.pods[pod.UID] = &podState{service: pod.Labels["app"]}
	}
	state := o.pods[pod.UID]
	if state.node != pod.Spec.NodeName {
		state.node = pod.Spec.NodeName
		o.logEvent(state, "is bound to")
	}
	if state.requestLog == nil && pod.Labels[servesRequestsLabel] != "" && pod.Status.Phase == corev1.PodRunning {
		state.requestLog = o.FollowRequestLog(pod)
	}
	_, disruption := podutil.GetPodCondition(&pod.Status, corev1.DisruptionTarget)
	if disruption == nil || state.disrupted {
		return
	}
	state.disrupted = true
	if disruption.Reason == corev1.PodReasonTerminationByKubelet {
		o.logEvent(state, "is terminated by the kubelet of")
		return
	}
	o.evictionTimes = append(o.evictionTimes, time.Now())
	o.logEvent(state, "is evicted from")
}

// logEvent appends a line to o.eventLog. The caller must hold o.mu.
func (o *podObserver) logEvent(state *podState, description string) {
	o.eventLog = append(o.eventLog, fmt.Sprintf("%.1f s: %s %s %s", time.Since(o.startTime).Seconds(), state.service, description, state.node))
}

func (o *podObserver) getHistory() (evictionTimes []time.Time, eventLog []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.evictionTimes, o.eventLog
}

// listRequestLogs returns the request logs of the pods that satisfy matches.
func (o *podObserver) listRequestLogs(matches func(*podState) bool) (requestLogs []*framework.RequestLog) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, pod := range o.pods {
		if pod.requestLog != nil && matches(pod) {
			requestLogs = append(requestLogs, pod.requestLog)
		}
	}
	return requestLogs
}

// listRequests returns the requests that the pods of service have logged since o.startTime.
func (o *podObserver) listRequests(service string) (requests []latency.Request) {
	for _, requestLog := range o.listRequestLogs(func(pod *podState) bool { return pod.service == service }) {
		requests = append(requests, requestLog.ListRequestsSince(o.startTime)...)
	}
	return requests
}

// findOnset returns the earliest latency.FindOnset of the pods on sourceNode, or the zero time if there is none.
func (o *podObserver) findOnset() (earliest time.Time) {
	for _, requestLog := range o.listRequestLogs(func(pod *podState) bool { return pod.node == sourceNode }) {
		onset, found := latency.FindOnset(requestLog.ListRequestsSince(o.startTime))
		if found && (earliest.IsZero() || onset.Before(earliest)) {
			earliest = onset
		}
	}
	return earliest
}

// waitForLogs waits until each pod that is not disrupted has logged a request due after end, or until
// 5 s after end. The kubelet of a thrashing node streams logs with a delay.
func (o *podObserver) waitForLogs(end time.Time) {
	for _, requestLog := range o.listRequestLogs(func(pod *podState) bool { return !pod.disrupted }) {
		for len(requestLog.ListRequestsSince(end)) == 0 && time.Since(end) < 5*time.Second {
			time.Sleep(pollInterval)
		}
	}
}
