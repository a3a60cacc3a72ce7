package scale

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework"
	"github.com/swapsched/swapsched/test/framework/controlplane"
	"github.com/swapsched/swapsched/test/framework/objects"
	"github.com/swapsched/swapsched/test/peers"
)

// queueLength is the number of pending pods in a throughput run.
const queueLength = 3000

// throughputResult holds the measurements of one throughput run.
type throughputResult struct {
	podsPerSecond         float64
	cpuMillisecondsPerPod float64
	peakMiB               float64
	podsOnPressuredNodes  float64
	// reportToBindingSeconds is set only for swapScheduler.
	reportToBindingSeconds float64
}

// measureThroughput starts contender, waits until it has synced its caches, and measures the binding of queueLength pods.
func (c *cluster) measureThroughput(contender string) throughputResult {
	scheduler, schedulerName := c.startScheduler(contender)
	defer c.cleanUpRun(scheduler)
	withSchedulerName := func(pod *corev1.Pod) { pod.Spec.SchedulerName = schedulerName }
	c.schedulePods(scheduler, objects.NewPod("first", "20Mi", withSchedulerName), 1)
	// The first binding does not wait for the reports to sync or for the descheduler's first run.
	time.Sleep(3 * time.Second)
	c.collectGarbage()

	initialCPUSeconds, _, err := scheduler.GetResourceUsage()
	c.Must(err)
	waitForProfile := c.startProfile(contender)
	startTime := time.Now()
	podCountByNode := c.schedulePods(scheduler, objects.NewPod("queued", "20Mi", withSchedulerName), queueLength)
	result := throughputResult{podsPerSecond: queueLength / time.Since(startTime).Seconds()}
	cpuSeconds, peakMiB, err := scheduler.GetResourceUsage()
	c.Must(err)
	result.cpuMillisecondsPerPod = 1000 * (cpuSeconds - initialCPUSeconds) / queueLength
	result.peakMiB = peakMiB
	for i := range c.nodeCount {
		if isPressuredNode(i) {
			result.podsOnPressuredNodes += float64(podCountByNode[formatNodeName(i)])
		}
	}
	c.Must(waitForProfile())
	c.Must(peers.CheckMetricsErrors(scheduler))
	if contender == swapScheduler {
		c.Must(framework.ErrorUnless(result.podsOnPressuredNodes == 0,
			"swap-scheduler bound %v pods to Pressured nodes, expected 0", result.podsOnPressuredNodes))
		result.reportToBindingSeconds = c.measureReportToBinding(scheduler).Seconds()
	}
	return result
}

// schedulePods creates count copies of pod, waits until all are bound, and returns the pod count by node name.
func (c *cluster) schedulePods(scheduler *controlplane.Process, pod *corev1.Pod, count int) map[string]int {
	ctx, cancel := context.WithTimeout(c.Context(), c.Timeout)
	defer cancel()
	podClient := c.controlPlane.Kube.CoreV1().Pods(pod.Namespace)
	initialList, err := podClient.List(ctx, metav1.ListOptions{})
	c.Must(err)
	// Use a RetryWatcher, because the API server closes a watch whose client reads too slowly.
	boundPodWatcher, err := watchtools.NewRetryWatcherWithContext(ctx, initialList.ResourceVersion, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = "spec.nodeName!="
			return podClient.Watch(ctx, options)
		},
	})
	c.Must(err)
	c.putPods(pod, count, func(int, *corev1.Pod) {})
	podCountByNode := map[string]int{}
	boundCount := 0
	_, err = watchtools.UntilWithoutRetry(ctx, boundPodWatcher, func(event watch.Event) (bool, error) {
		if pod, ok := event.Object.(*corev1.Pod); ok && event.Type == watch.Added {
			podCountByNode[pod.Spec.NodeName]++
			boundCount++
		}
		return boundCount == count, nil
	})
	if err != nil {
		c.Fatalf("%d pods were bound, expected %d: %v\n%s", boundCount, count, err, scheduler.ReadLogTail())
	}
	return podCountByNode
}

// cleanUpRun kills scheduler, and deletes the pods in the default namespace and all SwapEvictions.
func (c *cluster) cleanUpRun(scheduler *controlplane.Process) {
	scheduler.Kill()
	c.deleteKeys(buildPodKeyPrefix(metav1.NamespaceDefault))
	c.deleteKeys("/registry/swapsched.io/swapevictions/")
	c.waitForWatchCache()
}

// startScheduler starts contender with a client QPS of 5,000. The default would limit every scheduler to 50 pods per second.
func (c *cluster) startScheduler(contender string) (process *controlplane.Process, schedulerName string) {
	if contender == trimaran {
		c.ensurePrometheus()
		process, err := c.peerRunner.StartTrimaran(c.prepareServingFlags()...)
		c.Must(err)
		return process, peers.SchedulerName
	}
	configPath := c.controlPlane.GetPath("scheduler.yaml")
	c.Must(os.WriteFile(configPath, fmt.Appendf(nil, `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection: {leaderElect: false}
profiles: [{schedulerName: %s}]
clientConnection: {kubeconfig: %q, qps: 5000, burst: 5000}`, v1alpha1.SchedulerName, c.controlPlane.GetKubeconfigPath()), 0o600))
	binary := map[string]string{swapScheduler: "scheduler", kubeScheduler: "test/kube-scheduler"}[contender]
	flags := append(c.prepareServingFlags(), "--config="+configPath)
	process, err := c.controlPlane.StartProcess(contender, controlplane.GetBinaryPath(binary), flags...)
	c.Must(err)
	return process, v1alpha1.SchedulerName
}

// ensurePrometheus starts Prometheus and sets c.peerRunner, if that is nil. Prometheus scrapes the utilization of each nodeModel.
func (c *cluster) ensurePrometheus() {
	if c.peerRunner != nil {
		return
	}
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		for i, node := range c.fakeAgents.nodes {
			fmt.Fprintf(w, "instance:node_cpu:ratio{instance=%q} 0.2\ninstance:node_memory_utilisation:ratio{instance=%[1]q} %f\n",
				formatNodeName(i), node.getUtilization())
		}
	}))
	c.Cleanup(exporter.Close)
	c.peerRunner = &peers.Runner{
		ControlPlane:    c.controlPlane,
		Settings:        peers.DefaultSettings,
		ExporterAddress: exporter.Listener.Addr().String(),
	}
	_, err := c.peerRunner.StartPrometheus()
	c.Must(err)
	c.Must(c.peerRunner.WaitForLoadMetrics(c.Context(), c.nodeCount))
}
