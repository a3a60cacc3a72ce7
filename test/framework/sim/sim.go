// Package sim runs a real control plane with swapsched's manifests installed. Its nodes
// are API objects only: a fake kubelet updates pod statuses and completes deletions.
package sim

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/rest"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/controlplane"
)

// Cluster is a running control plane with a fake kubelet.
type Cluster struct {
	*controlplane.ControlPlane
	// Pods lists the pods of all namespaces from an informer's cache.
	Pods corelisters.PodLister
	// BlockPodStarts keeps scheduled pods Pending, as a slow image pull does.
	BlockPodStarts atomic.Bool

	cancel     context.CancelFunc
	goroutines sync.WaitGroup
}

// Start starts a control plane and the fake kubelet, and installs manifests/.
// The caller runs the scheduler and the agents as processes.
func Start(ctx context.Context, options controlplane.Options) (*Cluster, error) {
	// Disable the admission plugin and the controller that taint nodes without heartbeats.
	options.APIServerFlags = append(options.APIServerFlags, "--disable-admission-plugins=TaintNodesByCondition")
	options.ControllerFlags = append(options.ControllerFlags, "--controllers=*,-node-lifecycle-controller")
	controlPlane, err := controlplane.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	factory := informers.NewSharedInformerFactory(controlPlane.Kube, 0)
	c := &Cluster{ControlPlane: controlPlane, Pods: factory.Core().V1().Pods().Lister()}
	ctx, c.cancel = context.WithCancel(ctx)
	factory.Start(ctx.Done())
	c.goroutines.Go(func() { wait.UntilWithContext(ctx, c.syncPods, 50*time.Millisecond) })
	if err := c.InstallManifests(ctx); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

// Stop stops the fake kubelet, and kills every process of the control plane.
func (c *Cluster) Stop() {
	c.cancel()
	c.goroutines.Wait()
	c.ControlPlane.Stop()
}

// WaitForAgentPod waits until the agent DaemonSet has one Running pod on node, and returns it.
func (c *Cluster) WaitForAgentPod(ctx context.Context, node string) (pod *corev1.Pod, err error) {
	err = controlplane.WaitUntil(ctx, "the agent's pod on node "+node, controlplane.StartTimeout, func(ctx context.Context) error {
		options := metav1.ListOptions{FieldSelector: "status.phase=Running,spec.nodeName=" + node}
		pods, err := c.Kube.CoreV1().Pods(v1alpha1.Namespace).List(ctx, options)
		if err != nil {
			return err
		}
		if len(pods.Items) != 1 || pods.Items[0].DeletionTimestamp != nil {
			return fmt.Errorf("%d pods are Running, expected 1 that is not terminating", len(pods.Items))
		}
		pod = &pods.Items[0]
		return nil
	})
	return pod, err
}

// NewAgentConfig returns a config with a token of pod's ServiceAccount that is bound to pod.
func (c *Cluster) NewAgentConfig(ctx context.Context, pod *corev1.Pod) (*rest.Config, error) {
	return c.NewServiceAccountConfig(ctx, pod.Namespace, pod.Spec.ServiceAccountName, pod)
}

// PrepareAgentFlags writes a kubeconfig, and returns the flags that run an agent with the identity of the agent pod on node.
func (c *Cluster) PrepareAgentFlags(ctx context.Context, node string) ([]string, error) {
	pod, err := c.WaitForAgentPod(ctx, node)
	if err != nil {
		return nil, err
	}
	config, err := c.NewAgentConfig(ctx, pod)
	if err != nil {
		return nil, err
	}
	kubeconfig := c.GetPath(node + ".kubeconfig")
	flags := []string{"--kubeconfig=" + kubeconfig, "--node=" + node, "--pod=" + pod.Namespace + "/" + pod.Name}
	return flags, controlplane.WriteKubeconfig(kubeconfig, config)
}
